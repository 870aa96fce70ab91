// Every byte that Node sends on a socket passes through one method in the clear, under TLS too. So no driver needs a patch of its own.
import type * as Net from 'node:net'
import { attemptToConnect, Connection, portOfSocket } from '../../network/connection.js'
import type { Attempt } from '../../policy/attempt.js'
import { endpointOf } from '../../policy/urls.js'
import { toPath } from '../../system/bytes.js'
import { quietly } from '../../system/disk.js'
import { INTERNAL_METHODS } from '../../system/internals/bindings.js'
import { apply, bare, builtin, windows, type Members } from '../../system/intrinsics.js'
import { beforeCall, patch, type Callable } from '../../system/patch.js'
import { captureStack, type CallStack } from './callers.js'
import { Interceptor } from './interceptor.js'
import { Requests } from './requests.js'
import { TestContext } from './runners/context.js'

/** What is known of a socket from the moment that it was told to connect. */
interface Dialled {
  host: string
  port: number | undefined
  socket: string | undefined
  callStack: CallStack
}

/** Node's own fields. A TLS socket that wraps another has it in `_parent`. */
type Socket = Net.Socket & { _parent?: Socket | null; _handle?: Members | null; _httpMessage?: object; encrypted?: boolean }

const { nextTick } = process

export function guardConnections(interceptor: Interceptor, requests: Requests): void {
  const { prototype } = builtin<typeof Net>('net').Socket
  const dialled = new WeakMap<object, Dialled>()
  const connections = new WeakMap<object, Connection<Error> | null>()
  beforeCall(builtin<typeof Net>('net').Server.prototype, 'listen', (_, server) => {
    interceptor.beforeServers()
    requests.noteServer(server as Net.Server)
    keepTitlesApart(server as Net.Server, interceptor.tests)
  })

  patch(prototype, 'connect', original => {
    return function (...args) {
      const { host, port, socket } = targetOf(args)
      const { enforcer } = interceptor
      let error = socket && !windows ? interceptor.check({ op: 'connect', effect: 'connect', path: socket }) : undefined
      if (enforcer.watchNetwork && (socket !== undefined || port !== undefined)) {
        interceptor.beforeServers()
        dialled.set(this as object, { host, port, socket, callStack: captureStack() })
        connections.delete(this as object)
        if (socket === undefined && enforcer.runs.some(run => run.hasUrlRules))
          error = interceptor.check(attemptToConnect(endpointOf(host, port), 'connect'))
      }
      if (!error) return apply(original, this, args)
      // While a socket is connecting it holds back what is written to it, as it would before a real failure.
      const refused = Object.assign(this as Net.Socket, { connecting: true })
      nextTick(() => refused.destroy(error))
      return refused
    }
  })

  /** Null for a socket that this process did not connect, or that leads nowhere, as a mock's does. */
  function open(socket: Socket): Connection<Error> | null {
    let base = socket
    while (!dialled.has(base) && base._parent) base = base._parent
    const origin = dialled.get(base)
    const address = origin?.socket === undefined ? addressOf(base) : 'localhost'
    if (!origin || address === undefined) return null
    const port = origin.socket === undefined ? origin.port : portOfSocket(origin.socket)
    const peer = { ...endpointOf(origin.host, port), address, socket: origin.socket, isOwn: requests.isOwnServer(address, port) }
    if (peer.isOwn && !interceptor.enforcer.runs.some(run => run.hasUrlRules)) return null
    const check = (attempt: Attempt): Error | undefined => requests.check(attempt, socket._httpMessage, origin.callStack)
    const connection = new Connection(peer, { enforcer: interceptor.enforcer, check }, socket.encrypted === true)
    connection.target = socket._parent ? connections.get(socket._parent)?.target : undefined
    return connection
  }

  patch(prototype, INTERNAL_METHODS.write, original => {
    return function (...args) {
      const socket = this as Socket
      // Node calls again with the same chunk once it has connected.
      if (socket.connecting || !interceptor.enforcer.watchNetwork) return apply(original, this, args)
      let connection = connections.get(socket)
      if (connection === undefined) connections.set(socket, (connection = open(socket)))
      const error = connection?.isReading ? judgeWrite(connection, args) : connection?.refusal
      if (connection?.awaitsAnswer) overhear(socket, connection)
      if (!error) return apply(original, this, args)
      socket.destroy(error)
      return (args[3] as Callable)(error)
    }
  })
}

/** `listen` may get its handle only after a lookup, but the event always follows in the same context. */
function keepTitlesApart(server: Net.Server, tests: TestContext): void {
  if (tests.current('')?.test === undefined) return
  server.prependOnceListener('listening', () => {
    const handle = (server as { _handle?: { onconnection?: Callable } })._handle
    if (handle?.onconnection) handle.onconnection = tests.whileTestRuns(handle.onconnection)
  })
}

function judgeWrite(connection: Connection<Error>, [isMany, data, encoding]: unknown[]): Error | undefined {
  const send = (chunk: unknown, as: unknown): Error | undefined =>
    connection.send(typeof chunk === 'string' ? Buffer.from(chunk, as as BufferEncoding) : (chunk as Buffer))
  if (!isMany) return send(data, encoding)
  for (const part of data as Array<{ chunk: unknown; encoding: unknown }>) send(part.chunk, part.encoding)
  return connection.refusal
}

/** Shows the connection what the server sends, for as long as it waits for an answer. */
function overhear(socket: Socket, connection: Connection<Error>): void {
  if (Object.hasOwn(socket, 'push')) return
  const push = function (this: Socket, ...args: unknown[]): unknown {
    if (Buffer.isBuffer(args[0])) connection.receive(args[0])
    if (!connection.awaitsAnswer) Reflect.deleteProperty(socket, 'push')
    return apply((Object.getPrototypeOf(socket) as Socket).push, this, args)
  }
  Object.defineProperty(socket, 'push', bare({ value: push, configurable: true, writable: true }))
}

function targetOf(args: unknown[]): Omit<Dialled, 'callStack'> {
  // `net.connect` passes its arguments on as one array.
  const [first, second] = (Array.isArray(args[0]) ? args[0] : args) as unknown[]
  const { host, port, path } =
    typeof first === 'object' && first !== null
      ? (first as Members)
      : Number(first) >= 0
        ? { port: first, host: second, path: undefined }
        : { path: first, host: undefined, port: undefined }
  const socket = typeof path === 'string' && path !== '' ? toPath(path) : undefined
  return {
    host: typeof host === 'string' && host !== '' && !socket ? host : 'localhost',
    port: !path && Number(port) >= 0 ? Number(port) : undefined,
    socket,
  }
}

/** It asks the native handle, since a mock makes up what the socket and its own methods say. */
function addressOf({ _handle: handle }: Socket): string | undefined {
  const native = (handle?._parent ?? handle) as object | null | undefined
  const found: Members = bare({})
  quietly(() => apply((Object.getPrototypeOf(native) as Members).getpeername as Callable, native, [found]))
  return found.address as string | undefined
}
