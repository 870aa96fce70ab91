// Nothing tells when an unseen program is about to change a file. So before the first one starts, the files that it could cost the
// user are noted, and those that git could not give back are copied. The runs of a workspace share these copies and git's answer.
import { appendEvent } from '../journal/events.js'
import { hasCoarseTimes } from '../ownership/age.js'
import type { RunStart } from '../protocol/run.js'
import { now } from '../system/builtins.js'
import { isFile, isFolder, isLink, list, lstat, readlink, removeTree } from '../system/disk.js'
import { calls, type Entry } from '../system/internals/calls.js'
import { basename, join } from '../system/paths.js'
import { beforeFileOf, checksumOf, markOf, rowOf, sourceOf, stateOfRow, type Before } from './before.js'
import { blobsOf } from './blobs.js'
import { copyInto, obstacleTo, problemOf, PROBLEMS, roomFor } from './copies.js'
import { stampOfEntry } from './format.js'
import type { Keeper } from './keeper.js'
import { AHEAD_FOLDER, makePrivateFolder, readJson, runsOfWorkspace, uniqueName, writeJson, type StoredRun } from './store.js'

/** Says when the shared copies were last used, and how much room they take. */
export const USE_FILE = 'used.json'
const LATEST_LIST_FILE = 'latest.json'
/** With this many more files to copy, it pays to ask git again which of them it has. */
const MAX_EXTRA_COPIES = 100
/** git removes a blob that nothing has pointed at for two weeks. */
const MAX_LIST_AGE_MS = 24 * 3600 * 1000

export interface EntriesAtRisk {
  /** What the run's inventory lists. */
  inWorkspace: Entries
  others: Entries
  isWhole: boolean
}

type Entries = Array<[path: string, entry: Entry]>

/** Names the latest list of the files that git can give back, so that a run need not read that list unless one of them changes. */
interface LatestList {
  name: string
  time: number
  checksums: number[]
  /** How many of the workspace's entries it left out. */
  otherCount: number
}

/** `findEntries` is called only if no process of the run has done this. It never throws. */
export function keepAhead(keeper: Keeper, findEntries: () => EntriesAtRisk): void {
  if ((keeper.stored && lstat(beforeFileOf(keeper.stored, keeper.run.id))) || keeper.hasFailedAhead) return
  try {
    const stored = keeper.open()
    // The mark comes first, since it keeps other runs from clearing out the shared folder.
    writeJson(markOf(stored, keeper.run.id), {})
    const shared = join(stored.workspaceFolder, AHEAD_FOLDER)
    makePrivateFolder(shared)
    const { gitTop, searchPath } = keeper.run.start
    const time = now()
    const { inWorkspace, others, isWhole } = findEntries()
    const { notInGit, inGit, ...blobs } = compareWithGit(inWorkspace, keeper.run.start, shared)
    const toCopy = [...new Map([...notInGit, ...others.filter(one => !inGit.has(checksumOf(...one)))])].filter(
      ([path, entry]) => keeper.isOlder(path, entry) && keeper.selection.covers(path),
    )
    const before: Before = { time, gitTop, searchPath, ...blobs, ...copyAll(toCopy, keeper, stored, shared) }
    if (isAlone(stored, keeper.run.id)) removeUnused(before, shared)
    writeJson(beforeFileOf(stored, keeper.run.id), before)
    appendEvent(keeper.run, { type: 'kept-ahead', isWhole })
  } catch (error) {
    appendEvent(keeper.run, { type: 'not-kept-ahead', problem: problemOf(error) })
  }
}

type Comparison = Pick<Before, 'blobList' | 'outdated'> & { notInGit: Entries; inGit: Set<number> }

