// Nothing tells when an unseen program is about to change a file. So before the first one starts, the files that it could cost the
// user are noted, and those that git could not give back are copied. The runs of a workspace share these copies and git's answer.
import { appendEvent } from '../journal/events.js'
import { hasCoarseTimes } from '../ownership/age.js'
import { now, quietly } from '../system/builtins.js'
import { encodePath } from '../system/bytes.js'
import { isFile, isFolder, isLink, list, lstat, readlink, removeTree, sameInode } from '../system/disk.js'
import { calls, type Entry } from '../system/internals/calls.js'
import { join } from '../system/paths.js'
import { blobsOf } from './blobs.js'
import { copyInto, obstacleTo, problemOf, roomFor } from './copies.js'
import { stampOfEntry, type FileState } from './format.js'
import type { Keeper } from './keeper.js'
import { AHEAD_FOLDER, makePrivateFolder, readJson, runsOfWorkspace, uniqueName, writeJson, type StoredRun } from './store.js'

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

/** before.json, in a run's folder. The files that git can give back are in blobs.json, except for those that are `outdated`. */
export interface Before {
  time: number
  gitTop: string | undefined
  searchPath: string | undefined
  rows: FileRow[]
  outdated: string[]
  /** Why some of the rows have no copy. */
  problems: Array<[path: string, problem: string]>
}

export const BEFORE_FILE = 'before.json'
export const BLOBS_FILE = 'blobs.json'
/** Says when the shared copies were last used, and how much room they take. */
export const USE_FILE = 'used.json'
/** With more files than this to copy, it pays to ask git again which of them it has. */
const MAX_COPIED_UNASKED = 100

export function rowOf(path: string, { mode, ino, size, atimeMs, mtimeMs, ctimeMs, uid, gid }: Entry, source: string): FileRow {
  return [path, mode, ino, size, Math.round(atimeMs), mtimeMs, ctimeMs, uid, gid, source]
}

export function stateOfRow([, mode, ino, size, atimeMs, mtimeMs, ctimeMs, uid, gid]: FileRow): FileState {
  return { mode, ino, nlink: 1, size, atimeMs, mtimeMs, ctimeMs, uid, gid }
}

/** Whether the entry is still what the row describes. */
export function isRowOf([, mode, ino, size, , , ctimeMs]: FileRow, entry: FileState | undefined): boolean {
  return entry?.mode === mode && (isFolder(entry) || (entry.ino === ino && entry.size === size && entry.ctimeMs === ctimeMs))
}

const hasRows = ({ rows }: { rows?: unknown }): boolean =>
  Array.isArray(rows) && rows.every(row => Array.isArray(row) && typeof row[0] === 'string' && typeof row[9] === 'string')

export const readRows = (file: string): FileRow[] | undefined => readJson<{ rows: FileRow[] }>(file, hasRows)?.rows

export const readBefore = (stored: StoredRun, onProblem?: (text: string) => void): Before | undefined =>
  readJson<Before>(
    stored.fileCalled(BEFORE_FILE),
    value => hasRows(value) && [value.outdated, value.problems].every(Array.isArray),
    onProblem,
  )

/** `entries` are called for only if no process of the run has done this. It never throws. */
export function keepAhead(keeper: Keeper, entries: () => Array<[string, Entry]>): void {
  if ((keeper.stored && lstat(keeper.stored.fileCalled(BEFORE_FILE))) || keeper.hasFailedAhead) return
  try {
    // The run's folder comes first, since it keeps other runs from clearing out the shared one.
    const stored = keeper.open()
    const shared = join(stored.workspaceFolder, AHEAD_FOLDER)
    makePrivateFolder(shared)
    const time = now()
    const all = new Map(entries())
    const outdated = takeOutBlobs(all, keeper, stored, shared)
    const others = [...all].filter(([path, entry]) => keeper.isOlder(path, entry) && keeper.selection.covers(path))
    const { gitTop, searchPath } = keeper.run.start
    writeJson(stored.fileCalled(BEFORE_FILE), { time, gitTop, searchPath, outdated, ...copyAll(others, keeper, stored, shared) })
    appendEvent(keeper.run, { type: 'kept', bytes: 0 })
  } catch (error) {
    appendEvent(keeper.run, { type: 'not-kept-ahead', problem: problemOf(error) })
  }
}

