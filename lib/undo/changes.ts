// Compares a run's kept files with the disk, and tells which changes are known to be the run's own.
import { groupOf } from '../policy/sqlite-files.js'
import { quietly } from '../system/builtins.js'
import { hasSameContents } from '../system/contents.js'
import { isFile, isFolder, isLink, lstat, readlink } from '../system/disk.js'
import { gainedCompanions } from './databases.js'
import { stampOfEntry, type KeptFile } from './format.js'
import type { StoredFile, StoredRun } from './store.js'

/** A change that comes this soon after a layer has announced one is taken for the run's. It matters only if the run's end is unknown. */
const CHANGE_DELAY_MS = 250
/** A program may hold a file open and write to it later. But past this, as in a watch mode, the change is more likely the user's. */
const LONGEST_OPEN_MS = 60_000

/** A path that is not as it was. */
export interface ChangedFile {
  path: string
  /** Undefined for a companion that its database has gained, which would corrupt the older database. */
  kept: StoredFile | undefined
  /** The stamp that the run left it with. It is empty if that is not known. */
  stamp: string
  /** The run's latest ending did not know of this change. */
  isNew: boolean
}

/** What the caller knows of the run. */
export interface Knowledge {
  /** A change between these times may be the run's. `since` is left out by a caller that did not see the run going. */
  since?: number
  until: number
  /** Whether an unseen program can have made the path's latest change. */
  isSuspected?: (path: string) => boolean
  /** Gives a path by which the real entry can be read, for a caller whose own view is shadow mode's copy. */
  readablePathOf?: (path: string) => string
}

/** Whether the entry at `readable` has the kept file's type, mode and contents. */
export function hasKeptContents(stored: StoredRun, kept: KeptFile, readable: string): boolean {
  const [entry, copy] = [lstat(readable), stored.copyOf(kept)]
  if (entry?.mode !== kept.mode) return false
  if (isFolder(entry) || stampOfEntry(entry) === stampOfEntry(kept)) return true
  if (isLink(entry)) return readlink(readable) === kept.target
  return copy !== undefined && quietly(() => hasSameContents(readable, copy)) === true
}

/** Like `hasKeptContents`, but a file's time of modification counts too. Setting a time rounds it. */
export function isAsKept(stored: StoredRun, kept: KeptFile, readable: string): boolean {
  const entry = lstat(readable)
  return (!isFile(entry) || Math.abs(entry.mtimeMs - kept.mtimeMs) < 1) && hasKeptContents(stored, kept, readable)
}

/** The kept files that have changed, each with the rest of its database if it is part of one. An earlier ending's findings stand. */
export function changedFiles(stored: StoredRun, files: StoredFile[], knowledge: Knowledge): ChangedFile[] {
  const { since, until, isSuspected = () => false, readablePathOf = (path: string): string => path } = knowledge
  const earlier = stored.ending()
  const stamps = new Map(earlier?.stamps)
  const lastTouches = new Map<string, number>()
  for (const { path, touched } of files) lastTouches.set(groupOf(path), Math.max(touched, lastTouches.get(groupOf(path)) ?? 0))

  const describe = (path: string, kept?: StoredFile): ChangedFile => {
    const [entry, touched] = [lstat(readablePathOf(path)), lastTouches.get(groupOf(path)) ?? 0]
    const isNew =
      touched > (earlier?.time ?? -1) ||
      (kept?.isFoundLater === true && !stamps.has(path)) ||
      (since !== undefined && (!entry || entry.ctimeMs >= since))
    const latest = Math.max(touched + CHANGE_DELAY_MS, Math.min(until, touched + LONGEST_OPEN_MS))
    const isRunsWork = !entry || entry.ctimeMs <= latest || (entry.ctimeMs <= until && isSuspected(path))
    return { path, kept, isNew, stamp: isNew && isRunsWork ? stampOfEntry(entry) : (stamps.get(path) ?? '') }
  }
  const gained = gainedCompanions(
    files.map(({ path }) => path),
    readablePathOf,
  )
  const all = [...files.map(kept => describe(kept.path, kept)), ...gained.map(path => describe(path))]
  const isChanged = ({ path, kept, isNew }: ChangedFile): boolean =>
    isNew ? !kept || !isAsKept(stored, kept, readablePathOf(path)) : stamps.has(path)
  const groups = new Set(all.filter(isChanged).map(({ path }) => groupOf(path)))
  return all.filter(({ path }) => groups.has(groupOf(path)))
}
