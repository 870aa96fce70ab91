// Finds out what the runs in the stores have changed, for `writefence undo`.
import { isAlive, now, pause } from '../system/builtins.js'
import { isPrivateFolder, lstat, pathsInside } from '../system/disk.js'
import { basename, join } from '../system/paths.js'
import { changedFiles, type ChangedFile } from './changes.js'
import { catchUpOnUnseenPrograms, endStoredRun } from './ending.js'
import { runsOfWorkspace, type StoredRun } from './store.js'

/** How long to wait for the helper that is ending a killed run. */
const PATIENCE_MS = 5000

export type UndoableFile = ChangedFile & { stored: StoredRun }

export interface UndoableRun {
  id: string
  time: number
  label: string | undefined
  files: UndoableFile[]
}

export const byPath = (one: { path: string }, other: { path: string }): number => (one.path < other.path ? -1 : 1)

export const storedRunsIn = (stores: string[]): StoredRun[] =>
  stores
    .filter(store => isPrivateFolder(lstat(store)))
    .flatMap(pathsInside)
    .flatMap(runsOfWorkspace)

/** The runs that have changed something, the latest first. `onProblem` hears of each part of the store that can't be read. */
export function undoableRuns(storedRuns: StoredRun[], onProblem: (text: string, stored: StoredRun) => void): UndoableRun[] {
  const runs = storedRuns.map(stored => undoableRun(stored, text => onProblem(text, stored)))
  return runs.filter(({ files }) => files.length > 0).sort((one, other) => other.time - one.time)
}

function undoableRun(stored: StoredRun, onProblem: (text: string) => void): UndoableRun {
  const info = stored.info(onProblem)
  const killedAt = (): number | undefined => info && lstat(join(info.runFolder, 'ended'))?.ctimeMs
  for (const start = now(); !stored.ending() && killedAt() && now() - start < PATIENCE_MS;) pause(20)
  const isFinal = stored.ending(onProblem)?.isFinal
  if (!isFinal) catchUpOnUnseenPrograms(stored, onProblem)
  const knowledge = { until: killedAt() ?? 0, isSuspected: () => true }
  // How a killed run left its files has to be noted before they are put back.
  if (!isFinal && info && !isAlive(info.pid)) endStoredRun(stored, knowledge, false)
  const files = changedFiles(stored, stored.keptFiles(onProblem), knowledge).map(file => ({ ...file, stored }))
  const time = files.reduce((latest, { kept }) => Math.max(latest, kept?.time ?? 0, kept?.touched ?? 0), stored.ending()?.ended ?? 0)
  return { id: basename(stored.folder), time, label: info?.label, files: files.sort(byPath) }
}