/** Takes the files that git can give back out of `all`. Gives the paths in the run's blobs.json whose rows no longer hold. */
function takeOutBlobs(all: Map<string, Entry>, { run }: Keeper, stored: StoredRun, shared: string): string[] {
  const { gitTop, searchPath } = run.start
  if (gitTop === undefined) return []
  const [own, latest] = [stored.fileCalled(BLOBS_FILE), join(shared, BLOBS_FILE)]
  const isCurrent = (row: FileRow): boolean => isRowOf(row, all.get(row[0]))
  const versionRead = lstat(latest)
  let rows = readRows(latest)
  if (!rows || rows.filter(row => !isCurrent(row)).length > MAX_COPIED_UNASKED) {
    const files = new Map([...all].filter(([, entry]) => isFile(entry) && !isFresh(entry)))
    const found = [...blobsOf(files, gitTop, searchPath)].map(([path, blob]) => rowOf(path, files.get(path) as Entry, blob))
    writeJson(latest, { rows: found }, true)
  }
  // The link holds this version for the run, whatever other runs do. It may be another version than the one that was read.
  quietly(() => calls.link(encodePath(latest), encodePath(own)))
  if (!sameInode(versionRead, lstat(own))) rows = readRows(own)
  return (rows ?? []).flatMap(row => (isCurrent(row) && all.delete(row[0]) ? [] : row[0]))
}

/** File times are coarse, so a file that has just changed could change again and keep the same ones. */
const isFresh = (entry: Entry): boolean => now() - entry.ctimeMs < (hasCoarseTimes(entry) ? 2000 : 20)

/** Small files come first, so that one large file can't use up the limit. */
function copyAll(entries: Array<[string, Entry]>, keeper: Keeper, stored: StoredRun, shared: string): Pick<Before, 'rows' | 'problems'> {
  const { rows, problems }: Pick<Before, 'rows' | 'problems'> = { rows: [], problems: [] }
  const copies = new Set(list(shared))
  const isAlone = runsOfWorkspace(stored.workspaceFolder).every(other => other.folder === stored.folder || other.ending()?.isFinal)
  let room = keeper.run.undo?.limit ?? 0
  for (const [path, entry] of entries.sort(([, one], [, other]) => one.size - other.size)) {
    // Opening a file that the run has open would end this process's locks on it, and such a file has been kept already.
    if (!isFolder(entry) && stored.has(path)) continue
    const name = [entry.dev, entry.ino, entry.size, entry.ctimeMs, isFresh(entry) ? uniqueName('fresh') : 'copy'].join('-')
    const needsCopy = !isFolder(entry) && !isLink(entry) && !copies.has(name)
    const problem = needsCopy ? (obstacleTo(entry, room, shared) ?? copyAs(name, path, entry, shared)) : undefined
    if (problem !== undefined) problems.push([path, problem])
    else if (isFile(entry)) room -= roomFor(entry)
    rows.push(rowOf(path, entry, isFile(entry) ? name : (isLink(entry) && readlink(path)) || ''))
  }
  // The copies of versions that no longer exist go, unless another run may still need them.
  for (const row of rows) copies.delete(row[9])
  for (const name of isAlone ? copies : []) if (/-(?:copy|.*fresh)$/.test(name)) removeTree(join(shared, name))
  writeJson(join(shared, USE_FILE), { time: now(), bytes: (keeper.run.undo?.limit ?? 0) - room }, true)
  return { rows, problems }
}

function copyAs(name: string, path: string, entry: Entry, shared: string): string | undefined {
  try {
    const draft = join(shared, copyInto(shared, path).copy)
    const isWhole = stampOfEntry(lstat(path)) === stampOfEntry(entry)
    if (isWhole) calls.rename(encodePath(draft), encodePath(join(shared, name)))
    else removeTree(draft)
    return isWhole ? undefined : 'it changed while it was being copied'
  } catch (error) {
    return problemOf(error)
  }
}
