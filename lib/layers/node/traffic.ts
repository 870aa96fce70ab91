// Judges what this thread sends on its connections. connections.ts and requests.ts bring it here.
import type * as Net from 'node:net'
import type { Review } from '../../engine/review.js'
import { attemptOnRequest, attemptToConnect, portOfSocket } from '../../network/attempts.js'
import { Connection, type Watcher } from '../../network/connection.js'
import type { Attempt } from '../../policy/attempt.js'
import { endpointOf } from '../../policy/urls.js'
import type { TestInfo } from '../../protocol/spawn-chain.js'
import { quietly } from '../../system/disk.js'
import { apply, bare, type Members } from '../../system/intrinsics.js'
import type { Callable } from '../../system/patch.js'
import { spawnSitesIn } from '../../system/sites.js'
import { captureStack, stackOf, type CallStack } from './callers.js'
import type { Interceptor } from './interceptor.js'

/** Where a socket was told to connect to. */
export interface Target {
  host: string
  port: number | undefined
  socket: string | undefined
}

/** Node's own fields. A TLS socket that wraps another has it in `_parent`. */
export type Socket = Net.Socket & { _parent?: Socket | null; _handle?: Members | null; _httpMessage?: object; encrypted?: boolean }

/** An HTTP request is written long after the user's call, often on a connection that another test opened. */
interface Requester {
  url: string
  callStack: CallStack
  test: TestInfo | undefined
}

const MAX_REMEMBERED = 200

export class Traffic {
  private readonly dialled = new WeakMap<object, Target & { callStack: CallStack }>()
  /** Null for a socket that needs no reading. */
  private readonly connections = new WeakMap<object, Connection<Error> | null>()
  /** By the request of `node:http`, or by the URL that `fetch` was given. */
  private readonly byRequest = new WeakMap<object, Requester>()
  private readonly byUrl = new Map<string, Requester>()
  /** Requests to these have been free, so no time is spent on who makes the next. */
  private readonly freeUrls = new Set<string>()

  constructor(private readonly interceptor: Interceptor) {}

  /** Gives the refusal if a rule forbids the address. */
  connect(socket: Socket, target: Target): Error | undefined {
    const { interceptor } = this
    interceptor.beforeServers()
    this.dialled.set(socket, { ...target, callStack: captureStack() })
    this.connections.delete(socket)
    if (target.socket !== undefined || !interceptor.scope.hasUrlRules) return undefined
    return interceptor.check(attemptToConnect(endpointOf(target.host, target.port), 'connect'))
  }

  /** For a socket that is used again, and now leads to a server of the run's own. */
  forget(socket: Socket): void {
    this.dialled.delete(socket)
    this.connections.delete(socket)
  }

  /** Takes the arguments of Node's method that writes. Gives the refusal if these bytes must not reach the server. */
  write(socket: Socket, [isMany, data, encoding]: unknown[]): Error | undefined {
    let connection = this.connections.get(socket)
    if (connection === undefined) this.connections.set(socket, (connection = this.open(socket)))
    if (!connection?.isReading) return connection?.refusal
    if (isMany) for (const part of data as Array<{ chunk: unknown; encoding: unknown }>) send(connection, part.chunk, part.encoding)
    else send(connection, data, encoding)
    if (connection.awaitsAnswer) overhear(socket, connection)
    return connection.refusal
  }

  /** For a request that is judged before it has a connection. */
  checkUrl(method: unknown, url: string): Error | undefined {
    const attempt = attemptOnRequest(method, url)
    if (!attempt) return undefined
    this.interceptor.beforeServers()
    return this.interceptor.check(attempt)
  }

  /** Notes who is making a request. `request` is that of `node:http`, if it is one. */
  remember(method: unknown, given: string, request?: object): void {
    const [url = ''] = given.split('?', 1)
    const path = this.freeUrls.has(url) ? undefined : attemptOnRequest(method, url)?.path
    if (path === undefined) return
    const requester = { url, callStack: captureStack(), test: this.interceptor.tests.current('') }
    if (this.byUrl.size > MAX_REMEMBERED) this.byUrl.clear()
    if (request) this.byRequest.set(request, requester)
    else this.byUrl.set(path, requester)
  }

  /** Null for a socket that this process did not connect, or that leads nowhere, as a mock's does. */
  private open(socket: Socket): Connection<Error> | null {
    const { ownServers } = this.interceptor
    let base = socket
    while (!this.dialled.has(base) && base._parent) base = base._parent
    const origin = this.dialled.get(base)
    const address = origin && (origin.socket === undefined ? addressOf(base) : 'localhost')
    if (!origin || address === undefined) return null
    const port = origin.socket === undefined ? origin.port : portOfSocket(origin.socket)
    const isOwn = origin.socket === undefined && ownServers.has(address, port)
    const { enforcer } = this.interceptor
    if (isOwn && !enforcer.hasUrlRules) return null
    const watcher: Watcher<Error> = {
      enforcer,
      enforce: review => this.enforce(review, socket, origin.callStack),
      onFreeRequest: attempt => this.afterFreeRequest(attempt, socket),
    }
    const connection = new Connection(
      { ...endpointOf(origin.host, port), address, socket: origin.socket, isOwn },
      watcher,
      socket.encrypted === true,
    )
    connection.target = socket._parent ? this.connections.get(socket._parent)?.target : undefined
    return connection
  }

  private requesterOf({ path }: Attempt, { _httpMessage: request }: Socket): Requester | undefined {
    return (request && this.byRequest.get(request)) ?? this.byUrl.get(path)
  }

  /** `connected` is the stack of the line that opened the connection. */
  private enforce(review: Review, socket: Socket, connected: CallStack): Error | undefined {
    const requester = this.requesterOf(review.attempt, socket)
    // A pool connects by itself, and then the line that sends says more.
    const callStack = requester?.callStack ?? (spawnSitesIn(stackOf(connected)).length > 0 ? connected : captureStack())
    return this.interceptor.admission.enforceFor(review, callStack, requester?.test)
  }

  private afterFreeRequest(attempt: Attempt, socket: Socket): void {
    const { enforcer, ownServers } = this.interceptor
    const url = this.requesterOf(attempt, socket)?.url
    if (attempt.use?.subject.action !== 'change') return
    if (this.freeUrls.size > MAX_REMEMBERED) this.freeUrls.clear()
    if (url !== undefined) this.freeUrls.add(url)
    if (enforcer.hasUrlRules || !enforcer.isOwnServer(attempt.use.peer)) return
    ownServers.addPort(attempt.use.peer.port)
    this.connections.set(socket, null)
  }
}

/** Text protocols are mostly sent as ASCII strings, which can be read as they are. */
function send(connection: Connection<Error>, chunk: unknown, encoding: unknown): void {
  if (typeof chunk !== 'string') connection.send(chunk as Buffer)
  else if (encoding === 'latin1' || (encoding === 'utf8' && Buffer.byteLength(chunk) === chunk.length)) connection.send(chunk)
  else connection.send(Buffer.from(chunk, encoding as BufferEncoding))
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

/** It asks the native handle, since a mock makes up what the socket and its own methods say. */
function addressOf({ _handle: handle }: Socket): string | undefined {
  const native = (handle?._parent ?? handle) as object | null | undefined
  const found: Members = bare({})
  quietly(() => apply((Object.getPrototypeOf(native) as Members).getpeername as Callable, native, [found]))
  return found.address as string | undefined
}
