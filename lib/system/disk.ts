// Looking at the disk. A look that fails answers "nothing there": the caller's own operation will meet the same error.
import { decodePath, encodePath } from './bytes.js'
import { calls, type Entry } from './calls.js'
import { constants } from './modules.js'

export type { Entry }

const TYPE = 0o170000
export const isFolder = (entry: Entry | undefined): entry is Entry & { folder?: true } =>
  entry !== undefined && (entry.mode & TYPE) === 0o040000
export const isFile = (entry: Entry | undefined): entry is Entry & { file?: true } =>
  entry !== undefined && (entry.mode & TYPE) === 0o100000
export const isLink = (entry: Entry | undefined): entry is Entry & { link?: true } =>
  entry !== undefined && (entry.mode & TYPE) === 0o120000
export const sameInode = (a: Entry | undefined, b: Entry | undefined): boolean => a !== undefined && a.ino === b?.ino && a.dev === b.dev

export function lstat(path: string): Entry | undefined {
  try {
    return calls.lstat(encodePath(path))
  } catch {
    return undefined
  }
}

export function fstat(fd: number): Entry | undefined {
  try {
    return calls.fstat(fd)
  } catch {
    return undefined
  }
}

export const realpath = (path: string): string | undefined => askForPath('realpath', path)
export const readlink = (path: string): string | undefined => askForPath('readlink', path)

function askForPath(call: 'realpath' | 'readlink', path: string): string | undefined {
  try {
    const answer = calls[call](encodePath(path), 'utf8') as string
    return answer.includes('\ufffd') ? decodePath(calls[call](encodePath(path), 'buffer') as Buffer) : answer
  } catch {
    return undefined
  }
}

export function list(folder: string): string[] {
  try {
    const names = calls.readdir(encodePath(folder), 'utf8') as string[]
    if (!names.some(name => name.includes('\ufffd'))) return names
    return (calls.readdir(encodePath(folder), 'buffer') as Buffer[]).map(decodePath)
  } catch {
    return []
  }
}

/** The file's bytes, stopping once there are more than `limit`. Throws if it can't be read. */
export function readBytes(path: string, limit = Infinity): Buffer {
  const fd = calls.open(encodePath(path), constants.O_RDONLY | constants.O_NONBLOCK, 0)
  try {
    const chunks: Buffer[] = []
    for (let size = 0; size <= limit;) {
      const chunk = Buffer.allocUnsafe(size === 0 ? 4000 : 65_536)
      const count = calls.read(fd, chunk, -1)
      if (count === 0) break
      chunks.push(chunk.subarray(0, count))
      size += count
    }
    return Buffer.concat(chunks)
  } finally {
    calls.close(fd)
  }
}

export function readText(path: string): string | undefined {
  try {
    return decodePath(readBytes(path))
  } catch {
    return undefined
  }
}
