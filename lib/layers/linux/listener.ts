// Receives the filtered calls from the kernel, and answers them: https://man7.org/linux/man-pages/man2/seccomp_unotify.2.html
import { constants } from '../../system/builtins.js'
import { calls } from '../../system/internals/calls.js'
import type { Libc, Memory } from './libc.js'

const [RECEIVE, SEND, SET_FLAGS] = [0xc0502100, 0xc0182101, 0x40082104]
/** This request was renumbered in Linux 5.9. Every kernel still knows it by its first number, which is this one. */
const IS_VALID = 0x80082102
const SYNC_WAKE_UP = 1
const CONTINUE = 1
const [POLLIN, POLLPRI, POLLHUP] = [0x1, 0x2, 0x10]

/** The size of `struct seccomp_notif`. */
export const NOTIFICATION_SIZE = 80

/** Undefined lets a waiting call go ahead. Otherwise the call is skipped: it fails with `errno`, or returns `result` if `errno` is 0. */
export type Reply = { errno: number; result?: number } | undefined

export const [EACCES, EXDEV] = [13, 18]

/** A call that is waiting for an answer. It reads the listener's memory, so it is valid only until the next call is received. */
export class Notification {
  constructor(private readonly bytes: Buffer) {}

  get thread(): number {
    return this.bytes.readUInt32LE(8)
  }

  get number(): number {
    return this.bytes.readInt32LE(16)
  }

  get architecture(): number {
    return this.bytes.readUInt32LE(20)
  }

  integer(position: number): number {
    return this.bytes.readInt32LE(32 + 8 * position)
  }

  /** The top byte is left out, since arm64 lets a pointer carry a tag there. */
  pointer(position: number): number {
    return this.bytes.readUIntLE(32 + 8 * position, 6) + this.bytes.readUInt8(38 + 8 * position) * 2 ** 48
  }
}

export class Listener {
  readonly notification: Notification
  /** This is set when something has been mounted or unmounted. The supervisor clears it. */
  mountsChanged = false
  private readonly response: Memory
  private readonly polled: Memory

  /** The standby maps `shared` too, so it can still answer a call that this process had received when it was killed. */
  constructor(
    private readonly libc: Libc,
    readonly fd: number,
    private readonly shared: Memory,
  ) {
    this.notification = new Notification(shared.bytes)
    this.response = libc.allocate(24)
    this.polled = libc.allocate(16)
    // The list of mounts is polled along with the listener, so a change is known before the next call is judged.
    this.polled.bytes.writeInt32LE(calls.open('/proc/self/mountinfo', constants.O_RDONLY, 0), 8)
    this.polled.bytes.writeInt16LE(POLLPRI, 12)
    this.polled.bytes.writeInt32LE(fd)
    this.polled.bytes.writeInt16LE(POLLIN, 4)
    // From Linux 6.6 on, the caller and the supervisor can hand one CPU back and forth. Older kernels refuse, harmlessly.
    libc.call.ioctl(fd, SET_FLAGS, SYNC_WAKE_UP)
  }

  /** `over` means that no filtered process is left. */
  wait(timeoutMs: number): 'ready' | 'quiet' | 'over' {
    if (this.libc.call.poll(this.polled.address, 2, timeoutMs) <= 0) return 'quiet'
    this.mountsChanged ||= this.polled.bytes.readInt16LE(14) !== 0
    const events = this.polled.bytes.readInt16LE(6)
    return events & POLLIN ? 'ready' : events & POLLHUP ? 'over' : 'quiet'
  }

  /** Returns false if the caller was interrupted meanwhile. */
  receive(): boolean {
    this.shared.bytes.fill(0)
    return this.libc.call.ioctl(this.fd, RECEIVE, this.shared.address) === 0
  }

  /** Whether the call is still waiting. If not, what was read about its process may belong to another one with the same pid. */
  isWaiting(): boolean {
    return this.libc.call.ioctl(this.fd, IS_VALID, this.shared.address) === 0
  }

  answer(reply: Reply): void {
    const { bytes, address } = this.response
    // Both structures begin with the call's id.
    this.shared.bytes.copy(bytes, 0, 0, 8)
    bytes.writeInt32LE(reply?.result ?? 0, 8)
    bytes.writeInt32LE(-(reply?.errno ?? 0), 16)
    bytes.writeUInt32LE(reply ? 0 : CONTINUE, 20)
    this.libc.call.ioctl(this.fd, SEND, address)
  }
}
