import { ownViolations } from './journal/own.js'
import { installedFence } from './protocol/fence.js'
import { DENIED } from './protocol/record.js'
import { headersIn } from './protocol/token.js'
import { explainPath, judgesInForce } from './run/explain.js'
import { toPath } from './system/bytes.js'
import { unfenced } from './system/unfenced.js'
import { Explanation, LogRecord, Status, ViolationError } from './types.js'

export type { Explanation, LogRecord, Status, ViolationError }

export function isViolation(error: unknown): error is ViolationError {
  return typeof error === 'object' && error !== null && (error as { code?: unknown }).code === DENIED
}

/** Where a path really leads and which rule decides it: by the current run's rules, or outside a run by the settings here. */
export function explain(path: string | URL | Uint8Array): Explanation {
  const requested = path instanceof URL && path.protocol !== 'file:' ? path.href : toPath(path)
  if (!requested) throw new TypeError('explain() takes a path: a string, Buffer or file URL that is not empty and has no NUL in it')
  return explainPath(requested, judgesInForce())
}

/** The violations of this process and its descendants, oldest first. Outside a run there are none. */
export function violations({ since = 0 }: { since?: number | Date } = {}): LogRecord[] {
  const from = Number(since)
  if (Number.isNaN(from)) throw new TypeError('violations() takes a Date or a time in milliseconds as `since`')
  return ownViolations(installedFence()?.token).filter(record => record.time >= from)
}

/** Whether this process is fenced, and how. A suite can use it to refuse to run unfenced. */
export function status(): Status {
  const token = installedFence()?.token
  const runs = token === undefined ? [] : headersIn(token)
  return {
    fenced: runs.length > 0,
    mode: runs.at(-1)?.mode,
    layers: runs.some(run => run.hasKernelLayer) ? ['hook', 'kernel'] : runs.length > 0 ? ['hook'] : [],
  }
}

/**
 * Calls `spawn`, and gives any child that it starts before it returns none of writefence's variables. This is for a test that asserts
 * on its child's environment. Under `writefence run` on Linux, the kernel layer still fences that child.
 */
export function withoutHook<Result>(spawn: () => Result): Result {
  return unfenced(spawn, 'asked')
}
