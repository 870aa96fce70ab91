// The processes of a run share a few files in its folder. Each holds one JSON value a line. A line is one
// O_APPEND write, so lines never interleave, and it is on disk when the call returns.
import { RUN_FILES, type RunFile, type RunHeader } from '../protocol/run.js'
import { constants, errorCode, pid, platform, quietly } from '../system/builtins.js'
import { fstat, lstat, O_PATH, withOpen, type Entry } from '../system/disk.js'
import { calls } from '../system/internals/calls.js'
import { join } from '../system/paths.js'
import type { LineReader } from './reader.js'

export const PRIVATE_FILE = 0o600
export const APPEND = constants.O_WRONLY | constants.O_APPEND | constants.O_NONBLOCK

export const runFilePath = (folder: string, name: RunFile): string => join(folder, `${name}.ndjson`)

/** Descriptors by path, for when the path can no longer be opened. */
const keptOpen = new Map<string, number>()

/** Opens the runs' files now, in a process that is about to give up its right to open them. */
export function keepFilesOpen(runs: RunHeader[]): void {
  for (const path of runs.flatMap(({ folder, log }) => [...RUN_FILES.map(name => runFilePath(folder, name)), log ?? []].flat()))
    if (!keptOpen.has(path)) quietly(() => keptOpen.set(path, calls.open(path, APPEND, 0)))
}

/** In the root, the entry behind its own descriptor of the file, unless the program has closed that. */
function behindRootsDescriptor({ root }: RunHeader, name: RunFile): Entry | undefined {
  const entry = root.pid === pid ? fstat(root.files[name].fd) : undefined
  return entry?.ino === root.files[name].ino ? entry : undefined
}

/** The file's path. If a test has emptied the temp folder, Linux can still reach the file through the root's descriptor. */
export function reachRunFile({ folder, root }: RunHeader, name: RunFile): string | undefined {
  if (lstat(runFilePath(folder, name))) return runFilePath(folder, name)
  if (platform !== 'linux') return undefined
  const descriptor = `/proc/${root.pid}/fd/${root.files[name].fd}`
  const entry = quietly(() => withOpen(descriptor, O_PATH, calls.fstat))
  // The inode proves that the pid is still the root's.
  return entry?.ino === root.files[name].ino && entry.nlink === 0 ? descriptor : undefined
}

/** Passes on the lines that `reader` has not had yet. Gives the file's entry, if the file could be reached. */
export function readRunFile<Line>(run: RunHeader, name: RunFile, reader: LineReader<Line>, take: (line: Line) => void): Entry | undefined {
  const own = behindRootsDescriptor(run, name)
  const entry = own ?? lstat(runFilePath(run.folder, name))
  if (entry && reader.catchUp(entry.size, take)) return entry
  const drain = (fd: number): Entry => (reader.drain(fd, take), entry ?? calls.fstat(fd))
  if (own) return drain(run.root.files[name].fd)
  const path = reachRunFile(run, name)
  return path === undefined ? undefined : withOpen(path, constants.O_RDONLY, drain)
}

/** Returns whether the line was written whole. */
export function appendToRunFile(run: RunHeader, name: RunFile, line: string): boolean {
  const isOwn = behindRootsDescriptor(run, name) !== undefined
  const failure = isOwn ? writeWhole(run.root.files[name].fd, line) : append(runFilePath(run.folder, name), APPEND, line)
  if (failure === undefined || failure === 'ENOSPC') return failure === undefined
  const path = reachRunFile(run, name)
  return path !== undefined && path !== runFilePath(run.folder, name) && append(path, APPEND, line) === undefined
}

/** Gives the reason if the line could not be written whole. */
export function append(path: string, flags: number, line: string): string | undefined {
  try {
    return withOpen(path, flags, fd => writeWhole(fd, line), PRIVATE_FILE)
  } catch (error) {
    const kept = keptOpen.get(path)
    return kept === undefined ? errorCode(error) : writeWhole(kept, line)
  }
}

function writeWhole(fd: number, line: string): string | undefined {
  try {
    const bytes = Buffer.from(line)
    return calls.write(fd, bytes) === bytes.length ? undefined : 'ENOSPC'
  } catch (error) {
    return errorCode(error)
  }
}
