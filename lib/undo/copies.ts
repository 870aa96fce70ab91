// Copies a file into the store, within the bounds.
import { PRIVATE_FILE } from '../journal/run-files.js'
import { errorCode, fs, now, quietly } from '../system/builtins.js'
import { encodePath } from '../system/bytes.js'
import { READ_ITSELF } from '../system/contents.js'
import { isFile, isFolder, isLink, readlink, removeTree, withOpen } from '../system/disk.js'
import { calls } from '../system/internals/calls.js'
import { join } from '../system/paths.js'
import { stateOf, type FileState, type KeptFile } from './format.js'
import { uniqueName, type StoredRun } from './store.js'

/** A copy never leaves less than this free, or half of a smaller disk, since the tests need the room more. */
const RESERVE = 512 * 1024 * 1024
/** Each kept file counts as at least this, which bounds their number too. */
const SMALLEST = 16 * 1024
const { statfsSync } = fs

export const roomFor = (entry: FileState): number => Math.max(SMALLEST, isFile(entry) ? entry.size : 0)

/** Why a file can't be kept in `folder`, if it can't. `room` is what is left of the run's limit. */
export function obstacleTo(entry: FileState, room: number, folder: string): string | undefined {
  if (!isFile(entry) && !isLink(entry) && !isFolder(entry)) return PROBLEMS.type
  // Without its folder, a file that was kept might not come back.
  if (!isFolder(entry) && roomFor(entry) > room) return PROBLEMS.limit
  const disk = quietly(() => statfsSync(encodePath(folder)))
  const isTight = disk && disk.blocks > 0 && disk.bavail * disk.bsize - roomFor(entry) < Math.min(RESERVE, (disk.blocks * disk.bsize) / 2)
  return isTight ? PROBLEMS.room : undefined
}

export const PROBLEMS = {
  type: 'a named pipe or a device has no contents to keep',
  limit: 'the copies would pass their limit, which WRITEFENCE_UNDO_SIZE raises',
  room: 'the disk that holds the copies is nearly full',
  place: 'no temp folder outside the workspace can hold the copies',
  history: "a repository's history is not copied before an unseen program",
  unseen: 'no layer saw the change coming',
} as const

export const problemOf = (error: unknown): string => `no copy could be made (${errorCode(error)})`

/** Copies a file to a new name in `folder`, and throws if it can't. */
export function copyInto(folder: string, source: string): Required<Pick<KeptFile, 'copy' | 'copyTime' | 'size'>> {
  const copy = uniqueName('copy')
  const file = join(folder, copy)
  try {
    calls.copyFile(source, file)
    calls.chmod(file, PRIVATE_FILE)
    return { copy, ...describeCopy(file) }
  } catch (error) {
    removeTree(file)
    throw error
  }
}

export function describeCopy(file: string): Required<Pick<KeptFile, 'copyTime' | 'size'>> {
  const { mtimeMs, size } = withOpen(file, READ_ITSELF, calls.fstat)
  return { copyTime: mtimeMs, size }
}

/** Keeps one entry in a run's folder, which has to be open. `readable` is where the entry can be read. Gives the problem, if there is one. */
export function keepEntry(stored: StoredRun, path: string, entry: FileState, room: number, readable = path): string | undefined {
  const problem = obstacleTo(entry, room, stored.folder)
  if (problem !== undefined) return problem
  const time = now()
  try {
    const contents = isFile(entry) ? copyInto(stored.folder, readable) : { target: isLink(entry) ? readlink(readable) : undefined }
    stored.add({ path, time, ...stateOf(entry), ...contents })
    return undefined
  } catch (error) {
    return problemOf(error)
  }
}
