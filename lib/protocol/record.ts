import { noPrototype, now, pid, toJson } from '../system/builtins.js'
import type { LogRecord } from '../types.js'

export const FORMAT_VERSION = 1

/** The code of the error that a blocked call gets. */
export const DENIED = 'ERR_WRITEFENCE_DENIED'

/** pino's levels. A summary shows `warn` and `error`. */
export const LEVELS = { info: 30, warn: 40, error: 50 } as const

/** The `op` of a notice that the kernel layer could not see what a process did. */
export const UNINSPECTED = 'uninspected'

/** The `op` of a notice that a git-ignored file from before the run was changed. */
export const IGNORED_FILE = 'ignored-file'

/** The `op` of a notice that the run created a database whose name does not free it. */
export const CREATED_DATABASE = 'created-database'

/** The `op` of a notice that the scratch home took in a write. Its `path` is the place in the real home. */
export const TAKEN_IN = 'scratch-home'

/** What happened to a path, as found by comparing it before and after the run. */
export interface Change {
  path: string
  op: 'changed' | 'added' | 'removed'
}

/** A record, without the fields that the journal adds. */
export type RecordFields = Omit<LogRecord, 'time' | 'pid' | 'v' | 'run' | 'action'> & Partial<Pick<LogRecord, 'pid' | 'action'>>

/** The fields that say who made a file or started a process. */
export type Maker = Pick<RecordFields, 'pid' | 'command' | 'stack' | 'spawnedAt' | 'test' | 'phase' | 'testId'>

export function makerOf({ pid: maker = pid, command, stack, spawnedAt, test, phase, testId }: Maker): Maker {
  return { pid: maker, command, stack, spawnedAt, test, phase, testId }
}

export const warning = (layer: LogRecord['layer'], msg: string): RecordFields => ({ level: LEVELS.warn, event: 'notice', layer, msg })

export type Format = (draft: RecordFields, run: string) => string

/**
 * The line that pino would write. Inside a program under test pino itself is not safe to call: it is
 * loaded through `fs` and leans on `Date` and `JSON`, any of which the test may have stubbed.
 */
export const formatLine: Format = ({ level, msg, ...fields }, run) =>
  `${toJson(noPrototype({ level, time: now(), ...stamp(fields, run), msg }))}\n`

export function stamp(fields: Omit<RecordFields, 'level' | 'msg'>, run: string): object {
  return { pid, v: FORMAT_VERSION, run, action: 'logged', ...fields }
}

export function isViolationRecord(record: LogRecord): boolean {
  return (
    record.violation ?? (record.event === 'write' || record.event === 'change' || (record.event === 'read' && record.action === 'blocked'))
  )
}
