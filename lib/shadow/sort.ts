// Sorts the differences between the copies and the disk by whether they may be written back. It looks at nothing but its arguments.
import { isUnchangedSince } from '../ownership/age.js'
import { isProtected, type Verdict } from '../policy/decide.js'
import type { Action } from '../policy/policy.js'
import type { Rule } from '../policy/rules.js'
import { databaseOf, groupOf, isMadeByReading } from '../policy/sqlite-files.js'
import type { RunStart } from '../protocol/run.js'
import { isFile, isFolder, type Entry } from '../system/disk.js'
import { getOrAdd } from '../system/maps.js'
import { dirname, join, upwards } from '../system/paths.js'
import { isAsTheRunSawIt, wasThere, type Touches } from './touches.js'

export interface Difference {
  path: string
  /** The entry on the real disk, and the run's version. One of them may be missing. */
  real: Entry | undefined
  copy: Entry | undefined
  /** For a removal, all the real entries that go with it, outermost first. */
  tree: Array<{ path: string; entry: Entry }>
  /** The contents are the same. The mode, the times or the extended attributes are not. */
  onlyAttributes: boolean
}

/** All that write-back knows at the end of a run. The functions are questions about the real disk and the rules. */
export interface WriteBackFacts {
  start: RunStart
  touches: Touches
  /** The paths that the run was told it had written, and the trees that a shadowed rename or removal touched. */
  shadowedPaths: Set<string>
  shadowedTrees: Set<string>
  realEntry(path: string): Entry | undefined
  /** Some process has the real file open for writing. */
  isInUse(path: string): boolean
  isAppended(difference: Difference): boolean
  isEmptyInCopy(folder: string): boolean
  verdictOn(path: string, real: Entry | undefined, action?: Action): Verdict
  leadsToFreePath(folder: string, deny: Rule | undefined): boolean
  isUntrackedOutput(path: string): boolean
}

export interface Sorted {
  /** What may be written to the disk. */
  free: Difference[]
  /** Free files whose real one was changed from outside, or is in use. The run's version goes beside it. */
  inConflict: Difference[]
  /** What is protected, entry by entry. */
  shadowed: Array<Difference & { verdict: Verdict }>
  /** Removals that are not carried out, because something in the tree was changed from outside or is in use. */
  leftAlone: Difference[]
  /** What can't be written, because its folder will not be on the disk as the run knew it. */
  withoutFolder: Difference[]
}

