// Every process appends its own records, to the run's journal and to the user's log.
import { formatLine, LEVELS, type Draft, type Format } from '../protocol/record.js'
import type { RunHeader } from '../protocol/run.js'
import { lstat } from '../system/disk.js'
import { calls } from '../system/internals/calls.js'
import { bare, isAlive, toJson, windows } from '../system/intrinsics.js'
import { constants } from '../system/modules.js'
import { printError } from '../system/output.js'
import { append, APPEND, appendToRunFile, PRIVATE_FILE, reachRunFile, runFilePath } from './run-files.js'

/** A writer that can't append sets one of these bits on the journal, which takes neither disk space nor a descriptor. */
export const LOST_BITS = { violation: 0o100, note: 0o010, ledger: 0o001 }
export const LOG_FAILED = 'log-failed'

/** A process of another user can't reach the run's folder. It leaves this empty file to say that it was blocked. */
export const lossMarker = (run: RunHeader): string => `/tmp/writefence-lost-${run.id}`

export interface JournalEntry {
  run: RunHeader
  draft: Draft
}

/** Records one event in each run that it concerns. Runs that share a log give it one line. */
export function record(entries: JournalEntry[], format: Format = formatLine): void {
  const logs = new Set<string>()
  for (const { run, draft } of entries) {
    const line = format(bare(draft), run.id)
    if (!appendToRunFile(run, 'journal', line) && draft.level >= LEVELS.warn)
      markLoss(run, draft.violation ? 'violation' : 'note', draft.msg)
    if (run.log === undefined || logs.has(run.log)) continue
    logs.add(run.log)
    const failure = append(run.log, APPEND | constants.O_CREAT, line)
    if (failure === undefined || draft.level < LEVELS.warn) continue
    const msg = `the log ${run.log} could not be written (${failure}), so it is incomplete`
    const level = draft.violation ? LEVELS.error : LEVELS.warn
    appendToRunFile(
      run,
      'journal',
      formatLine({ level, event: 'notice', op: LOG_FAILED, layer: draft.layer, violation: false, msg }, run.id),
    )
  }
}

/** Tells the root that a violation, or something less, could not be written down. */
export function markLoss(run: RunHeader, what: keyof typeof LOST_BITS, msg = ''): void {
  try {
    const path = reachRunFile(run, 'journal') ?? runFilePath(run.folder, 'journal')
    calls.chmod(path, PRIVATE_FILE | ((lstat(path)?.mode ?? 0) & 0o111) | LOST_BITS[what])
  } catch {
    if (what !== 'violation' || !isAlive(run.root.pid)) return
    // If no way to the root is left, silence is worse than a line on a child's stderr.
    if (windows || append(lossMarker(run), APPEND | constants.O_CREAT | constants.O_NOFOLLOW, '') !== undefined)
      printError(`writefence: could not record this violation: ${toJson(msg)}\n`)
  }
}
