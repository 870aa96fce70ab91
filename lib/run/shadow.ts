// The end of a run in shadow mode: keep its output, and tell what would have changed.
import { reachRunFile } from '../journal/run-files.js'
import { LEVELS, warning } from '../protocol/record.js'
import { innermostRun } from '../protocol/token.js'
import { formatDiff } from '../report/diff.js'
import { ruleFields } from '../report/reasons.js'
import { writeBack, type Settlement } from '../shadow/write-back.js'
import { isFolder, lstat } from '../system/disk.js'
import { shorten } from '../system/paths.js'
import type { RunFinisher } from './finish.js'
import type { RootState } from './start.js'

/** Adds what it finds to the summary. Gives the text of `--diff`, if that is asked for. */
export function settleShadow(state: RootState, finisher: RunFinisher, withDiff: boolean): string {
  const { changes, warnings, failed } = settleCopies(state.token)
  for (const { path, op, verdict } of changes.filter(change => !finisher.hasSeen(change.path))) {
    const msg = `${path} was ${op} in the private copy, with no write seen`
    finisher.add({
      level: LEVELS.error,
      event: 'change',
      action: 'shadowed',
      layer: 'verify',
      violation: true,
      op,
      path,
      ...ruleFields(verdict),
      reason: verdict.reason,
      msg,
    })
  }
  for (const msg of warnings) finisher.add({ ...warning('kernel', msg), level: failed ? LEVELS.error : LEVELS.warn, violation: false })
  const shown = withDiff ? changes.filter(({ before }) => !isFolder(before === undefined ? undefined : lstat(before))) : []
  return shown.map(({ path, before, after }) => formatDiff(shorten(path, state.cwd, state.header.launch.homes[0]), before, after)).join('')
}

export function settleCopies(token: string): Settlement {
  const run = innermostRun(token)
  const { shadow } = run.header
  // Without the ledger there is no telling the run's changes from anyone else's.
  if (shadow && reachRunFile(run.header, 'ledger') !== undefined) return writeBack(run, shadow)
  const warnings = shadow ? [`the run's folder was removed, so nothing in the private copy was written to the disk`] : []
  return { changes: [], warnings, failed: shadow !== undefined }
}
