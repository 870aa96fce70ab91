// Passes what other programs send on their connections to the same readers as the hook uses. This file sees `sendto`, which is what
// C libraries call. Node calls `write`, and its hook reads that.
import type { Answer, Enforcer } from '../../engine/enforcer.js'
import type { RunVerdict } from '../../engine/run-verdict.js'
import type { WriterFields } from '../../engine/writer.js'
import { attemptToConnect, isDatabasePort, portOfSocket } from '../../network/attempts.js'
import { Connection, runsThatCannotJudge } from '../../network/connection.js'
import type { ServiceAttempt } from '../../policy/attempt.js'
import { addressText, endpointOf, type Peer } from '../../policy/urls.js'
import { readlink } from '../../system/disk.js'
import { calls } from '../../system/internals/calls.js'
import { processOf } from '../../system/processes.js'
import { setRecent } from '../../system/recent.js'
import type { Decoder } from './decode.js'
import type { Libc } from './libc.js'
import { EACCES, type Notification, type Reply } from './listener.js'

const [AF_INET, AF_INET6] = [2, 10]
const [PIDFD_OPEN, PIDFD_GETFD] = [434, 438]
const [MSG_PEEK, MSG_DONTWAIT, MSG_NOSIGNAL] = [0x2, 0x40, 0x4000]
const [POLLIN, SHUT_RDWR] = [1, 2]
const MAX_CONNECTIONS = 5000
const PIECE = 4096
/** How long the server may take to say whether it has created a database. */
const ANSWER_MS = 30_000

const REFUSED: Reply = { errno: EACCES }

interface UnusedConnection {
  peer: Peer
  /** The process that opened the connection, if it leads to a database's port and no hook will read it. */
  writer: WriterFields | undefined
}

export class Connections {
  /** Connections on which nothing has been sent, by socket. Most are Node's and stay so, and must not crowd out those in use. */
  private readonly unused = new Map<string, UnusedConnection>()
  private readonly inUse = new Map<string, Connection<RunVerdict>>()

  /** `submit` takes a writer if the attempt belongs to an earlier call, and not to the one that is waiting. */
  constructor(
    private readonly libc: Libc,
    private readonly call: Notification,
    private readonly decoder: Decoder,
    private readonly enforcer: Enforcer,
    private readonly submit: (attempt: ServiceAttempt, writer?: WriterFields) => Answer,
    private readonly describeWriter: () => WriterFields,
  ) {}

  /** Handles a `connect` that the rules for paths have let through. */
  connect(socketPath: string | undefined): Reply {
    const peer = socketPath === undefined ? this.inetPeer() : unixPeer(socketPath)
    if (!peer) return undefined
    const addressMatters = peer.socket === undefined && (this.enforcer.watches.urlRules || isDatabasePort(peer.port))
    if (addressMatters && !this.isStream()) return undefined
    if (addressMatters && this.submit(attemptToConnect(peer, 'connect')).refusal) return REFUSED
    if (this.unused.size >= MAX_CONNECTIONS) this.finish(1)
    // The filter does not catch `write`, so this may be the last chance to apply a rule for the address. Node has the hook for that.
    const mayGoUnread = addressMatters && !/\/(?:node|nodejs)$/.test(readlink(`/proc/${this.call.thread}/exe`) ?? '')
    const socket = readlink(this.socketLink()) ?? ''
    this.unused.set(socket, { peer, writer: mayGoUnread && isDatabasePort(peer.port) ? this.describeWriter() : undefined })
    return mayGoUnread && !this.mayBeAllowed(peer) && this.submit(attemptToConnect(peer, 'unread')).refusal ? REFUSED : undefined
  }

  send(): Reply {
    const connection = this.unused.size + this.inUse.size > 0 ? this.connectionOn(readlink(this.socketLink()) ?? '') : undefined
    if (!connection) return undefined
    const [start, size] = [this.call.pointer(1), this.call.pointer(2)]
    for (let at = 0; at < size && connection.isReading; at += PIECE)
      connection.send(this.decoder.read(start + at, Math.min(PIECE, size - at)))
    if (connection.refusal !== undefined) {
      // After a failed send, libpq still waits for the server's answer. So the connection is ended as well.
      this.withSocket(fd => this.libc.call.shutdown(fd, SHUT_RDWR))
      return REFUSED
    }
    return connection.awaitsAnswer && size <= PIECE ? this.sendAndPeekAtAnswer(connection, this.decoder.read(start, size)) : undefined
  }

  /** Forgets the oldest `count` unused connections. Those to a database's port get a warning, since nothing sent on them was seen. */
  finish(count = Infinity): void {
    let left = count
    for (const [socket, { peer, writer }] of this.unused) {
      if (left-- <= 0) break
      this.unused.delete(socket)
      if (writer) new Connection(peer, this.enforcer, attempt => this.submit(attempt, writer)).cannotRead({ describe: () => writer })
    }
  }

  /** When there are too many connections, the one that has been idle longest is forgotten. */
  private connectionOn(socket: string): Connection<RunVerdict> | undefined {
    const peer = this.unused.get(socket)?.peer
    const isNew = peer && (peer.socket !== undefined || this.isStream())
    const connection = isNew ? new Connection(peer, this.enforcer, this.submit) : this.inUse.get(socket)
    this.unused.delete(socket)
    return connection && setRecent(this.inUse, socket, connection, MAX_CONNECTIONS)
  }

  /** Whether an `allow` rule may match what is going to be sent. */
  private mayBeAllowed(peer: Peer): boolean {
    const attempt = attemptToConnect(peer, 'connect')
    return this.enforcer.judges.some(judge => judge.verdictOn(attempt.subject, attempt).rule?.effect === 'allow')
  }

  /** Only the server's answer shows whether it created a database. So this sends the bytes itself, and peeks at the answer. */
  private sendAndPeekAtAnswer(connection: Connection<RunVerdict>, bytes: Buffer): Reply {
    const { send, receive, poll } = this.libc.call
    // A server that the run started may need this supervisor in order to answer, so only an older one is waited for.
    const isOlderServer = runsThatCannotJudge(this.enforcer, attemptToConnect(connection.peer, 'unread')).length > 0
    const sendAndPeek = (fd: number): number => {
      const sent = send(fd, bytes, bytes.length, MSG_DONTWAIT | MSG_NOSIGNAL)
      const [polled, answer] = [this.libc.allocate(8), Buffer.alloc(PIECE)]
      polled.bytes.writeInt32LE(fd)
      polled.bytes.writeInt16LE(POLLIN, 4)
      if (sent === bytes.length && poll(polled.address, 1, ANSWER_MS) > 0)
        connection.receive(answer.subarray(0, Math.max(0, receive(fd, answer, answer.length, MSG_PEEK | MSG_DONTWAIT))))
      return sent
    }
    const sent = isOlderServer ? this.withSocket(sendAndPeek) : -1
    connection.stopAwaiting()
    return sent < 0 ? undefined : { errno: 0, result: sent }
  }

  /** Runs `action` on a copy of the caller's descriptor. Returns -1 if the system refuses the copy. */
  private withSocket(action: (fd: number) => number): number {
    const { syscall } = this.libc.call
    const process = syscall(PIDFD_OPEN, processOf(this.call.thread), 0, 0)
    const fd = process < 0 ? -1 : syscall(PIDFD_GETFD, process, this.call.integer(0), 0)
    const result = fd < 0 ? -1 : action(fd)
    for (const open of [fd, process]) if (open >= 0) calls.close(open)
    return result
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