/** Folders have to come before what they hold, and a removal before the entry that takes its name. */
export function sortDifferences(differences: Difference[], facts: WriteBackFacts): Sorted {
  const { start, touches, shadowedPaths, shadowedTrees, realEntry, isInUse, verdictOn } = facts
  const sorted: Sorted = { free: [], inConflict: [], shadowed: [], leftAlone: [], withoutFolder: [] }
  /** The run removed these and they stay, so nothing of the run's can be put there or below. */
  const notRemoved = new Set<string>()
  /** Protected folders that are made only if something free lies in them. */
  const parentsOfFreePaths = new Set<Difference>()
  const isUnchanged = (path: string, real: Entry | undefined): boolean => isAsTheRunSawIt(touches, start, path, real)

  /** Returns whether it is shadowed. `real` is undefined if the real entry is not the one that the run changed. */
  const addIfShadowed = (difference: Difference, real: Entry | undefined): boolean => {
    const { path, copy } = difference
    const verdict = verdictOn(path, real, copy ? 'change' : 'remove')
    // The file may have been moved away since it was judged. What was protected then stays so.
    if (!isProtected(verdict) && !shadowedPaths.has(path)) return false
    const mayBeParent = isFolder(copy) && !difference.real && facts.leadsToFreePath(path, isProtected(verdict) ? verdict.rule : undefined)
    if (mayBeParent) parentsOfFreePaths.add(difference)
    else sorted.shadowed.push({ ...difference, verdict })
    return !mayBeParent
  }

  const sortRemoval = (difference: Difference): void => {
    const { path, tree } = difference
    const seen = tree.filter(
      one => isUnchanged(one.path, one.entry) && (isUnchangedSince(one.entry, start) || touches.settled.has(one.path)),
    )
    // If anything in a removed tree is protected, all of it stays, as it would in strict mode.
    const protectedEntries = seen.filter(one => addIfShadowed({ ...difference, path: one.path, real: one.entry }, one.entry))
    const isPartlyShadowed = protectedEntries.length > 0 || upwards(path).some(folder => shadowedTrees.has(join(folder, '')))
    if (!isPartlyShadowed && seen.length === tree.length && !tree.some(one => isInUse(one.path))) return void sorted.free.push(difference)
    notRemoved.add(path)
    if (!isPartlyShadowed) sorted.leftAlone.push(difference)
  }

  /** A folder that was moved or replaced from outside is not the one that the run wrote in. One that both have made will do. */
  const isSameFolder = (folder: string): boolean => !wasThere(touches, folder) || isUnchanged(folder, realEntry(folder))
  const usableFolders = new Map<string, boolean>()
  const isUsable = (folder: string): boolean => {
    const isTop = dirname(folder) === folder
    return getOrAdd(usableFolders, folder, () => !notRemoved.has(folder) && (isTop || (isUsable(dirname(folder)) && isSameFolder(folder))))
  }

  /** A companion that is put beside another version of its database would corrupt it. */
  const isOfChangedDatabase = (path: string): boolean => {
    const database = databaseOf(path)
    return (
      database !== undefined &&
      isFile(realEntry(database)) &&
      touches.firstInodes.has(database) &&
      !isUnchanged(database, realEntry(database))
    )
  }

  const sortChange = (difference: Difference): void => {
    const { path, real, copy, onlyAttributes } = difference
    const followsRemoval = sorted.free.at(-1)?.path === path
    const isAsSeen = followsRemoval || isUnchanged(path, real) || (isFolder(copy) && !wasThere(touches, path))
    if (addIfShadowed(difference, isAsSeen ? real : undefined)) return
    if (!isUsable(isFolder(copy) ? path : dirname(path)) || notRemoved.has(path)) return void sorted.withoutFolder.push(difference)
    if (onlyAttributes) return void sorted.free.push(...(isAsSeen ? [difference] : []))
    const isBusy = real !== undefined && isInUse(path) && !facts.isAppended(difference)
    sorted[isAsSeen && !isOfChangedDatabase(path) && !isBusy ? 'free' : 'inConflict'].push(difference)
  }

  for (const difference of differences) {
    // git's index may be refreshed in strict mode. Here it could name objects that exist only in the copy.
    if (verdictOn(difference.path, undefined, 'land').reason === 'git-index') continue
    if (difference.copy) sortChange(difference)
    else sortRemoval(difference)
  }
  keepDatabasesWhole(sorted, facts)
  const needed = new Set(
    parentsOfFreePaths.size === 0 ? [] : sorted.free.flatMap(one => (parentsOfFreePaths.has(one) ? [] : upwards(one.path))),
  )
  return { ...sorted, free: sorted.free.filter(one => !parentsOfFreePaths.has(one) || needed.has(one.path)) }
}

/** Where a database or one of its companions stays as it is on the disk, so do the others. */
function keepDatabasesWhole(sorted: Sorted, { realEntry, isInUse }: WriteBackFacts): void {
  const staying = [...sorted.inConflict, ...sorted.shadowed, ...sorted.leftAlone, ...sorted.withoutFolder]
  const databases = new Set(
    staying.filter(({ path, real, copy }) => !isMadeByReading(path, real?.size || copy?.size)).map(({ path }) => groupOf(path)),
  )
  const mustStay = ({ path, onlyAttributes }: Difference): boolean => {
    const database = groupOf(path)
    const mayBeHeld = !onlyAttributes && (databases.has(database) || database !== path) && isFile(realEntry(database))
    return mayBeHeld && (databases.has(database) || isInUse(database))
  }
  const held = new Set(sorted.free.filter(mustStay))
  sorted.free = sorted.free.filter(difference => !held.has(difference))
  for (const difference of held)
    if (!isMadeByReading(difference.path, difference.real?.size || difference.copy?.size))
      (difference.copy ? sorted.inConflict : sorted.leftAlone).push(difference)
}
