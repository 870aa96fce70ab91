// Passes what other programs send on their connections to the same readers as the hook uses. This file sees `sendto`, which is what
// C libraries call. Node calls `write`, and its hook reads that.
import type { Answer, Enforcer } from '../../engine/enforcer.js'
import type { WriterFields } from '../../engine/writer.js'
import { attemptToConnect, isDatabasePort, portOfSocket } from '../../network/attempts.js'
import { Connection } from '../../network/connection.js'
import { NOT_SEEN, warnUnchecked } from '../../network/notices.js'
import type { ServiceAttempt } from '../../policy/attempt.js'
import { addressText, endpointOf, type Peer } from '../../policy/urls.js'
import { readlink } from '../../system/disk.js'
import { setRecent } from '../../system/recent.js'
import type { Decoder } from './decode.js'
import type { Libc } from './libc.js'
import { EACCES, type Notification, type Reply } from './listener.js'
import { Sends } from './sends.js'

const [AF_INET, AF_INET6] = [2, 10]
const MAX_CONNECTIONS = 5000

const REFUSED: Reply = { errno: EACCES }

interface UnusedConnection {
  peer: Peer
  /** The process that opened the connection, if it may lead to real data and no hook will read it. */
  writer: WriterFields | undefined
}

export class Connections {
  /** Connections on which nothing has been sent, by socket. Most are Node's and stay so, and must not crowd out those in use. */
  private readonly unused = new Map<string, UnusedConnection>()
  private readonly inUse = new Map<string, Sends>()

  constructor(
    private readonly libc: Libc,
    private readonly call: Notification,
    private readonly decoder: Decoder,
    private readonly enforcer: Enforcer,
    private readonly submit: (attempt: ServiceAttempt) => Answer,
    private readonly describeWriter: () => WriterFields,
  ) {}

  /** Handles a `connect` that the rules for paths have let through. */
  connect(socketPath: string | undefined): Reply {
    const peer = socketPath === undefined ? this.inetPeer() : unixPeer(socketPath)
    if (!peer) return undefined
    const mayHoldData = isDatabasePort(peer.port) || this.enforcer.preview(attemptToConnect(peer, 'unread')).length > 0
    const addressMatters = peer.socket === undefined && (this.enforcer.watches.urlRules || mayHoldData)
    if (addressMatters && !this.isStream()) return undefined
    if (addressMatters && this.submit(attemptToConnect(peer, 'connect')).refusal) return REFUSED
    if (this.unused.size >= MAX_CONNECTIONS) this.finish(1)
    // The filter does not catch `write`, so this may be the last chance to apply a rule for the address. Node has the hook for that.
    const mayGoUnread = addressMatters && !/\/(?:node|nodejs)$/.test(readlink(`/proc/${this.call.thread}/exe`) ?? '')
    const socket = readlink(this.socketLink()) ?? ''
    this.unused.set(socket, { peer, writer: mayGoUnread && mayHoldData ? this.describeWriter() : undefined })
    return mayGoUnread && !this.mayBeAllowed(peer) && this.submit(attemptToConnect(peer, 'address')).refusal ? REFUSED : undefined
  }

  send(): Reply {
    const sends = this.unused.size + this.inUse.size > 0 ? this.sendsOn(readlink(this.socketLink()) ?? '') : undefined
    return sends?.send()
  }

  /** Forgets the oldest `count` unused connections. Those that may lead to real data get a warning, since nothing sent on them was seen. */
  finish(count = Infinity): void {
    let left = count
    for (const [socket, { peer, writer }] of this.unused) {
      if (left-- <= 0) break
      this.unused.delete(socket)
      if (writer) warnUnchecked(this.enforcer, attemptToConnect(peer, 'unread'), NOT_SEEN, { describe: () => writer })
    }
  }

  /** When there are too many connections, the one that has been idle longest is forgotten. */
  private sendsOn(socket: string): Sends | undefined {
    const peer = this.unused.get(socket)?.peer
    const isNew = peer && (peer.socket !== undefined || this.isStream())
    const { libc, call, decoder, enforcer } = this
    const sends = isNew ? new Sends(new Connection(peer, enforcer, this.submit), libc, call, decoder) : this.inUse.get(socket)
    this.unused.delete(socket)
    return sends && setRecent(this.inUse, socket, sends, MAX_CONNECTIONS)
  }

  /** Whether an `allow` rule may match what is going to be sent. */
  private mayBeAllowed(peer: Peer): boolean {
    const attempt = attemptToConnect(peer, 'connect')
    return this.enforcer.judges.some(judge => judge.verdictOn(attempt.subject, attempt).rule?.effect === 'allow')
  }

  private socketLink(): string {
    return `/proc/${this.call.thread}/fd/${this.call.integer(0)}`
  }

  private inetPeer(): Peer | undefined {
    const bytes = this.decoder.read(this.call.pointer(1), Math.min(Math.max(this.call.integer(2), 0), 28))
    const family = bytes.length >= 8 ? bytes.readUInt16LE(0) : undefined
    const raw = family === AF_INET ? bytes.subarray(4, 8) : family === AF_INET6 && bytes.length >= 24 ? bytes.subarray(8, 24) : undefined
    const address = raw && addressText(raw)
    return address === undefined ? undefined : { ...endpointOf(address, bytes.readUInt16BE(2)), address }
  }

  /** Datagram sockets are left out, since DNS resolvers connect them, sometimes merely to learn a route. */
  private isStream(): boolean {
    const name = Buffer.alloc(32)
    const size = this.libc.call.followAttribute(this.socketLink(), 'system.sockprotoname', name, name.length)
    return size < 0 || name.includes('TCP')
  }
}

const unixPeer = (socket: string): Peer => ({ host: 'localhost', port: portOfSocket(socket), socket })
