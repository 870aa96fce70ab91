// Reads the runs that the stores hold, for `writefence undo`.
import { now, pause } from '../system/builtins.js'
import { isPrivateFolder, list, lstat } from '../system/disk.js'
import { basename, join } from '../system/paths.js'
import { readBefore } from './before.js'
import { endStoredRun, isAsKept, withDatabases, type ChangedFile } from './changes.js'
import type { RunInfo } from './format.js'
import { runsOfWorkspace, type StoredFile, type StoredRun } from './store.js'

/** How long to wait for the helper that is ending a killed run. */
const PATIENCE_MS = 5000

/** A path that a run has changed. */
export interface UndoableFile extends ChangedFile {
  stored: StoredRun
  /** The stamps that the run left it with. There are several if several of a runner's workers changed it. */
  left: string[]
}

/** A run, or all the roots that one test runner started. */
export interface UndoableRun {
  ids: string[]
  workspace: string | undefined
  time: number
  label: string | undefined
  files: UndoableFile[]
}

export const storedRunsIn = (stores: string[]): StoredRun[] =>
  stores.filter(store => isPrivateFolder(lstat(store))).flatMap(store => list(store).flatMap(name => runsOfWorkspace(join(store, name))))

/** The runs that have changed something, the latest first. `onProblem` hears of each part of the store that can't be read. */
export function readRuns(storedRuns: StoredRun[], onProblem: (text: string, stored: StoredRun) => void): UndoableRun[] {
  const runs = new Map<string, UndoableRun>()
  for (const stored of storedRuns) {
    const report = (text: string): void => onProblem(text, stored)
    const info = stored.info(report)
    const files = changedFilesOf(stored, info, report)
    const key = info?.runner === undefined ? stored.folder : join(stored.workspaceFolder, info.runner)
    const run = runs.get(key) ?? { ids: [], workspace: info?.workspace, time: 0, label: info?.label, files: [] }
    const time = files.reduce((latest, { kept }) => Math.max(latest, kept?.time ?? 0, kept?.touched ?? 0), run.time)
    if (files.length > 0)
      runs.set(key, { ...run, ids: [...run.ids, basename(stored.folder)], time, files: earliestOf([...run.files, ...files]) })
  }
  return [...runs.values()].sort((one, other) => other.time - one.time)
}

function changedFilesOf(stored: StoredRun, info: RunInfo | undefined, onProblem: (text: string) => void): UndoableFile[] {
  const isBeingEnded = (): boolean => info !== undefined && !stored.ending() && lstat(join(info.runFolder, 'ended')) !== undefined
  for (const start = now(); isBeingEnded() && now() - start < PATIENCE_MS;) pause(20)
  const ending = stored.ending(onProblem)
  // The run was killed, or is still going.
  if (info && !ending?.isFinal) {
    readBefore(stored, onProblem)
    endStoredRun(stored, { time: lstat(join(info.runFolder, 'ended'))?.ctimeMs ?? 0, isFinal: false, isRepeated: true })
  }
  const stamps = new Map(stored.ending()?.left)
  const files = stored.keptFiles(onProblem)
  const isChanged = (kept: StoredFile): boolean => stamps.has(kept.path) || !isAsKept(stored, kept, kept.path)
  return withDatabases(files, isChanged).map(file => ({ ...file, stored, left: [stamps.get(file.path) ?? ''] }))
}

/** One entry for each path, with its earliest version. */
function earliestOf(files: UndoableFile[]): UndoableFile[] {
  const byPath = new Map<string, UndoableFile>()
  for (const file of files.toSorted((one, other) => (one.kept?.time ?? 0) - (other.kept?.time ?? 0))) {
    const first = byPath.get(file.path)
    byPath.set(file.path, first ? { ...first, left: [...first.left, ...file.left] } : file)
  }
  return [...byPath.values()].sort((one, other) => (one.path < other.path ? -1 : 1))
}
