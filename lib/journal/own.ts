import type { RunHeader } from '../protocol/run.js'
import { headersIn } from '../protocol/token.js'
import { pid } from '../system/intrinsics.js'
import type { LogRecord } from '../types.js'
import { LineReader, recordReader } from './reader.js'
import { readRunFile } from './run-files.js'

const journals = new Map<string, { reader: LineReader<LogRecord>; records: LogRecord[] }>()

/** What this process and those below it have violated, in any run that it is part of. Each call reads only what is new. */
export function ownViolations(token: string | undefined): LogRecord[] {
  const kept = new Map<string, LogRecord[]>()
  // An attempt that violates two nested runs has a record in each. It is given once, as the innermost run saw it.
  for (const run of token === undefined ? [] : headersIn(token).reverse()) {
    for (const record of recordsOf(run)) {
      const key = [record.pid, record.op, record.path, record.stack].join('\0')
      const same = kept.get(key) ?? []
      if (same.length === 0 || same[0]?.run === record.run) kept.set(key, same).get(key)?.push(record)
    }
  }
  return [...kept.values()].flat().sort((a, b) => a.time - b.time)
}

function recordsOf(run: RunHeader): LogRecord[] {
  const journal = journals.get(run.id) ?? { reader: recordReader(), records: [] }
  journals.set(run.id, journal)
  readRunFile(
    run,
    'journal',
    journal.reader,
    record => record.violation && (record.pid === pid || record.parents?.includes(pid)) && journal.records.push(record),
  )
  return journal.records
}
