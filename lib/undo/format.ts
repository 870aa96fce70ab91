// What the undo store holds. This is stored data: a later release has to read it, so fields may be added and never changed.
// docs/undo.md shows the layout.
import { stampOf } from '../ownership/age.js'
import { isFile, isLink } from '../system/disk.js'
import type { Entry } from '../system/internals/calls.js'
import { absolute } from '../system/paths.js'

export const STORE_VERSION = 1

export type FileState = Pick<Entry, 'mode' | 'ino' | 'nlink' | 'uid' | 'gid' | 'size' | 'atimeMs' | 'mtimeMs' | 'ctimeMs'>

/** A file, a link or a folder, as it was before a run changed it. */
export interface KeptFile extends FileState {
  path: string
  /** When it was in this state. */
  time: number
  /** For a file, the name of its copy, and the copy's own time of modification, by which a damaged one is told. */
  copy?: string
  copyTime?: number
  /** For a link, what it points at. */
  target?: string
  /** Why its contents could not be kept. */
  problem?: string
  /** No layer saw its first change, which was found by comparing. `touched` is when a layer saw a further one. */
  isFoundLater?: true
  touched?: number | undefined
}

/** Written when a run first keeps something. */
export interface RunInfo {
  workspace: string
  started: number
  /** The run's root or its test runner, and its private folder. The run may still be going while one of them is there. */
  pid: number
  runFolder: string
  /** How many bytes it was allowed to keep. */
  limit?: number
  /** These files are put back only if the run is asked for by its id. The text says what they are. */
  label?: string
}

/** Written when a run has ended. */
export interface RunEnding {
  /** When this was written, and when the run ended if a root has seen that. */
  time: number
  ended?: number | undefined
  bytes: number
  /** No process of the run was left. */
  isFinal: boolean
  /** Each path that the run has changed, with the stamp that it left it with. The stamp is empty if that is not known. */
  stamps: Array<[path: string, stamp: string]>
}

export function stateOf({ mode, ino, nlink, uid, gid, size, atimeMs, mtimeMs, ctimeMs }: FileState): FileState {
  return { mode, ino, nlink, uid, gid, size, atimeMs, mtimeMs, ctimeMs }
}

/** A text that is different once anyone has changed the entry. A folder's entries don't count, nor what passes through a pipe or a device. */
export function stampOfEntry(entry: FileState | undefined): string {
  return !entry ? 'none' : `${entry.mode} ${entry.ino}${isFile(entry) || isLink(entry) ? ` ${stampOf(entry)}` : ''}`
}

export function isKeptFile(value: Partial<KeptFile>): boolean {
  const { path, copy = '', target = '', problem = '', time } = value
  const hasTypes =
    [path, copy, target, problem].every(text => typeof text === 'string') &&
    Object.values(stateOf(value as FileState))
      .concat(time ?? NaN)
      .every(Number.isFinite)
  return hasTypes && path === absolute(path ?? '') && !/[\\/]/.test(copy)
}

export const isRunInfo = ({ workspace, started, pid, runFolder }: Partial<RunInfo>): boolean =>
  typeof workspace === 'string' && typeof runFolder === 'string' && [started, pid].every(Number.isFinite)

export const isRunEnding = ({ time, bytes, stamps }: Partial<RunEnding>): boolean =>
  [time, bytes].every(Number.isFinite) && Array.isArray(stamps) && stamps.every(Array.isArray)
