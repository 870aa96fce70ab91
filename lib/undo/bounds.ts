// Keeps the store within its bounds of age, number and size. A run does this at its end, if it has used the store.
import { now, quietly } from '../system/builtins.js'
import { isPrivateFolder, lstat, pathsInside, removeTree } from '../system/disk.js'
import { calls } from '../system/internals/calls.js'
import { dirname, join } from '../system/paths.js'
import { USE_FILE } from './ahead.js'
import { bytesIn, catchUpOnUnseenPrograms, endStoredRun } from './ending.js'
import { AHEAD_FOLDER, mayBeGoing, readJson, runsOfWorkspace, type StoredRun } from './store.js'

export const MAX_AGE_DAYS = 7
export const MAX_RUNS = 100
/** The store as a whole may hold this many times what one run may. */
const RUNS_AT_LIMIT = 2
const MAX_AGE_MS = MAX_AGE_DAYS * 24 * 3600 * 1000

/** A run's folder, or a workspace's copies that were taken ahead. */
export interface StoreItem {
  folder: string
  workspace: string
  /** When it was last used. */
  time: number
  bytes: number
  /** How many bytes its run was allowed to keep. */
  limit?: number | undefined
  /** A run that is still going may need it. */
  isInUse: boolean
  /** It can be made again from the files themselves. */
  isCache: boolean
}

/** The items that have to go. The largest limit counts, so that one run's small one does not cost another's files. */
export function itemsToRemove(items: StoreItem[], limit: number, time: number): StoreItem[] {
  const maxBytes = RUNS_AT_LIMIT * items.reduce((largest, item) => Math.max(largest, item.limit ?? 0), limit)
  const counts = new Map<string, number>()
  let bytes = 0
  // The newest stay, and the files of runs come before the caches.
  const ranked = items.toSorted(
    (one, other) => Number(other.isInUse) - Number(one.isInUse) || Number(one.isCache) - Number(other.isCache) || other.time - one.time,
  )
  return ranked.filter(item => {
    const count = (counts.get(item.workspace) ?? 0) + Number(!item.isCache)
    const fits = item.isInUse || (bytes + item.bytes <= maxBytes && (item.isCache || count <= MAX_RUNS))
    if (!fits || time - item.time > MAX_AGE_MS) return true
    counts.set(item.workspace, count)
    bytes += item.bytes
    return false
  })
}

/** `own` is the run that has just ended. It is never removed. */
export function tidyStore(own: StoredRun, limit: number): void {
  const store = dirname(own.workspaceFolder)
  const workspaces = isPrivateFolder(lstat(store)) ? pathsInside(store) : []
  const items = workspaces.flatMap(workspace => itemsIn(workspace, own))
  for (const { folder } of itemsToRemove(items, limit, now())) if (folder !== own.folder) removeTree(folder)
  // These fail, as they should, unless the folder is empty.
  for (const folder of [...workspaces, store]) quietly(() => calls.rmdir(folder))
}

function itemsIn(workspace: string, own: StoredRun): StoreItem[] {
  const runs = runsOfWorkspace(workspace).map((stored): StoreItem => {
    const { folder } = stored
    const time = lstat(folder)?.mtimeMs ?? 0
    const info = stored.info()
    let ending = stored.ending()
    const isInUse = folder === own.folder || (!ending?.isFinal && mayBeGoing(info))
    // Nobody has ended a run that was killed, or that of a test runner's workers, and it may need copies that the next step removes.
    if (!isInUse && !ending?.isFinal) {
      catchUpOnUnseenPrograms(stored)
      endStoredRun(stored, { until: 0 }, true)
      ending = stored.ending()
    }
    return { folder, workspace, time, bytes: ending?.bytes ?? 0, limit: info?.limit, isInUse, isCache: false }
  })
  const folder = join(workspace, AHEAD_FOLDER)
  const used = readJson<{ time: number; bytes: number }>(join(folder, USE_FILE), ({ time, bytes }) => [time, bytes].every(Number.isFinite))
  const entry = lstat(folder)
  if (!entry) return runs
  const isInUse = runsOfWorkspace(workspace).some(run => run.filesOfUnseenPrograms().length > 0)
  return [...runs, { folder, workspace, time: used?.time ?? entry.mtimeMs, bytes: used?.bytes ?? bytesIn(folder), isInUse, isCache: true }]
}
