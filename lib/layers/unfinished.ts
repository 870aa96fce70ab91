// The kernel layer and Python's guard hear of a call before it is made, and never how it ended. So they look at the disk afterwards.
import type { PendingCall } from '../ownership/history.js'

/** Reports each call whose effect is on the disk as done, and each call that ended without its effect as failed. */
export function settleCalls(byThread: Map<number, PendingCall>, hasEnded: (thread: number) => boolean): void {
  for (const [thread, call] of byThread) {
    const hasHappened = call.hasHappened()
    if (!hasHappened && !hasEnded(thread)) continue
    call.end(!hasHappened)
    byThread.delete(thread)
  }
}
