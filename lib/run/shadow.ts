// The end of a run in shadow mode: keep its output, and tell what would have changed.
import { recordReader } from '../journal/reader.js'
import { readRunFile } from '../journal/run-files.js'
import { ShadowSettler, type Settlement } from '../layers/linux/shadow/changes.js'
import { LEVELS } from '../protocol/record.js'
import { innermostRun } from '../protocol/token.js'
import { formatDiff } from '../report/diff.js'
import { isFolder, lstat } from '../system/disk.js'
import { shorten } from '../system/paths.js'
import type { RunFinisher } from './finish.js'
import type { RootState } from './start.js'

/** Adds what it finds to the summary. Gives the text of `--diff`, if that is asked for. */
export function settleShadow(state: RootState, finisher: RunFinisher, withDiff: boolean): string {
  const { changes, warnings, failed } = settleCopies(state.token)
  for (const { path, op, rule } of changes.filter(change => !finisher.hasSeen(change.path))) {
    const msg = `${path} was ${op} in the private copy, with no write seen`
    finisher.add({
      level: LEVELS.error,
      event: 'change',
      action: 'shadowed',
      layer: 'verify',
      violation: true,
      op,
      path,
      rule: rule.text,
      source: rule.source ?? 'built-in',
      msg,
    })
  }
  for (const msg of warnings)
    finisher.add({ level: failed ? LEVELS.error : LEVELS.warn, event: 'notice', layer: 'kernel', violation: false, msg })
  const shown = withDiff ? changes.filter(({ before }) => !isFolder(before === undefined ? undefined : lstat(before))) : []
  return shown.map(({ path, before, after }) => formatDiff(shorten(path, state.cwd, state.header.launch.homes[0]), before, after)).join('')
}

export function settleCopies(token: string): Settlement {
  const run = innermostRun(token)
  const { shadow } = run.header
  if (!shadow) return { changes: [], warnings: [], failed: false }
  const movedTrees = new Set<string>()
  readRunFile(run.header, 'journal', recordReader(), ({ action, op, scopes = [] }) => {
    if (action === 'shadowed' && op !== 'cp') for (const scope of scopes) movedTrees.add(scope)
  })
  return new ShadowSettler(run, shadow, movedTrees).settle()
}