function compareWithGit(entries: Entries, { gitTop, searchPath }: RunStart, shared: string): Comparison {
  const compareWith = (checksums: number[], blobList?: string): Comparison => {
    const [outdated, inGit] = [new Set(checksums), new Set<number>()]
    const notInGit = entries.filter(([path, entry]) => {
      const checksum = checksumOf(path, entry)
      return !(outdated.delete(checksum) && inGit.add(checksum))
    })
    return { blobList, outdated: [...outdated], notInGit, inGit }
  }
  if (gitTop === undefined) return compareWith([])
  const latest = readJson<LatestList>(
    join(shared, LATEST_LIST_FILE),
    ({ name, checksums }) => typeof name === 'string' && Array.isArray(checksums),
  )
  if (latest && now() - latest.time < MAX_LIST_AGE_MS && lstat(join(shared, latest.name))) {
    const comparison = compareWith(latest.checksums, latest.name)
    if (comparison.notInGit.length <= latest.otherCount + MAX_EXTRA_COPIES) return comparison
  }
  const files = new Map(entries.filter(([, entry]) => isFile(entry) && !isFresh(entry)))
  const rows = [...blobsOf(files, gitTop, searchPath)].map(([path, blob]) => rowOf(path, files.get(path) as Entry, blob))
  const [name, checksums] = [uniqueName('blobs'), rows.map(row => checksumOf(row[0], stateOfRow(row)))]
  writeJson(join(shared, name), { rows })
  writeJson(
    join(shared, LATEST_LIST_FILE),
    { name, time: now(), checksums, otherCount: entries.length - rows.length } satisfies LatestList,
    true,
  )
  return compareWith(checksums, name)
}

/** Whether no other root may need the shared copies. */
const isAlone = (stored: StoredRun, root: string): boolean =>
  runsOfWorkspace(stored.workspaceFolder).every(run => run.filesOfUnseenPrograms().every(name => name.startsWith(`${root}.`)))

/** Removes the copies of versions that no longer exist, and the older lists. */
function removeUnused({ rows, blobList }: Before, shared: string): void {
  const used = new Set([blobList, ...rows.map(sourceOf)])
  for (const name of list(shared)) if (/(?:-copy|\.fresh|\.blobs)$/.test(name) && !used.has(name)) removeTree(join(shared, name))
}

/** File times are coarse, so a file that has just changed could change again and keep the same ones. */
const isFresh = (entry: Entry): boolean => now() - entry.ctimeMs < (hasCoarseTimes(entry) ? 2000 : 20)

/** Small files come first, so that one large file can't use up the limit. */
function copyAll(entries: Entries, keeper: Keeper, stored: StoredRun, shared: string): Pick<Before, 'rows' | 'problems'> {
  const { rows, problems }: Pick<Before, 'rows' | 'problems'> = { rows: [], problems: [] }
  const copies = new Set(list(shared))
  let room = keeper.run.undo?.limit ?? 0
  for (const [path, entry] of entries.sort(([, one], [, other]) => one.size - other.size)) {
    const name = [entry.dev, entry.ino, entry.size, entry.ctimeMs, isFresh(entry) ? uniqueName('fresh') : 'copy'].join('-')
    const needsCopy = !isFolder(entry) && !isLink(entry) && !copies.has(name)
    // What a layer has kept needs no second copy. And if this process has it open, making one would end the process's locks on it.
    if (needsCopy && stored.has(path)) continue
    let problem = needsCopy ? (obstacleTo(entry, room, shared) ?? copyAs(name, path, entry, shared)) : undefined
    if (isFolder(entry) && basename(path) === '.git') problem = PROBLEMS.history
    if (problem !== undefined) problems.push([path, problem])
    else if (isFile(entry)) room -= roomFor(entry)
    rows.push(rowOf(path, entry, isFile(entry) ? name : (isLink(entry) && readlink(path)) || ''))
  }
  writeJson(join(shared, USE_FILE), { time: now(), bytes: (keeper.run.undo?.limit ?? 0) - room }, true)
  return { rows, problems }
}

function copyAs(name: string, path: string, entry: Entry, shared: string): string | undefined {
  try {
    const draft = join(shared, copyInto(shared, path).copy)
    const isWhole = stampOfEntry(lstat(path)) === stampOfEntry(entry)
    if (isWhole) calls.rename(draft, join(shared, name))
    else removeTree(draft)
    return isWhole ? undefined : 'it changed while it was being copied'
  } catch (error) {
    return problemOf(error)
  }
}
