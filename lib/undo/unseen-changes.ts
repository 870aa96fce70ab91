// Compares the disk with what was noted before the first unseen program, and adds each file that has changed to the run's kept files.
import { PRIVATE_FILE } from '../journal/run-files.js'
import { CREATE_FLAGS } from '../policy/attempt.js'
import { groupOf } from '../policy/sqlite-files.js'
import { constants, quietly } from '../system/builtins.js'
import { isFile, isLink, lstat, removeTree, withOpen } from '../system/disk.js'
import { calls } from '../system/internals/calls.js'
import { join } from '../system/paths.js'
import { checksumOf, isRowOf, readBefore, readRows, sourceOf, stateOfRow, type FileRow } from './before.js'
import { readBlobs } from './blobs.js'
import { describeCopy, problemOf } from './copies.js'
import { gainedCompanions } from './databases.js'
import { stateOf, type KeptFile, type RunInfo } from './format.js'
import { AHEAD_FOLDER, StoredRun, uniqueName } from './store.js'

const LATER_VERSIONS = 'versions from the middle of the run with the same id'

/** The files that git has are all in the run's inventory, so they need no second look if that is unchanged. */
export function keepUnseenChanges(
  stored: StoredRun,
  root: string,
  isInventoryUnchanged: boolean,
  onProblem?: (text: string) => void,
): void {
  const before = readBefore(stored, root, onProblem)
  if (!before) return
  const shared = join(stored.workspaceFolder, AHEAD_FOLDER)
  const [outdated, problems] = [new Set(before.outdated), new Map(before.problems)]
  const needsKeeping = (row: FileRow): boolean => !isRowOf(row, lstat(row[0])) && isBetterThanKept(row, before.time, stored)
  const describe = (row: FileRow): KeptFile => ({
    path: row[0],
    time: before.time,
    ...stateOfRow(row),
    isFoundLater: true,
    touched: stored.keptFile(row[0])?.touched,
  })
  const add = (kept: KeptFile, write: (file: string) => void): void => {
    const copy = uniqueName('copy')
    try {
      write(stored.fileCalled(copy))
      const { size, copyTime } = describeCopy(stored.fileCalled(copy))
      stored.add({ ...kept, ...(size === kept.size ? { copy, copyTime } : { problem: 'its copy is damaged' }) })
    } catch (error) {
      removeTree(stored.fileCalled(copy))
      quietly(() => stored.add({ ...kept, problem: problemOf(error) }))
    }
  }

  // A database goes back with its companions, also with those that have not changed.
  const changed = new Set(before.rows.filter(needsKeeping))
  const gained = gainedCompanions(before.rows.map(([path]) => path))
  const groups = new Set([...[...changed].map(([path]) => path), ...gained].map(groupOf))
  const isPartOfChanged = ([path]: FileRow): boolean => groups.has(groupOf(path)) && !stored.has(path)
  // The run may have changed a file through another of its names before the row was noted. That name's copy is then the older one.
  const linked = changed.size === 0 ? [] : stored.keptFiles().filter(one => one.nlink > 1 && one.time <= before.time)
  const twins = new Map(linked.flatMap(one => (stored.copyOf(one) === undefined ? [] : [[one.ino, one] as const])))
  for (const row of before.rows.filter(one => changed.has(one) || isPartOfChanged(one))) {
    const [kept, source, problem] = [describe(row), sourceOf(row), problems.get(row[0])]
    setAsideLaterVersion(stored, kept.path)
    const twin = isFile(kept) ? twins.get(kept.ino) : undefined
    if (twin) add({ ...kept, ...stateOf(twin), touched: twin.touched }, file => calls.link(stored.copyOf(twin) ?? '', file))
    else if (problem !== undefined || !isFile(kept))
      quietly(() => stored.add({ ...kept, problem, target: isLink(kept) ? source : undefined }))
    else add(kept, file => calls.link(join(shared, source), file))
  }

  if (isInventoryUnchanged || before.blobList === undefined) return
  const tracked = (readRows(join(shared, before.blobList)) ?? []).filter(
    row => !outdated.has(checksumOf(row[0], stateOfRow(row))) && needsKeeping(row),
  )
  const items = tracked.map(row => ({ kept: describe(row), blob: sourceOf(row), size: stateOfRow(row).size }))
  readBlobs(items, before.gitTop ?? '', before.searchPath, ({ kept }, bytes) => {
    setAsideLaterVersion(stored, kept.path)
    if (!bytes) return quietly(() => stored.add({ ...kept, problem: 'git no longer has it' }))
    add(kept, file => withOpen(file, CREATE_FLAGS | constants.O_EXCL, fd => calls.write(fd, bytes), PRIVATE_FILE))
  })
}

/** A layer may have failed to keep the file, or have kept a later version, which an unseen program or the user had changed. */
function isBetterThanKept(row: FileRow, time: number, stored: StoredRun): boolean {
  const seen = stored.keptFile(row[0])
  return !seen || (isRowOf(row, seen) ? seen.problem !== undefined && !seen.isFoundLater : seen.time > time)
}

/** Moves what a layer has kept of the path to a run of its own, so that neither version is lost. */
function setAsideLaterVersion(stored: StoredRun, path: string): void {
  const seen = stored.keptFile(path)
  if (!seen) return
  quietly(() => {
    if (seen.copy === undefined) return
    const later = new StoredRun(`${stored.folder}-later`)
    later.open({ ...(stored.info() as RunInfo), label: LATER_VERSIONS })
    calls.link(stored.fileCalled(seen.copy), later.fileCalled(seen.copy))
    later.add(seen)
  })
  stored.remove(seen)
}
