import { headersIn } from '../protocol/token.js'
import { pid } from '../system/builtins.js'
import { getOrAdd } from '../system/maps.js'
import type { LogRecord } from '../types.js'
import { LineReader, recordReader } from './reader.js'
import { readRunFile } from './run-files.js'

/** What this process and those below it have violated, in any run that it is part of. */
export class OwnViolations {
  private readonly readers = new Map<string, LineReader<LogRecord>>()
  /** For each attempt, the run whose record stands for it. */
  private readonly runOf = new Map<string, string>()

  /** Those that have been recorded since the last call. */
  readNew(token: string | undefined, top = pid): LogRecord[] {
    const found: LogRecord[] = []
    // An attempt that violates two nested runs has a record in each. It is given once, as the innermost run saw it.
    for (const run of token === undefined ? [] : headersIn(token).reverse()) {
      const reader = getOrAdd(this.readers, run.id, recordReader)
      readRunFile(run, 'journal', reader, record => {
        if (!record.violation || (record.pid !== top && !record.parents?.includes(top))) return
        const key = [record.pid, record.op, record.path, record.stack].join('\0')
        if (getOrAdd(this.runOf, key, () => run.id) === run.id) found.push(record)
      })
    }
    return found
  }
}

let own: OwnViolations | undefined
const known: LogRecord[] = []

/** All of them, oldest first. */
export function ownViolations(token: string | undefined): LogRecord[] {
  for (const record of (own ??= new OwnViolations()).readNew(token)) known.push(record)
  return known.toSorted((a, b) => a.time - b.time)
}
