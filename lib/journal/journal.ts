// Every process appends its own records, to the run's journal and to the user's log. Each is one
// O_APPEND write, so lines never interleave, and it is on disk when the call returns.
import { formatLine, LEVELS, type Draft, type Format, type Private } from '../protocol/record.js'
import type { RunHeader } from '../protocol/run.js'
import { encodePath } from '../system/bytes.js'
import { fstat, lstat, quietly } from '../system/disk.js'
import { calls } from '../system/internals/calls.js'
import { bare, errorCode, isAlive, pid, platform, toJson, windows } from '../system/intrinsics.js'
import { O_PATH } from '../system/long-paths.js'
import { constants } from '../system/modules.js'
import { printError } from '../system/output.js'
import { join } from '../system/paths.js'
import type { LogRecord } from '../types.js'
import type { RecordReader } from './reader.js'

export const PRIVATE_FILE = 0o600
/** A writer that can't append sets one of these bits on the journal, which takes neither disk space nor a descriptor. */
export const LOST_BITS = { violation: 0o100, note: 0o010 }
export const LOG_FAILED = 'log-failed'

const APPEND = constants.O_WRONLY | constants.O_APPEND | constants.O_NONBLOCK

export const journalPath = (folder: string): string => join(folder, 'journal.ndjson')

/** A process of another user can't reach the run's folder. It leaves this empty file to say that it was blocked. */
export const lossMarker = (run: RunHeader): string => `/tmp/writefence-lost-${run.id}`

/** Descriptors by path, for when the path can no longer be opened. */
const keptOpen = new Map<string, number>()

export interface JournalEntry {
  run: RunHeader
  draft: Draft
}

/** Records one event in each run that it concerns. Runs that share a log give it one line. */
export function record(entries: JournalEntry[], format: Format = formatLine): void {
  const logs = new Set<string>()
  for (const { run, draft } of entries) {
    const line = format(bare(draft), run.id)
    if (!toJournal(run, line)) markLoss(run, draft)
    if (run.log === undefined || draft.level < LEVELS.info || logs.has(run.log)) continue
    logs.add(run.log)
    const failure = append(run.log, APPEND | constants.O_CREAT, line)
    if (failure === undefined || draft.level < LEVELS.warn) continue
    const msg = `the log ${run.log} could not be written (${failure}), so it is incomplete`
    const level = draft.violation ? LEVELS.error : LEVELS.warn
    toJournal(run, formatLine({ level, event: 'notice', op: LOG_FAILED, layer: draft.layer, violation: false, msg }, run.id))
  }
}

/** Opens the runs' files now, in a process that is about to give up its right to open them. */
export function keepFilesOpen(runs: RunHeader[]): void {
  for (const path of runs.flatMap(run => [journalPath(run.folder), ...(run.log === undefined ? [] : [run.log])])) {
    if (!keptOpen.has(path)) quietly(() => keptOpen.set(path, calls.open(encodePath(path), APPEND, 0)))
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
export function readJournal(run: RunHeader, reader: RecordReader, take: (record: LogRecord & Private) => void): void {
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
  const failure = append(journalPath(run.folder), APPEND, line)
  if (failure === undefined || failure === 'ENOSPC') return failure === undefined
  if (run.root.pid === pid && fstat(run.root.fd)?.ino === run.root.ino) return writeWhole(run.root.fd, line) === undefined
  const path = reachJournal(run)
  return path !== undefined && path !== journalPath(run.folder) && append(path, APPEND, line) === undefined
}

/** Gives the reason if the line could not be written whole. */
export function append(path: string, flags: number, line: string): string | undefined {
  let fd: number
  try {
    fd = calls.open(encodePath(path), flags, PRIVATE_FILE)
  } catch (error) {
    const kept = keptOpen.get(path)
    return kept === undefined ? errorCode(error) : writeWhole(kept, line)
  }
  const failure = writeWhole(fd, line)
  calls.close(fd)
  return failure
}

function writeWhole(fd: number, line: string): string | undefined {
  try {
    const bytes = Buffer.from(line)
    return calls.write(fd, bytes) === bytes.length ? undefined : 'ENOSPC'
  } catch (error) {
    return errorCode(error)
  }
}

function markLoss(run: RunHeader, draft: Draft): void {
  if (!draft.violation && !draft.unprotected && draft.level < LEVELS.warn) return
  try {
    const path = reachJournal(run) ?? journalPath(run.folder)
    const bits = (lstat(path)?.mode ?? 0) & LOST_BITS.violation
    calls.chmod(path, PRIVATE_FILE | bits | (draft.violation ? LOST_BITS.violation : LOST_BITS.note))
  } catch {
    if (!draft.violation || !isAlive(run.root.pid)) return
    // If no way to the root is left, silence is worse than a line on a child's stderr.
    if (windows || append(lossMarker(run), APPEND | constants.O_CREAT | constants.O_NOFOLLOW, '') !== undefined)
      printError(`writefence: could not record this violation: ${toJson(draft.msg)}\n`)
  }
}
