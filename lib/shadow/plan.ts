// Plans the write-back at the end of a run in shadow mode. It looks at nothing but its arguments.
//
// Half of an operation is worse than none: the half that kept a file's contents may be one that never reaches the disk.
// So once any change stays in the copy, the run's changes to older files are held back too.
import type { Reason } from '../policy/decide.js'
import type { Place } from '../policy/resolve.js'
import { databaseOf, isMadeByReading } from '../policy/sqlite-files.js'
import { isFile, isFolder, type Entry } from '../system/disk.js'
import { upwards } from '../system/paths.js'
import { sortDifferences, type Difference, type Sorted, type WriteBackFacts } from './sort.js'
import { wasWrittenBack } from './touches.js'

export interface Plan extends Sorted {
  heldBack: Difference[]
  /** Why they are held back. */
  reason:
    'the copy was full' | 'a rename was left half done' | 'other changes were shadowed' | 'other changes could not be kept' | undefined
}

/** A run is meant to rewrite what is free for one of these reasons. */
const MEANT_TO_CHANGE: Reason[] = ['user', 'disposable', 'tool', 'temp', 'own', 'output', 'remembered', 'snapshot']

export function planWriteBack(differences: Difference[], facts: WriteBackFacts): Plan {
  const { touches } = facts
  const sorted = sortDifferences(differences, facts)
  const shadowed = sorted.shadowed.filter(difference => isWorthListing(difference, facts))
  const withoutFolder = sorted.withoutFolder.filter(({ copy }) => !isFolder(copy))
  let reason: Plan['reason']
  if (touches.wasFull) reason = 'the copy was full'
  else if (touches.openMoves > 0) reason = 'a rename was left half done'
  else if (shadowed.length > 0 || facts.shadowedPaths.size > 0) reason = 'other changes were shadowed'
  else if (withoutFolder.length > 0) reason = 'other changes could not be kept'

  const mustStay = ({ path, entry }: Place): boolean =>
    entry !== undefined &&
    !wasWrittenBack(touches, path) &&
    !(reason === 'other changes were shadowed' && isMeantToChange(path, entry, facts))
  const heldBack = new Set(reason ? sorted.free.filter(difference => realEntriesOf(difference, facts).some(mustStay)) : [])
  // Where a file stays that a folder was to replace, nothing can go into that folder.
  const staying = new Set([...heldBack].filter(({ copy }) => !isFolder(copy)).map(({ path }) => path))
  const goesAhead = (difference: Difference): boolean =>
    !heldBack.has(difference) && !upwards(difference.path).some(path => staying.has(path))
  const inConflict = touches.wasFull ? [] : sorted.inConflict.filter(goesAhead)
  return { ...sorted, free: sorted.free.filter(goesAhead), inConflict, shadowed, withoutFolder, heldBack: [...heldBack], reason }
}

/** The real entries that a difference would change. A companion changes its database. */
function realEntriesOf({ path, real, copy, tree }: Difference, { realEntry }: WriteBackFacts): Place[] {
  const database = databaseOf(path)
  if (database !== undefined && isFile(realEntry(database))) return [{ path: database, entry: realEntry(database) }]
  return copy ? [{ path, entry: real }] : tree
}

function isMeantToChange(path: string, real: Entry, { verdictOn, isUntrackedOutput }: WriteBackFacts): boolean {
  const { reason } = verdictOn(path, real)
  return MEANT_TO_CHANGE.includes(reason) || (reason !== 'older-file' && isUntrackedOutput(path))
}

/** A new folder that holds something is listed by what it holds, and a file that was only touched is not listed. */
function isWorthListing({ path, real, copy, onlyAttributes }: Difference, { isEmptyInCopy }: WriteBackFacts): boolean {
  if (onlyAttributes) return real?.mode !== copy?.mode
  return isFolder(copy) ? isEmptyInCopy(path) : !isMadeByReading(path, real?.size || copy?.size)
}
