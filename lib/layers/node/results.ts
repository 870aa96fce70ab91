// How a guard delivers a refusal, and how it learns that a call has ended.

/** The global `Promise` may be a fake, and an async function does not use it. */
export async function rejected(error: Error): Promise<never> {
  throw error
}

/** Calls `after` when the promise settles. It runs before the caller's own handlers, and does not delay them. */
export async function whenSettled(promise: unknown, after: (failed: boolean, result?: unknown) => void): Promise<void> {
  try {
    after(false, await promise)
  } catch {
    after(true)
  }
}
