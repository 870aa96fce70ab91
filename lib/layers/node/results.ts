// How a guard delivers a refusal, and how it learns that a call has ended.

/** The global `Promise` may be a fake, and an async function does not use it. */
export async function rejected(error: Error): Promise<never> {
  throw error
}

/** It waits beside the caller and ahead of it, so the caller's own turn comes as it would have. */
export async function whenSettled(promise: unknown, after: (failed: boolean, result?: unknown) => void): Promise<void> {
  try {
    after(false, await promise)
  } catch {
    after(true)
  }
}
