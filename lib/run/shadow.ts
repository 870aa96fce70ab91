// The end of a run in shadow mode: keep its output, and tell what would have changed.
import { recordOfChange } from '../engine/record-fields.js'
import { LEVELS, warning } from '../protocol/record.js'
import type { ShadowMounts } from '../protocol/run.js'
import { innermostRun } from '../protocol/token.js'
import { formatDiff } from '../report/diff.js'
import { writeBack } from '../shadow/write-back.js'
import { isFolder, lstat } from '../system/disk.js'
import { shorten } from '../system/paths.js'
import type { RunFinisher } from './finish.js'
import type { RootState } from './start.js'

/** Adds what it finds to the summary. Gives the text of `--diff`, if that is asked for. */
export function settleShadow(state: RootState, shadow: ShadowMounts, finisher: RunFinisher, withDiff: boolean): string {
  const { changes, warnings, failed } = writeBack(innermostRun(state.token), shadow)
  for (const { path, op, verdict } of changes.filter(change => !finisher.hasSeen(change.path))) {
    const msg = `${path} was ${op} in the private copy, with no write seen`
    finisher.add({ ...recordOfChange({ path, op }, verdict, msg), level: LEVELS.error, action: 'shadowed', violation: true })
  }
  for (const msg of warnings) finisher.add({ ...warning('kernel', msg), level: failed ? LEVELS.error : LEVELS.warn, violation: false })
  const shown = withDiff ? changes.filter(({ before }) => !isFolder(before === undefined ? undefined : lstat(before))) : []
  return shown.map(({ path, before, after }) => formatDiff(shorten(path, state.cwd, state.header.launch.homes[0]), before, after)).join('')
}
