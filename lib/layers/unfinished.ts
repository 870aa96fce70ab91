// The kernel layer and Python's guard hear of a call before it is made, and never how it ended. So they look at the disk afterwards.
import type { PendingCall } from '../ownership/history.js'

export class UnfinishedCalls {
  private readonly byThread = new Map<number, PendingCall>()

  get size(): number {
    return this.byThread.size
  }

  add(thread: number, call: PendingCall | undefined): void {
    if (call) this.byThread.set(thread, call)
  }

  /** Reports each call whose effect is on the disk as done, and each call that ended without its effect as failed. */
  settle(hasEnded: (thread: number) => boolean): void {
    for (const [thread, call] of this.byThread) {
      const hasHappened = call.hasHappened()
      if (!hasHappened && !hasEnded(thread)) continue
      call.end(!hasHappened)
      this.byThread.delete(thread)
    }
  }
}
