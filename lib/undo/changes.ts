// Compares a run's kept files with the disk, and ends the run's part in the store.
import { groupOf, withCompanions } from '../policy/sqlite-files.js'
import { now, quietly } from '../system/builtins.js'
import { hasSameContents } from '../system/contents.js'
import { isFile, isFolder, isLink, list, lstat, readlink, removeTree } from '../system/disk.js'
import { join } from '../system/paths.js'
import { BEFORE_FILE } from './before.js'
import { holdsChanges } from './databases.js'
import { stampOfEntry, type KeptFile } from './format.js'
import { writeJson, type StoredFile, type StoredRun } from './store.js'
import { keepUnseenChanges } from './unseen-changes.js'

/** A change that comes this soon after a layer has announced one is taken for the run's. It matters only if the run's end is unknown. */
const CHANGE_DELAY_MS = 250

/** A path that is not as it was. `kept` is undefined for a companion that its database has gained, which would corrupt the older database. */
export interface ChangedFile {
  path: string
  kept: StoredFile | undefined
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

/** The kept files that `isChanged` picks, each with the rest of its database if it is part of one. */
export function withDatabases(
  files: StoredFile[],
  isChanged: (kept: StoredFile) => boolean,
  reach = (path: string): string => path,
): ChangedFile[] {
  const paths = new Set(files.map(({ path }) => path))
  const gained = files.flatMap(({ path }) => withCompanions(path).filter(name => !paths.has(name) && holdsChanges(reach(name))))
  const changed = new Set([...files.filter(isChanged).map(({ path }) => path), ...gained].map(groupOf))
  return [
    ...files.filter(({ path }) => changed.has(groupOf(path))).map(kept => ({ path: kept.path, kept })),
    ...gained.map(path => ({ path, kept: undefined })),
  ]
}

export interface EndOptions {
  /** When the run ended, by the file system's clock. A later change may be anyone's. It is 0 if that is not known. */
  time: number
  /** No process of the run is left, so what has not changed by now will not. */
  isFinal: boolean
  /** Some time has passed since an earlier ending, whose findings therefore stand unless a layer has seen a further change. */
  isRepeated?: boolean
  /** Gives a path by which the real entry can be read. */
  reach?: (path: string) => string
  /** The caller has found all the files of the run's inventory as they were. */
  isInventoryUnchanged?: boolean
}

/** Notes how the run has left each file that it changed, and gives those. It may be called more than once. */
export function endStoredRun(stored: StoredRun, options: EndOptions): ChangedFile[] {
  const { time, isFinal, isRepeated, reach = (path: string): string => path, isInventoryUnchanged = false } = options
  const earlier = isRepeated ? stored.ending() : undefined
  const stamps = new Map(earlier?.left)
  if (!earlier) keepUnseenChanges(stored, isInventoryUnchanged)
  const files = stored.keptFiles()
  const isSettled = (kept: StoredFile | undefined): boolean => earlier !== undefined && (kept?.touched ?? 0) <= earlier.time
  const isChanged = (kept: StoredFile): boolean => (isSettled(kept) && stamps.has(kept.path)) || !isAsKept(stored, kept, reach(kept.path))
  const changed = withDatabases(files, isChanged, reach)
  const lastTouches = new Map<string, number>()
  for (const { path, touched } of files) lastTouches.set(groupOf(path), Math.max(touched, lastTouches.get(groupOf(path)) ?? 0))
  const stampLeft = ({ path, kept }: ChangedFile): string => {
    if (isSettled(kept) && stamps.has(path)) return stamps.get(path) ?? ''
    const entry = lstat(reach(path))
    const isRunsWork = !entry || entry.ctimeMs <= Math.max(time, (lastTouches.get(groupOf(path)) ?? 0) + CHANGE_DELAY_MS)
    return isRunsWork ? stampOfEntry(entry) : ''
  }
  const left = changed.map(file => [file.path, stampLeft(file)])
  if (isFinal) {
    const paths = new Set(changed.map(({ path }) => path))
    for (const kept of files) if (!paths.has(kept.path)) stored.remove(kept)
    removeTree(stored.fileCalled(BEFORE_FILE))
  }
  if (isFinal && changed.length === 0) removeTree(stored.folder)
  else quietly(() => writeJson(stored.fileCalled('ended.json'), { time: now(), bytes: bytesIn(stored.folder), isFinal, left }, true))
  return changed
}

export const bytesIn = (folder: string): number => list(folder).reduce((sum, name) => sum + (lstat(join(folder, name))?.size ?? 0), 0)
