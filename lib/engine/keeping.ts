// Works out which entries an attempt is about to change, and has them kept for `writefence undo`.
import { isOlderThan } from '../ownership/age.js'
import { listFolders, type FolderListing } from '../ownership/inventory.js'
import type { Attempt } from '../policy/attempt.js'
import type { PathSubject, Verdict } from '../policy/decide.js'
import { listProtected } from '../policy/listing.js'
import { resolve } from '../policy/resolve.js'
import { isShadowed } from '../protocol/run.js'
import { isFile, isFolder } from '../system/disk.js'
import { gitSetUp } from '../system/git.js'
import type { Entry } from '../system/internals/calls.js'
import { shorten } from '../system/paths.js'
import type { EntriesAtRisk } from '../undo/ahead.js'
import { Keeper } from '../undo/keeper.js'
import { Selection } from '../undo/selection.js'
import type { Judge } from './judge.js'

/** Nothing in these folders of git's is ever rewritten, and they can be large. */
const OBJECT_FOLDER = /^(?:modules\/.*\/)?(?:objects|lfs)$/

export const keeperOf = (judge: Judge, readablePathOf?: (path: string) => string): Keeper =>
  new Keeper(judge.run, new Selection(judge.run, () => judge.policy, judge.history), readablePathOf)

/** `verdicts` are those of the judge's run on an attempt that is going ahead. */
export function keepBefore(attempt: Attempt, verdicts: Verdict[], judge: Judge, keeper: Keeper): void {
  const { selection, run } = keeper
  // The verdicts end at the first protected entry, and leave out what a free folder holds.
  const mayMissSome = verdicts.some(({ subject, outcome }) => outcome === 'protected' || subject.kind !== 'path' || isFolder(subject.entry))
  const subjects = mayMissSome
    ? judge.allSubjectsOf(attempt, folder => selection.entersFolder(folder))
    : verdicts.map(({ subject }) => subject)
  for (const subject of subjects) {
    if (subject.kind === 'known-older' && !isShadowed(run.shadow, subject.path)) keeper.keepRegardless(subject.path)
    // In shadow mode a change to the copy is kept when it is written back.
    if (subject.kind !== 'path' || isShadowed(run.shadow, subject.path) || !isChangedBy(subject, judge)) continue
    const { path, entry, arriving } = subject
    if (entry) keeper.keep(path, entry)
    else if (arriving && isOlderThan(arriving, run.start)) keeper.noteMoveTo(path)
  }
  if (attempt.effect !== 'repository') return
  // git's guard knows only that the repository is about to change.
  const top = resolve(attempt.path, true).path
  const { entries } = listFolders([top], judge.history.current(), folder => OBJECT_FOLDER.test(shorten(folder, top)))
  for (const [path, entry] of entries) if (isFile(entry)) keeper.keepRegardless(path)
}

/** A file can be changed through a new hard link, so making one counts. But a clone links every object of git's, and changes none. */
function isChangedBy({ action, path }: PathSubject, judge: Judge): boolean {
  return !['read', 'connect', 'set-again'].includes(action) && !(action === 'link' && judge.policy.ruleFor(path)?.kind === 'git')
}

/** The entries that are kept before an unseen program starts: those under the user's `deny`, git's own set-up, and the workspace's. */
export function entriesAtRisk(workspace: FolderListing, { run, policy, history }: Judge, { selection }: Keeper): EntriesAtRisk {
  const { files, hookFolders } = gitSetUp(run.start.gitTop, run.launch.homes)
  const isSkipped = (folder: string): boolean => run.start.gitTop === undefined || !selection.covers(folder)
  // The workspace's listing leaves out all folders of outputs, but git may not ignore them.
  const more = listFolders([...workspace.skipped.filter(folder => !isSkipped(folder)), ...hookFolders], history.current(), isSkipped)
  const settings = files
    .map(file => resolve(file, true))
    .flatMap(({ path, entry }): Array<[string, Entry]> => (entry ? [[path, entry]] : []))
  const isWhole = workspace.isWhole && more.isWhole
  return {
    isWhole,
    inWorkspace: workspace.entries,
    others: [...listProtected(policy, run.launch.homes).entries, ...settings, ...more.entries],
  }
}
