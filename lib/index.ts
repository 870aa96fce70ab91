import { toPath } from './hook/fs-table.js'
import { ownViolations } from './journal/own.js'
import { DENIED } from './journal/record.js'
import { explainPath, rulesInForce } from './run/explain.js'
import { type Explanation, type LogRecord, type ViolationError } from './types.js'

export type { Explanation, LogRecord, ViolationError }

export function isViolation(error: unknown): error is ViolationError {
  return typeof error === 'object' && error !== null && (error as { code?: unknown }).code === DENIED
}

/** Where a path really leads and which rule decides it: by the current run's rules, or outside a run by the settings here. */
export function explain(path: string | URL | Uint8Array): Explanation {
  const requested = toPath(path)
  if (!requested) throw new TypeError('explain() takes a path: a string, Buffer or file URL that is not empty and has no NUL in it')
  return explainPath(requested, rulesInForce())
}

/** The violations of this process and its descendants, oldest first. Outside a run there are none. */
export function violations({ since = 0 }: { since?: number | Date } = {}): LogRecord[] {
  const from = Number(since)
  if (Number.isNaN(from)) throw new TypeError('violations() takes a Date or a time in milliseconds as `since`')
  return ownViolations().filter(record => record.time >= from)
}
