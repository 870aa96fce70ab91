// Every process appends its own records, to the run's journal and to the user's log.
import { formatLine, LEVELS, warning, type Format, type RecordFields } from '../protocol/record.js'
import type { RunHeader } from '../protocol/run.js'
import { constants, noPrototype } from '../system/builtins.js'
import type { LogRecord } from '../types.js'
import { markLoss } from './losses.js'
import { recordReader } from './reader.js'
import { append, APPEND, appendToRunFile, readRunFile } from './run-files.js'

/** Records one event in each run that it concerns. Runs that share a log give it one line. */
export function record(entries: Array<[RunHeader, RecordFields]>, format: Format = formatLine): void {
  const logs = new Set<string>()
  for (const [run, fields] of entries) {
    const { level, layer, violation } = noPrototype(fields)
    const line = format(fields, run.id)
    if (!appendToRunFile(run, 'journal', line) && level >= LEVELS.warn) markLoss(run, violation ? 'violation' : 'note', fields.msg)
    if (run.log === undefined || logs.has(run.log)) continue
    logs.add(run.log)
    const failure = append(run.log, APPEND | constants.O_CREAT, line)
    if (failure === undefined || level < LEVELS.warn) continue
    const notice = warning(layer, `the log ${run.log} could not be written (${failure}), so it is incomplete`)
    const more = { level: violation ? LEVELS.error : LEVELS.warn, op: 'log-failed', violation: false }
    appendToRunFile(run, 'journal', formatLine({ ...notice, ...more }, run.id))
  }
}

/** Gives a function that passes on the records which have come since its last call. */
export function followJournal(run: RunHeader, take: (record: LogRecord) => void): () => void {
  const reader = recordReader()
  return () => void readRunFile(run, 'journal', reader, take)
}
