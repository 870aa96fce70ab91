import { now, pid, toJson } from '../system/intrinsics.js'
import { type LogRecord } from '../types.js'

export type { LogRecord }

export const FORMAT_VERSION = 1

/** The code of the error that a blocked call gets. */
export const DENIED = 'ERR_WRITEFENCE_DENIED'

/** pino's levels. A summary shows `warn` and `error`. */
export const LEVELS = { debug: 20, info: 30, warn: 40, error: 50 } as const

/** The `op` of a notice that the kernel layer could not see what a process did. */
export const UNINSPECTED = 'uninspected'

/** A record before the journal stamps it. */
export type Draft = Omit<LogRecord, 'time' | 'pid' | 'v' | 'run' | 'action'> & Partial<Pick<LogRecord, 'pid' | 'action'>>

export type Format = (draft: Draft, run: string) => string

/**
 * The line that pino would write. Inside a program under test pino itself is not safe to call: it is
 * loaded through `fs` and leans on `Date` and `JSON`, any of which the test may have stubbed.
 */
export const formatLine: Format = ({ level, msg, ...fields }, run) => `${toJson({ level, time: now(), ...stamp(fields, run), msg })}\n`

export function stamp(fields: Omit<Draft, 'level' | 'msg'>, run: string): object {
  return { pid, v: FORMAT_VERSION, run, action: 'logged', ...fields }
}

export function isViolationRecord(record: LogRecord): boolean {
  return (
    record.violation ?? (record.event === 'write' || record.event === 'change' || (record.event === 'read' && record.action === 'blocked'))
  )
}

const MAX_COMMAND = 1000
const ASSIGNMENT = /(^|[\s;&|("'])([A-Z_][A-Z\d_]*)=(?:"[^"]*"|'[^']*'|[^\s;&|"']*)/g

/** A command line for a record: cut to length, and with no environment values in it. */
export function commandText(args: string[]): string {
  const text = args
    .filter(arg => !arg.includes('/writefence~'))
    .map(arg =>
      /^[A-Z_][A-Z\d_]*=/.test(arg) && args[0]?.endsWith('env') ? `${arg.split('=', 1).join()}=` : arg.slice(0, MAX_COMMAND * 4),
    )
    .join(' ')
    .replace(ASSIGNMENT, '$1$2=…')
  return text.length > MAX_COMMAND ? `${text.slice(0, MAX_COMMAND)}…` : text
}
