// Sorts the differences between the copies and the disk into those that are written back and those that are not. It changes nothing.
import type { Judge } from '../engine/judge.js'
import { isUnchangedSince } from '../ownership/age.js'
import type { Verdict } from '../policy/decide.js'
import { databaseOf } from '../policy/sqlite-files.js'
import type { RunHeader } from '../protocol/run.js'
import { isFile, isFolder } from '../system/disk.js'
import { dirname, join, upwards } from '../system/paths.js'
import type { Difference } from './compare.js'
import { beginsWith, type Copier } from './copy.js'
import type { RealDisk } from './real-disk.js'
import type { Sightings } from './sightings.js'

export interface Sorted {
  /** What may be written to the disk. */
  free: Difference[]
  /** Free files whose real one was changed from outside, or is in use. The run's version goes beside it. */
  contested: Difference[]
  /** What is protected, entry by entry. */
  shadowed: Array<Difference & { verdict: Verdict }>
  /** Removals that are not carried out because something in the tree was changed from outside, and what has lost its folder. */
  leftAlone: Difference[]
  homeless: Difference[]
}

export interface Context {
  run: RunHeader
  judge: Judge
  disk: RealDisk
  sightings: Sightings
  copier: Copier
  /** The paths that the run was told it had written, and the trees that a shadowed rename or removal touched. */
  shadowedPaths: Set<string>
  shadowedTrees: Set<string>
}

export function sortDifferences(differences: Difference[], context: Context): Sorted {
  const { run, judge, disk, sightings, copier, shadowedPaths, shadowedTrees } = context
  const sorted: Sorted = { free: [], contested: [], shadowed: [], leftAlone: [], homeless: [] }
  /** Names that won't be what the run made of them, so that nothing can be put there or below. */
  const barred = new Set<string>()
  /** Protected folders that are made only if something free lies in them. */
  const onTheWay = new Set<Difference>()
  const isInUse = (path: string): boolean => disk.at(path, reachable => copier.isOpenForWriting(reachable))

  const isShadowed = (difference: Difference, isUnchanged: boolean): boolean => {
    const { path, real, copy } = difference
    const judged = judge.verdictOnPath(path, isUnchanged ? real : undefined, copy ? 'change' : 'remove')
    // The file may have been moved away since it was judged. What was protected then stays so.
    const verdict: Verdict =
      judged.outcome !== 'protected' && shadowedPaths.has(path)
        ? { ...judge.verdictOn({ kind: 'known-older', path }), outcome: 'protected' }
        : judged
    if (verdict.outcome !== 'protected') return false
    if (isFolder(copy) && !real && judge.policy.subtrees.leadsToFree(path, verdict.rule)) return !onTheWay.add(difference)
    sorted.shadowed.push({ ...difference, verdict })
    return true
  }

  const sortRemoval = (difference: Difference): void => {
    const { path, tree } = difference
    const isAsSeen = (one: Difference['tree'][number]): boolean =>
      sightings.isUnchanged(one.path, one.entry) && (isUnchangedSince(one.entry, run.start) || sightings.settled.has(one.path))
    const seen = tree.filter(isAsSeen)
    // If anything in a removed tree is protected, all of it stays, as it would in strict mode.
    const isProtected = seen.filter(one => isShadowed({ ...difference, path: one.path, real: one.entry }, true)).length > 0
    if (isProtected || upwards(path).some(folder => shadowedTrees.has(join(folder, '')))) barred.add(path)
    else if (seen.length === tree.length && !tree.some(one => isInUse(one.path))) sorted.free.push(difference)
    else sorted.leftAlone.push((barred.add(path), difference))
  }

  /** A folder that was moved or replaced from outside is not the one that the run wrote in. One that both have made will do. */
  const isInPlace = (folder: string): boolean => {
    const real = disk.entry(folder)
    return !sightings.wasThere(folder) || sightings.isUnchanged(folder, real) || sorted.free.some(one => one.path === folder && !one.copy)
  }
  const checked = new Map<string, boolean>()
  const hasPlace = (path: string): boolean => {
    if (!checked.has(path)) checked.set(path, !barred.has(path) && (dirname(path) === path || (hasPlace(dirname(path)) && isInPlace(path))))
    return checked.get(path) === true
  }

  const sortChange = (difference: Difference): void => {
    const { path, real, copy, onlyAttributes } = difference
    const replaces = sorted.free.at(-1)?.path === path
    const isUnchanged = replaces || sightings.isUnchanged(path, real) || (isFolder(copy) && !sightings.wasThere(path))
    if (isShadowed(difference, isUnchanged)) return
    const database = databaseOf(path)
    const realDatabase = database === undefined ? undefined : disk.entry(database)
    // A companion that is put beside another version of its database would corrupt it.
    const isStray =
      database !== undefined && isFile(realDatabase) && sightings.wasTouched(database) && !sightings.isUnchanged(database, realDatabase)
    if (!hasPlace(isFolder(copy) ? path : dirname(path)) || barred.has(path)) sorted.homeless.push(difference)
    else if (onlyAttributes) sorted.free.push(...(isUnchanged ? [difference] : []))
    else
      sorted[isUnchanged && !isStray && !(real && isInUse(path) && !isAppended(difference, disk)) ? 'free' : 'contested'].push(difference)
  }

  for (const difference of differences) {
    // git's index may be refreshed in strict mode. Here it could name objects that exist only in the copy.
    if (judge.verdictOnPath(difference.path, undefined, 'land').reason === 'git-index') continue
    if (difference.copy) sortChange(difference)
    else sortRemoval(difference)
  }
  const needed = new Set(onTheWay.size === 0 ? [] : sorted.free.flatMap(one => (onTheWay.has(one) ? [] : upwards(one.path))))
  return { ...sorted, free: sorted.free.filter(one => !onTheWay.has(one) || needed.has(one.path)) }
}

/** Whether the run has only added to the end of the file. */
export function isAppended({ path, real, copy }: Difference, disk: RealDisk): boolean {
  return isFile(real) && isFile(copy) && disk.at(path, reachable => beginsWith(disk.upperPath(path) ?? '', reachable))
}
