// Judges each `sendto` on one connection of another program. Where it has to know how the call ends, it makes the call itself.
import type { RunVerdict } from '../../engine/run-verdict.js'
import type { Connection } from '../../network/connection.js'
import { constants } from '../../system/builtins.js'
import { calls } from '../../system/internals/calls.js'
import { processOf } from '../../system/processes.js'
import type { Decoder } from './decode.js'
import type { Libc } from './libc.js'
import { EACCES, type Notification, type Reply } from './listener.js'

const [PIDFD_OPEN, PIDFD_GETFD] = [434, 438]
const [MSG_PEEK, MSG_DONTWAIT, MSG_NOSIGNAL] = [0x2, 0x40, 0x4000]
const [POLLIN, SHUT_RDWR, F_GETFL, EFAULT] = [1, 2, 3, 14]
/** A send is read in pieces of this size. One that fits in a piece is taken to be whole, unless the one before it was not. */
const PIECE = 4096
/** How long the server may take to say whether it has a database, or has created one. */
const ANSWER_MS = 30_000

export class Sends {
  /** How many of the bytes that were judged have not gone yet. The program will send those again. */
  private unsent = 0

  constructor(
    private readonly connection: Connection<RunVerdict>,
    private readonly libc: Libc,
    private readonly call: Notification,
    private readonly decoder: Decoder,
  ) {}

  send(): Reply {
    const { connection } = this
    const size = this.call.pointer(2)
    const mayBePartial = connection.isReading && (size > PIECE || this.unsent > 0)
    const reply = (mayBePartial && this.withSocket(fd => !this.wouldWait(fd) && this.sendWhatFits(fd, size))) || this.sendWhole(size)
    connection.stopAwaiting()
    return reply
  }

  private sendWhole(size: number): Reply {
    const { connection } = this
    for (let at = this.unsent; at < size && connection.isReading; at += PIECE) this.judge(this.pieceAt(at, size))
    this.unsent = Math.max(0, this.unsent - size)
    if (connection.refusal !== undefined) return this.refuse()
    const peeks = connection.awaitsAnswer && size <= PIECE && this.mayWaitForServer()
    return peeks ? this.withSocket(fd => this.sendAndPeek(fd, this.pieceAt(0, size))) : undefined
  }

  private judge(piece: Buffer): void {
    const { connection } = this
    connection.send([piece])
    for (let question; (question = connection.question);) connection.settle(this.ask(question) ?? Buffer.alloc(0))
  }

  private ask(question: Buffer): Buffer | undefined {
    return this.withSocket(fd => (this.mayWaitForServer() && this.sendNow(fd, question) > 0 ? this.answerOn(fd, 0) : undefined))
  }

  /** A server that the run started may need this supervisor in order to answer. */
  private mayWaitForServer(): boolean {
    return !this.connection.hasOwnServer
  }

  /** A socket that does not wait takes as much as it has room for, and only the caller of `send` learns how much that was. */
  private sendWhatFits(fd: number, size: number): Reply {
    let total = 0
    while (total < size) {
      const piece = this.pieceAt(total, size)
      if (piece.length === 0) return { errno: EFAULT }
      if (this.unsent < piece.length) this.judge(piece.subarray(this.unsent))
      if (this.connection.refusal !== undefined) return this.refuse()
      const sent = this.sendNow(fd, piece)
      this.unsent = Math.max(this.unsent, piece.length) - Math.max(sent, 0)
      total += Math.max(sent, 0)
      if (sent < piece.length) return total > 0 ? { errno: 0, result: total } : { errno: this.libc.errno() }
    }
    return { errno: 0, result: total }
  }

  /** Only the server's answer shows whether it has created or selected a database. The program still gets that answer. */
  private sendAndPeek(fd: number, bytes: Buffer): Reply {
    const sent = this.sendNow(fd, bytes)
    if (sent === bytes.length) this.connection.receive(this.answerOn(fd, MSG_PEEK))
    else if (sent > 0) this.unsent = bytes.length - sent
    return sent < 0 ? undefined : { errno: 0, result: sent }
  }

  /** After a failed send, libpq still waits for the server's answer. So the connection is ended as well. */
  private refuse(): Reply {
    this.withSocket(fd => this.libc.call.shutdown(fd, SHUT_RDWR))
    return { errno: EACCES }
  }

  private pieceAt(offset: number, size: number): Buffer {
    return this.decoder.read(this.call.pointer(1) + offset, Math.min(PIECE, size - offset))
  }

  private wouldWait(fd: number): boolean {
    return !(this.call.integer(3) & MSG_DONTWAIT) && !(this.libc.call.fcntl(fd, F_GETFL, 0) & constants.O_NONBLOCK)
  }

  private sendNow(fd: number, bytes: Buffer): number {
    return this.libc.call.send(fd, bytes, bytes.length, MSG_DONTWAIT | MSG_NOSIGNAL)
  }

  private answerOn(fd: number, flags: number): Buffer {
    const { receive, poll } = this.libc.call
    const [polled, answer] = [this.libc.allocate(8), Buffer.alloc(PIECE)]
    polled.bytes.writeInt32LE(fd)
    polled.bytes.writeInt16LE(POLLIN, 4)
    const size = poll(polled.address, 1, ANSWER_MS) > 0 ? receive(fd, answer, answer.length, flags | MSG_DONTWAIT) : 0
    return answer.subarray(0, Math.max(0, size))
  }

  /** Runs `action` on a copy of the caller's descriptor. Returns undefined if the system refuses the copy. */
  private withSocket<Result>(action: (fd: number) => Result): Result | undefined {
    const { syscall } = this.libc.call
    const process = syscall(PIDFD_OPEN, processOf(this.call.thread), 0, 0)
    const fd = process < 0 ? -1 : syscall(PIDFD_GETFD, process, this.call.integer(0), 0)
    try {
      return fd < 0 ? undefined : action(fd)
    } finally {
      for (const open of [fd, process]) if (open >= 0) calls.close(open)
    }
  }
}
