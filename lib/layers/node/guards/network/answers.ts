// Shows the hook what a server sends, before the client gets it.
import type * as Net from 'node:net'
import { apply, noPrototype, type Members } from '../../../../system/builtins.js'
import { readCallbackKey } from '../../../../system/internals/bindings.js'
import type { Callable } from '../../../../system/patch.js'

const { getPrototypeOf } = Object

/** `take` returns true for bytes that the client must not get. */
export function watchAnswers(socket: Net.Socket, take: (answer: Buffer) => boolean): void {
  const key = readCallbackKey(socket)
  const onRead = key && ((socket as unknown as Members)[key] as Callable | null)
  // A socket with the `onread` option gets its bytes through that callback, and any other through `push`.
  const [name, value] = onRead
    ? [
        key,
        (size: number, bytes: Uint8Array) =>
          take(Buffer.from(bytes.buffer, bytes.byteOffset, size)) || apply(onRead, socket, [size, bytes]),
      ]
    : [
        'push',
        (...args: unknown[]) =>
          (Buffer.isBuffer(args[0]) && take(args[0])) || apply((getPrototypeOf(socket) as Net.Socket).push, socket, args),
      ]
  Object.defineProperty(socket, name, noPrototype({ value, configurable: true, writable: true }))
}
