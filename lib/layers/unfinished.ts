// The kernel layer and Python's guard hear of a call before it is made, and never how it ended. So they look at the disk afterwards.
import type { PendingCall } from '../ownership/history.js'

export class UnfinishedCalls {
  private readonly byThread = new Map<number, PendingCall[]>()

  get size(): number {
    return this.byThread.size
  }

  add(thread: number, pending: PendingCall[]): void {
    if (pending.length > 0) this.byThread.set(thread, pending)
  }

  /** Forgets the calls that have made their names, and takes back the entries of those that have ended without. */
  settle(hasEnded: (thread: number) => boolean): void {
    for (const [thread, pending] of this.byThread) {
      const isDone = pending.every(name => name.hasHappened())
      if (!isDone && !hasEnded(thread)) continue
      if (!isDone) for (const call of pending) call.end(true)
      this.byThread.delete(thread)
    }
  }
}
