// Every process appends its own records, to the run's journal and to the user's log. Each is one
// O_APPEND write, so lines never interleave, and it is on disk when the call returns.
import { type RunHeader } from '../inherit/token.js'
import { O_PATH } from '../policy/attempt.js'
import { join } from '../policy/paths.js'
import { encodePath } from '../system/bytes.js'
import { calls } from '../system/calls.js'
import { lstat } from '../system/disk.js'
import { errorCode, isAlive, platform, toJson } from '../system/intrinsics.js'
import { constants } from '../system/modules.js'
import { printError } from '../system/output.js'
import { type RecordReader } from './reader.js'
import { formatLine, LEVELS, type Draft, type Format, type LogRecord } from './record.js'

export const PRIVATE_FILE = 0o600
/** A writer that can't append sets this bit on the journal, which takes neither disk space nor a descriptor. */
export const LOST_RECORD_BIT = 0o100
export const LOG_FAILED = 'log-failed'

const APPEND = constants.O_WRONLY | constants.O_APPEND | constants.O_NONBLOCK

export const journalPath = (folder: string): string => join(folder, 'journal.ndjson')

export interface Entry {
  run: RunHeader
  draft: Draft
}

/** Records one event in each run that it concerns. Runs that share a log give it one line. */
export function record(entries: Entry[], format: Format = formatLine): void {
  const logs = new Set<string>()
  for (const { run, draft } of entries) {
    const line = format(draft, run.id)
    const kept = toJournal(run, line)
    if (!kept && draft.violation) markLoss(run, draft)
    if (run.log === undefined || draft.level < LEVELS.info || logs.has(run.log)) continue
    logs.add(run.log)
    const failure = append(run.log, APPEND | constants.O_CREAT, line)
    if (failure === undefined || draft.level < LEVELS.warn) continue
    const msg = `the log ${run.log} could not be written (${failure}), so it is incomplete`
    toJournal(run, formatLine({ level: LEVELS.error, event: 'notice', op: LOG_FAILED, layer: draft.layer, violation: false, msg }, run.id))
  }
}

/** The journal's path. If a test has emptied the temp folder, Linux can still reach the file through the root's descriptor. */
function reachJournal({ folder, root }: RunHeader): string | undefined {
  if (lstat(journalPath(folder))) return journalPath(folder)
  // The inode proves that the pid is still the root's.
  const descriptor = `/proc/${root.pid}/fd/${root.fd}`
  if (platform !== 'linux') return undefined
  try {
    const fd = calls.open(descriptor, O_PATH, 0)
    const { ino, nlink } = calls.fstat(fd)
    calls.close(fd)
    return ino === root.ino && nlink === 0 ? descriptor : undefined
  } catch {
    return undefined
  }
}

/** Passes on the records that `reader` has not had yet. */
export function readJournal(run: RunHeader, reader: RecordReader, take: (record: LogRecord) => void): void {
  const path = reachJournal(run)
  if (path === undefined) return
  const fd = calls.open(encodePath(path), constants.O_RDONLY, 0)
  try {
    reader.drain(fd, take)
  } finally {
    calls.close(fd)
  }
}

function toJournal(run: RunHeader, line: string): boolean {
  if (append(journalPath(run.folder), APPEND, line) === undefined) return true
  const path = reachJournal(run)
  return path !== undefined && path !== journalPath(run.folder) && append(path, APPEND, line) === undefined
}

/** Gives the reason if the line could not be written whole. */
export function append(path: string, flags: number, line: string): string | undefined {
  try {
    const fd = calls.open(encodePath(path), flags, PRIVATE_FILE)
    try {
      const bytes = Buffer.from(line)
      return calls.write(fd, bytes) === bytes.length ? undefined : 'ENOSPC'
    } finally {
      calls.close(fd)
    }
  } catch (error) {
    return errorCode(error)
  }
}

function markLoss(run: RunHeader, draft: Draft): void {
  try {
    calls.chmod(reachJournal(run) ?? journalPath(run.folder), PRIVATE_FILE | LOST_RECORD_BIT)
  } catch {
    // No way to the root is left, and silence is worse than a line on a child's stderr.
    if (isAlive(run.root.pid)) printError(`writefence: could not record this violation: ${toJson(draft.msg)}\n`)
  }
}
