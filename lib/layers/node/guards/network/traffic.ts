// Judges what this thread sends on its connections. connections.ts and requests.ts bring it here.
import type * as Net from 'node:net'
import { attemptOnRequest, attemptToConnect, portOfSocket } from '../../../../network/attempts.js'
import { Connection } from '../../../../network/connection.js'
import type { ServiceAttempt } from '../../../../policy/attempt.js'
import { endpointOf, isAddress, urlOf } from '../../../../policy/urls.js'
import { watchesNetwork } from '../../../../protocol/run.js'
import type { TestInfo } from '../../../../protocol/spawn-chain.js'
import { apply, noPrototype, quietly, windows, type Members } from '../../../../system/builtins.js'
import { keepCompiledCode } from '../../../../system/compiled-code.js'
import type { Callable } from '../../../../system/patch.js'
import { setRecent } from '../../../../system/recent.js'
import { captureStack, orCurrent, type CallStack } from '../../callers.js'
import type { HookAnswer, Host } from '../../host.js'
import { OwnServers } from './own-servers.js'

/** Where a socket was told to connect to. */
export interface Destination {
  host: string
  port: number | undefined
  socket: string | undefined
}

/** Node's own fields. A TLS socket that wraps another has it in `_parent`. */
export type Socket = Net.Socket & { _parent?: Socket | null; _handle?: Members | null; _httpMessage?: object; encrypted?: boolean }

/** An HTTP request is written long after the user's call, often on a connection that another test opened. */
interface Requester {
  callStack: CallStack
  test: TestInfo | undefined
}

const MAX_REMEMBERED = 200

export class Traffic {
  readonly ownServers = new OwnServers()
  private readonly dialled = new WeakMap<object, Destination & { callStack: CallStack }>()
  /** Null for a socket that needs no reading. */
  private readonly connections = new WeakMap<object, Connection<Error> | null>()
  /** By the request of `node:http`, or by the URL that `fetch` was given. */
  private readonly byRequest = new WeakMap<object, Requester>()
  private readonly byUrl = new Map<string, Requester>()

  constructor(private readonly host: Host) {}

  /** Whether anything may be sent to this server. */
  isFreeServer(address: string, port: number | undefined): boolean {
    return !this.host.enforcer.watches.urlRules && this.ownServers.has(address, port)
  }

  /** Gives the refusal if the socket's file is protected, or a rule forbids the address. */
  connect(socket: Socket, destination: Destination): Error | undefined {
    const { host, port, socket: path } = destination
    const { submit, enforcer } = this.host
    const { refusal } = submit(path && !windows ? { op: 'connect', effect: 'connect', path } : undefined)
    // The socket may have been used before.
    this.dialled.delete(socket)
    this.connections.delete(socket)
    // A name may lead anywhere, so only an address is taken at its word.
    if (!enforcer.watches.network || (path ?? port) === undefined || (isAddress(host) && this.isFreeServer(host, port))) return refusal
    this.host.beforeServers()
    this.dialled.set(socket, { ...destination, callStack: captureStack() })
    return path === undefined && enforcer.watches.urlRules ? submit(attemptToConnect(endpointOf(host, port), 'connect')).refusal : refusal
  }

  /** Takes the arguments of Node's method that writes. Gives the refusal if these bytes must not reach the server. */
  write(socket: Socket, args: unknown[]): Error | undefined {
    let connection = this.connections.get(socket)
    if (connection === undefined) this.connections.set(socket, (connection = this.open(socket)))
    if (!connection?.isReading) return connection?.refusal
    const [isMany, data, encoding] = args
    if (isMany) for (const part of data as Array<{ chunk: unknown; encoding: unknown }>) connection.send(bytesOf(part.chunk, part.encoding))
    else connection.send(bytesOf(data, encoding))
    if (connection.awaitsAnswer) overhear(socket, connection)
    keepCompiledCode('sent')
    return connection.refusal
  }

  /** For a request that is judged before it has a connection. */
  checkUrl(method: unknown, url: string): Error | undefined {
    this.host.beforeServers()
    return this.host.submit(attemptOnRequest(method, url)).refusal
  }

  /** Notes who is making a request. `request` is that of `node:http`, if it is one. */
  remember(method: unknown, given: string, request?: object): void {
    const [url = ''] = given.split('?', 1)
    const attempt = attemptOnRequest(method, url)
    if (!attempt) return
    const requester = { callStack: captureStack(), test: this.host.tests.current('') }
    if (request) this.byRequest.set(request, requester)
    else setRecent(this.byUrl, urlOf(attempt.subject), requester, MAX_REMEMBERED)
  }

  /** Null for a socket that this process did not connect, or that leads nowhere, as a mock's does. */
  private open(socket: Socket): Connection<Error> | null {
    let base = socket
    while (!this.dialled.has(base) && base._parent) base = base._parent
    const origin = this.dialled.get(base)
    const address = origin && (origin.socket === undefined ? addressOf(base) : 'localhost')
    if (!origin || address === undefined) return null
    const port = origin.socket === undefined ? origin.port : portOfSocket(origin.socket)
    const isOwn = origin.socket === undefined && this.ownServers.has(address, port)
    const { enforcer } = this.host
    if (isOwn && !enforcer.watches.urlRules) return null
    const peer = { ...endpointOf(origin.host, port), address, socket: origin.socket, isOwn }
    const connection = new Connection(peer, enforcer, attempt => this.submit(attempt, socket, origin.callStack), socket.encrypted === true)
    connection.target = socket._parent ? this.connections.get(socket._parent)?.target : undefined
    return connection
  }

  /** `connected` is the stack of the line that opened the connection. */
  private submit(attempt: ServiceAttempt, socket: Socket, connected: CallStack): HookAnswer {
    const { enforcer } = this.host
    const requester = (socket._httpMessage && this.byRequest.get(socket._httpMessage)) ?? this.byUrl.get(urlOf(attempt.subject))
    // A pool connects by itself, and then the line that sends says more.
    const answer = this.host.submit(attempt, requester ?? { callStack: orCurrent(connected) })
    if (!answer.isInnocent || !attempt.subject.scheme.startsWith('http') || attempt.subject.action !== 'change') return answer
    if (enforcer.watches.urlRules || !enforcer.judges.every(({ run, servers }) => !watchesNetwork(run) || servers.isOwn(attempt.peer)))
      return answer
    this.ownServers.ports.add(attempt.peer.port)
    this.connections.set(socket, null)
    return answer
  }
}

const bytesOf = (chunk: unknown, encoding: unknown): Buffer =>
  typeof chunk === 'string' ? Buffer.from(chunk, encoding as BufferEncoding) : (chunk as Buffer)

/** Shows the connection what the server sends, for as long as it waits for an answer. */
function overhear(socket: Socket, connection: Connection<Error>): void {
  if (Object.hasOwn(socket, 'push')) return
  const push = function (this: Socket, ...args: unknown[]): unknown {
    if (Buffer.isBuffer(args[0])) connection.receive(args[0])
    if (!connection.awaitsAnswer) Reflect.deleteProperty(socket, 'push')
    return apply((Object.getPrototypeOf(socket) as Socket).push, this, args)
  }
  Object.defineProperty(socket, 'push', noPrototype({ value: push, configurable: true, writable: true }))
}

/** It asks the native handle, since a mock makes up what the socket and its own methods say. */
function addressOf({ _handle: handle }: Socket): string | undefined {
  const native = (handle?._parent ?? handle) as object | null | undefined
  const found: Members = noPrototype({})
  quietly(() => apply((Object.getPrototypeOf(native) as Members).getpeername as Callable, native, [found]))
  return found.address as string | undefined
}
