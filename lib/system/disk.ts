// Looking at the disk. Most of these answer "nothing there" when they fail, since the operation that is being judged will meet the same error.
import { constants, errorCode, pid, platform, quietly } from './builtins.js'
import { decodePath } from './bytes.js'
import { calls, type Entry } from './internals/calls.js'
import { isWithin, join } from './paths.js'

export type { Entry }

type HasMode = Pick<Entry, 'mode'>

/** The bits of an entry's mode that tell its type. */
export const typeOf = (entry: HasMode | undefined): number => (entry?.mode ?? 0) & 0o170000

// The made-up fields keep TypeScript from concluding that an entry of another type must be undefined.
export const isFolder = <Value extends HasMode>(entry: Value | undefined): entry is Value & { folder?: true } => typeOf(entry) === 0o040000
export const isFile = <Value extends HasMode>(entry: Value | undefined): entry is Value & { file?: true } => typeOf(entry) === 0o100000
export const isLink = <Value extends HasMode>(entry: Value | undefined): entry is Value & { link?: true } => typeOf(entry) === 0o120000
export const isSocket = <Value extends HasMode>(entry: Value | undefined): entry is Value & { socket?: true } => typeOf(entry) === 0o140000
export const isCharacterDevice = (entry: Entry | undefined): boolean => typeOf(entry) === 0o020000
export const sameInode = (a: Entry | undefined, b: Entry | undefined): boolean => a !== undefined && a.ino === b?.ino && a.dev === b.dev

/** Mounts that this process must not look into, because their server may be waiting for it. */
export const avoidedMounts: string[] = []
const isAvoided = (path: string): boolean => avoidedMounts.some(mount => isWithin(path, mount))

export const lstat = (path: string): Entry | undefined => (isAvoided(path) ? undefined : quietly(() => withPath(path, calls.lstat)))
export const fstat = (fd: number): Entry | undefined => quietly(() => calls.fstat(fd))

/** The system would follow a link into an avoided mount, so while there is one the caller has to go name by name. */
export function realpath(path: string): string | undefined {
  return avoidedMounts.length > 0 ? undefined : askForPath(encoding => calls.realpath(path, encoding))
}

/** Like `realpath`, on Linux. It is undefined in the unusual cases too, as for a removed folder or when no descriptor is left. */
export function pathByOpening(folder: string): string | undefined {
  const path = avoidedMounts.length > 0 ? undefined : quietly(() => withOpen(folder, O_PATH, fd => readlink(`/proc/self/fd/${fd}`)))
  return path?.startsWith('/') && !path.endsWith(' (deleted)') ? path : undefined
}

export const readlink = (path: string): string | undefined =>
  askForPath(encoding => withPath(path, short => calls.readlink(short, encoding)))

/** Text is quicker to get than bytes, and only a path that is not UTF-8 needs those. */
function askForPath(ask: (encoding: 'utf8' | 'buffer') => string | Buffer): string | undefined {
  const answer = quietly(() => ask('utf8') as string)
  return answer?.includes('\ufffd') ? quietly(() => decodePath(ask('buffer') as Buffer)) : answer
}

/** The names in a folder, and which are known to be plain files. Throws if it is there but can't be listed, as when out of descriptors. */
export function listWithTypes(folder: string): [names: string[], isFile: boolean[]] {
  try {
    return withPath(folder, reachable => {
      const listing = calls.readdir(reachable, 'utf8') as [string[], boolean[]]
      if (!listing[0].some(name => name.includes('\ufffd'))) return listing
      const [names, areFiles] = calls.readdir(reachable, 'buffer')
      return [(names as Buffer[]).map(decodePath), areFiles]
    })
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes(errorCode(error))) return [[], []]
    throw error
  }
}

export const listOrThrow = (folder: string): string[] => listWithTypes(folder)[0]

export const list = (folder: string): string[] => quietly(() => listOrThrow(folder)) ?? []

export const pathsInside = (folder: string): string[] => list(folder).map(name => join(folder, name))

/** Whether the system would let this user write to the path. */
export function mayWrite(path: string): boolean {
  return quietly(() => withPath(path, reachable => (calls.access(reachable, constants.W_OK), true))) ?? false
}

