// The record of how the files were before a run's first unseen program. Like the rest of the store's format, it can only be added to.
import { isFolder } from '../system/disk.js'
import type { Entry } from '../system/internals/calls.js'
import type { FileState } from './format.js'
import { readJson, type StoredRun } from './store.js'

/** A file as it was. The last field is a link's target, the name of a file's copy, or the id of the blob in which git has it. */
export type FileRow = [
  path: string,
  mode: number,
  ino: number,
  size: number,
  atimeMs: number,
  mtimeMs: number,
  ctimeMs: number,
  uid: number,
  gid: number,
  source: string,
]

/** A file in a run's folder. A test runner's workers share that folder, and each has its own such file. */
export interface Before {
  time: number
  gitTop: string | undefined
  searchPath: string | undefined
  /** The entries that git could not give back. */
  rows: FileRow[]
  /** Why some of those have no copy. */
  problems: Array<[path: string, problem: string]>
  /** The shared file with the rows of those that it can, and the checksums of the rows in it that no longer held. */
  blobList?: string
  outdated: number[]
}

export const beforeFileOf = (stored: StoredRun, root: string): string => stored.fileCalled(`${root}.before`)

/** This file is there for as long as an unseen program of the root may be running. */
export const markOf = (stored: StoredRun, root: string): string => stored.fileCalled(`${root}.unseen`)

export const rootsWithMark = (stored: StoredRun): string[] =>
  stored.filesOfUnseenPrograms().flatMap(name => /^(.*)\.unseen$/.exec(name)?.[1] ?? [])

export function rowOf(path: string, { mode, ino, size, atimeMs, mtimeMs, ctimeMs, uid, gid }: Entry, source: string): FileRow {
  return [path, mode, ino, size, Math.round(atimeMs), mtimeMs, ctimeMs, uid, gid, source]
}

export const sourceOf = (row: FileRow): string => row[9]

export function stateOfRow([, mode, ino, size, atimeMs, mtimeMs, ctimeMs, uid, gid]: FileRow): FileState {
  return { mode, ino, nlink: 1, size, atimeMs, mtimeMs, ctimeMs, uid, gid }
}

/** Whether the entry is still what the row describes. */
export function isRowOf([, mode, ino, size, , , ctimeMs]: FileRow, entry: FileState | undefined): boolean {
  return entry?.mode === mode && (isFolder(entry) || (entry.ino === ino && entry.size === size && entry.ctimeMs === ctimeMs))
}

/** A number of 52 bits for one version of one file. A run can compare tens of thousands of these in a few milliseconds. */
export function checksumOf(path: string, { mode, ino, size, ctimeMs }: FileState): number {
  const numbers = [mode, ino, size, ctimeMs / 1000, (ctimeMs % 1000) * 1e6]
  let high = 0
  let low = 0
  for (let at = 0; at < path.length + numbers.length; at++) {
    const value = at < path.length ? path.charCodeAt(at) : (numbers[at - path.length] as number)
    high = Math.imul(high ^ (high >>> 15) ^ value, 0x9e3779b1)
    low = Math.imul(low ^ (low >>> 13) ^ value, 0x85ebca6b)
  }
  return (high >>> 12) * 2 ** 32 + (low >>> 0)
}

const hasRows = ({ rows }: { rows?: unknown }): boolean =>
  Array.isArray(rows) && rows.every(row => Array.isArray(row) && typeof row[0] === 'string' && typeof row[9] === 'string')

export const readRows = (file: string): FileRow[] | undefined => readJson<{ rows: FileRow[] }>(file, hasRows)?.rows

export const readBefore = (stored: StoredRun, root: string, onProblem?: (text: string) => void): Before | undefined =>
  readJson<Before>(beforeFileOf(stored, root), value => hasRows(value) && [value.outdated, value.problems].every(Array.isArray), onProblem)
