// Judges what this thread sends on its connections. connections.ts and requests.ts intercept the calls.
import type * as Net from 'node:net'
import { attemptOnRequest, attemptToConnect, portOfSocket } from '../../../../network/attempts.js'
import { Connection } from '../../../../network/connection.js'
import type { ServiceAttempt } from '../../../../policy/attempt.js'
import { endpointOf, isAddress, urlOf } from '../../../../policy/urls.js'
import type { TestInfo } from '../../../../protocol/spawn-chain.js'
import { apply, noPrototype, quietly, safeWeakMap, windows, type Members } from '../../../../system/builtins.js'
import type { Callable } from '../../../../system/patch.js'
import { setRecent } from '../../../../system/recent.js'
import { captureStack, orCurrent, type CallStack } from '../../callers.js'
import type { HookAnswer, Host, Origin } from '../../host.js'
import { OwnServers } from './own-servers.js'
import { Writes } from './writes.js'

/** The address that a socket's `connect` was given. */
export interface Destination {
  host: string
  port: number | undefined
  socket: string | undefined
  /** A client that has looked up the host by itself, as nodemailer does, passes its name for TLS. */
  alias: string | undefined
}

/** A socket with Node's private fields. A TLS socket that wraps another has it in `_parent`. */
export type Socket = Net.Socket & { _parent?: Socket | null; _handle?: Members | null; _httpMessage?: object; encrypted?: boolean }

/** Who made an HTTP request. Its bytes are written long after the user's call, often on a connection that another test opened. */
interface Requester {
  callStack: CallStack
  test: TestInfo | undefined
}

const MAX_REMEMBERED = 200

// Every write to a socket comes here, stdout's included. Unless its bytes are read, it must call no built-in that a test can replace.
const { getPrototypeOf } = Object

export class Traffic {
  readonly ownServers = new OwnServers()
  private readonly destinations = safeWeakMap<Destination & { callStack: CallStack }>()
  private readonly writes = safeWeakMap<Writes | null>()
  /** A requester is found by the request object of `node:http`, or by the URL that `fetch` was given. */
  private readonly byRequest = new WeakMap<object, Requester>()
  private readonly byUrl = new Map<string, Requester>()

  /** For each host that an SRV record has named, the name that was looked up. */
  private readonly aliases = new Map<string, string>()

  constructor(private readonly host: Host) {}

  /** Whether anything may be sent to this server. */
  isFreeServer(address: string, port: number | undefined): boolean {
    return !this.host.enforcer.watches.urlRules && this.ownServers.has(address, port)
  }

  /** Gives the refusal if the socket's file is protected, or a rule forbids the address. */
  connect(socket: Socket, destination: Destination): Error | undefined {
    const { host, port, socket: path, alias } = destination
    const { submit, enforcer } = this.host
    const { refusal } = submit(path && !windows ? { op: 'connect', effect: 'connect', path } : undefined)
    // The socket may have been used before.
    this.destinations.delete(socket)
    this.writes.delete(socket)
    // A host name may resolve to anything, so only an IP address can be recognised as our own server here.
    if (!enforcer.watches.network || (path ?? port) === undefined || (isAddress(host) && this.isFreeServer(host, port))) return refusal
    this.host.beforeServers()
    this.destinations.set(socket, { ...destination, callStack: captureStack() })
    return path === undefined && enforcer.watches.urlRules
      ? submit(attemptToConnect({ ...endpointOf(host, port), alias }, 'connect')).refusal
      : refusal
  }

  /** Null for a socket whose bytes need not be read. */
  writesOn(socket: Socket): Writes | null {
    let writes = this.writes.get(socket)
    if (writes === undefined) this.writes.set(socket, (writes = this.open(socket)))
    return writes
  }

  /** Judges a request by its URL, and by the socket that it is about to go out on. */
  checkUrl(method: unknown, url: string, socket: Socket | undefined, origin?: Origin): Error | undefined {
    this.host.beforeServers()
    const attempt = attemptOnRequest(method, url, socket?.remoteAddress)
    return this.host.submit(attempt, origin ?? (attempt && this.byUrl.get(keyOf(attempt)))).refusal
  }

  noteAlias(host: string, alias: string): void {
    setRecent(this.aliases, host.toLowerCase(), alias, MAX_REMEMBERED)
  }

  /** Notes who is making a request. `request` is that of `node:http`, if it is one. */
  noteRequest(method: unknown, url: string, request?: object): void {
    const attempt = attemptOnRequest(method, url)
    if (!attempt) return
    const requester = { callStack: captureStack(), test: this.host.tests.current('') }
    if (request) this.byRequest.set(request, requester)
    else setRecent(this.byUrl, keyOf(attempt), requester, MAX_REMEMBERED)
  }

  /** Returns null for a socket that this process did not connect, or that has no real peer, such as a mock. */
  private open(socket: Socket): Writes | null {
    let base = socket
    while (!this.destinations.has(base) && base._parent) base = base._parent
    const destination = this.destinations.get(base)
    const address = destination && (destination.socket === undefined ? addressOf(base) : 'localhost')
    if (!destination || address === undefined) return null
    const port = destination.socket === undefined ? destination.port : portOfSocket(destination.socket)
    const isOwn = destination.socket === undefined && this.ownServers.has(address, port)
    const { enforcer } = this.host
    if (isOwn && !enforcer.watches.urlRules) return null
    const alias = destination.alias ?? this.aliases.get(destination.host.toLowerCase())
    const peer = { ...endpointOf(destination.host, port), address, socket: destination.socket, isOwn, alias, isFromNode: true }
    const submit = (attempt: ServiceAttempt): HookAnswer => this.submit(attempt, socket, destination.callStack)
    const connection = new Connection(peer, enforcer, submit, { isSecure: socket.encrypted === true, canReplace: true })
    connection.target = socket._parent ? this.writes.get(socket._parent)?.connection.target : undefined
    return new Writes(connection, socket)
  }

  /** `connectStack` is the stack of the line that opened the connection. */
  private submit(attempt: ServiceAttempt, socket: Socket, connectStack: CallStack): HookAnswer {
    const requester = (socket._httpMessage && this.byRequest.get(socket._httpMessage)) ?? this.byUrl.get(keyOf(attempt))
    // A pool connects with no line of the user's on the stack, and then the line that sends is recorded instead.
    return this.host.submit(attempt, requester ?? { callStack: orCurrent(connectStack) })
  }
}

const keyOf = ({ subject }: ServiceAttempt): string => `${urlOf(subject)} ${subject.name}`

/** The peer's address. It comes from the native handle, since a mock can fake the socket's own fields and methods. */
function addressOf({ _handle: handle }: Socket): string | undefined {
  const native = (handle?._parent ?? handle) as object | null | undefined
  const found: Members = noPrototype({})
  quietly(() => apply((getPrototypeOf(native) as Members).getpeername as Callable, native, [found]))
  return found.address as string | undefined
}