/** Removes a tree as far as it can. Links are removed, and never followed. */
export function removeTree(path: string): void {
  const entry = lstat(path)
  if (!isFolder(entry)) return quietly(() => withPath(path, calls.unlink))
  // A test may have made one of its folders read-only.
  if ((entry.mode & 0o700) !== 0o700) quietly(() => withPath(path, reachable => calls.chmod(reachable, 0o700)))
  for (const inner of pathsInside(path)) removeTree(inner)
  quietly(() => withPath(path, calls.rmdir))
}

export function withOpen<Result>(path: string, flags: number, use: (fd: number) => Result, mode = 0): Result {
  const fd = calls.open(path, flags, mode)
  try {
    return use(fd)
  } finally {
    calls.close(fd)
  }
}

/** Returns whether it could. Nobody can read half of the file, since it is renamed into place. `contents` is called only if it can be made. */
export function writeWholeFile(path: string, contents: () => Buffer): boolean {
  const draft = `${path}-${pid}`
  const write = (fd: number): boolean => {
    const bytes = contents()
    return calls.write(fd, bytes) === bytes.length
  }
  const isWhole = quietly(() => withOpen(draft, constants.O_WRONLY | constants.O_CREAT | constants.O_EXCL, write, 0o644))
  if (isWhole) quietly(() => calls.rename(draft, path))
  if (isWhole === false) removeTree(draft)
  return isWhole === true
}

/** Opening a named pipe must not wait for a writer. */
const READ = constants.O_RDONLY | constants.O_NONBLOCK

/** The file's bytes, stopping once there are more than `limit` or at a chunk that `isLast`. Throws if it can't be read. */
export function readBytes(path: string, limit = Infinity, isLast?: (chunk: Buffer) => boolean): Buffer {
  return withOpen(path, READ, fd => readAll(fd, limit, isLast))
}

function readAll(fd: number, limit: number, isLast?: (chunk: Buffer) => boolean): Buffer {
  const chunks: Buffer[] = []
  for (let size = 0; size <= limit;) {
    const chunk = Buffer.allocUnsafe(size === 0 ? 4000 : 65_536)
    const count = calls.read(fd, chunk, -1)
    chunks.push(chunk.subarray(0, count))
    size += count
    if (count === 0 || isLast?.(chunk.subarray(0, count))) break
  }
  return Buffer.concat(chunks)
}

export const readText = (path: string): string | undefined => quietly(() => decodePath(readBytes(path)))

export const isOwnFile = (entry: Entry): boolean => isFile(entry) && entry.uid === (process.geteuid?.() ?? entry.uid)

export const PRIVATE_FOLDER = 0o700

/** Whether only this user can look into the folder. Anyone can take a name in a shared temp folder first. */
export function isPrivateFolder(entry: Entry | undefined): boolean {
  const uid = process.geteuid?.()
  return isFolder(entry) && (uid === undefined || (entry.uid === uid && (entry.mode & 0o077) === 0))
}

/** A file's bytes, if it is a plain file of this user's. Once a run has ended, another user could make a folder of the same name. */
export function readOwnFile(path: string, limit = Infinity): Buffer | undefined {
  return quietly(() => withOpen(path, READ, fd => (isOwnFile(calls.fstat(fd)) ? readAll(fd, limit) : undefined)))
}

/** Linux's flag for a descriptor that only points at a file. */
export const O_PATH = 0o10000000

/** In characters. Even if each takes three bytes, this many stay below PATH_MAX. */
const STRETCH = 1300

/** A file may lie deeper than the longest path that Linux accepts. Such a path is reached a stretch at a time, through descriptors. */
function withPath<Result>(path: string, use: (reachable: string) => Result): Result {
  const cut = path.length > STRETCH && platform === 'linux' ? path.lastIndexOf('/', STRETCH) : -1
  if (cut < STRETCH / 2) return use(path)
  return withOpen(path.slice(0, cut + 1), O_PATH, fd => withPath(`/proc/self/fd/${fd}${path.slice(cut)}`, use))
}
