// Ends a run's part in the store. Its root does that, or for a run that was killed whoever next looks at it.
import { now, quietly } from '../system/builtins.js'
import { lstat, pathsInside, removeTree } from '../system/disk.js'
import { beforeFileOf, markOf, rootsWithMark } from './before.js'
import { changedFiles, type ChangedFile, type Knowledge } from './changes.js'
import type { RunEnding } from './format.js'
import { writeJson, type StoredRun } from './store.js'
import { keepUnseenChanges } from './unseen-changes.js'

/** A root is `paused` between two test files, and `outlived` if a process of its run is left. */
export type RootProgress = 'paused' | 'outlived' | 'over'

/** Keeps what the unseen programs of one root have changed. */
export function endUnseenPrograms(stored: StoredRun, root: string, progress: RootProgress, isInventoryUnchanged: boolean): void {
  keepUnseenChanges(stored, root, isInventoryUnchanged)
  if (progress !== 'outlived') removeTree(markOf(stored, root))
  if (progress === 'over') removeTree(beforeFileOf(stored, root))
}

/** The same for the roots that could not do that, since they were killed, were outlived or are still going. */
export function catchUpOnUnseenPrograms(stored: StoredRun, onProblem?: (text: string) => void): void {
  for (const root of rootsWithMark(stored)) keepUnseenChanges(stored, root, false, onProblem)
}

/** Notes how the run has left each file that it changed, and gives those. With `isFinal` the rest is removed. */
export function endStoredRun(stored: StoredRun, knowledge: Knowledge, isFinal: boolean): ChangedFile[] {
  const [time, files] = [now(), stored.keptFiles()]
  const changed = changedFiles(stored, files, knowledge)
  if (isFinal) {
    const paths = new Set(changed.map(({ path }) => path))
    for (const kept of files) if (!paths.has(kept.path)) stored.remove(kept)
    for (const name of stored.filesOfUnseenPrograms()) removeTree(stored.fileCalled(name))
  }
  const ended = knowledge.since === undefined ? stored.ending()?.ended : Math.min(time, knowledge.until)
  const ending: RunEnding = {
    ended,
    time: time + 1,
    bytes: bytesIn(stored.folder),
    isFinal,
    stamps: changed.map(({ path, stamp }) => [path, stamp]),
  }
  if (isFinal && changed.length === 0) removeTree(stored.folder)
  else quietly(() => writeJson(stored.fileCalled('ended.json'), ending, true))
  return changed
}

export const bytesIn = (folder: string): number => pathsInside(folder).reduce((sum, path) => sum + (lstat(path)?.size ?? 0), 0)
