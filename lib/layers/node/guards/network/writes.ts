// Carries out one write on a connection whose bytes are read: as it is, with refused messages replaced, after a question, or not at all.
import type * as AsyncHooks from 'node:async_hooks'
import type * as Net from 'node:net'
import type { Connection, Replacement } from '../../../../network/connection.js'
import { apply, builtin } from '../../../../system/builtins.js'
import { keepCompiledCode } from '../../../../system/compiled-code.js'
import type { Callable } from '../../../../system/patch.js'
import { watchAnswers } from './answers.js'

/** The arguments of Node's method that writes. */
export type WriteArguments = [isMany: boolean, data: unknown, encoding: unknown, done: (error?: Error) => void]

export class Writes {
  private isWatching = false
  /** A teardown that fails never closes its client. So after a refusal the socket keeps the process alive only while it awaits an answer. */
  private wasRefused = false
  /** It goes on with the write that is waiting for the server's answer to a question. */
  private resume: ((answer: Buffer) => void) | undefined

  constructor(
    readonly connection: Connection<Error>,
    private readonly socket: Net.Socket,
  ) {}

  write(original: Callable, args: WriteArguments): unknown {
    const { connection } = this
    if (!connection.isReading) return this.carryOut(original, args)
    const [isMany, data, encoding] = args
    const parts = isMany ? (data as Array<{ chunk: unknown; encoding: unknown }>) : [{ chunk: data, encoding }]
    const pieces = parts.map(part => bytesOf(part.chunk, part.encoding))
    connection.send(pieces)
    keepCompiledCode('sent')
    const { replacements } = connection
    this.wasRefused ||= replacements.length > 0
    if (this.wasRefused) this.socket.ref()
    return this.carryOut(original, replacements.length === 0 ? args : [false, replaceIn(pieces, replacements), 'buffer', args[3]])
  }

  private carryOut(original: Callable, args: WriteArguments): unknown {
    const { connection, socket } = this
    const { refusal, question } = connection
    if (refusal) {
      socket.destroy(refusal)
      return args[3](refusal)
    }
    if (!this.isWatching && (question || connection.awaitsAnswer || this.wasRefused)) this.watch()
    if (!question) return apply(original, socket, args)
    // Node holds back any further write until this one is done. A refusal belongs to the test that is running now.
    this.resume = builtin<typeof AsyncHooks>('async_hooks').AsyncResource.bind((answer: Buffer) => {
      this.resume = undefined
      connection.settle(answer)
      this.carryOut(original, args)
    })
    return apply(original, socket, [false, question, 'buffer', (error?: Error) => error && args[3](error)])
  }

  private watch(): void {
    this.isWatching = true
    watchAnswers(this.socket, answer => {
      const { resume } = this
      if (this.wasRefused) this.socket.unref()
      if (resume) resume(answer)
      else this.connection.receive(answer)
      return resume !== undefined
    })
  }
}

const bytesOf = (chunk: unknown, encoding: unknown): Buffer =>
  typeof chunk === 'string' ? Buffer.from(chunk, encoding as BufferEncoding) : (chunk as Buffer)

function replaceIn(pieces: Buffer[], replacements: Replacement[]): Buffer {
  const all = Buffer.concat(pieces)
  const parts = replacements.flatMap(({ start, bytes }, index) => [all.subarray(replacements[index - 1]?.end ?? 0, start), bytes])
  return Buffer.concat([...parts, all.subarray(replacements.at(-1)?.end)])
}
