// Copies files a piece at a time, with their modes, times, holes and extended attributes.
import { toC, type Libc } from '../layers/linux/libc.js'
import { constants, fs, quietly } from '../system/builtins.js'
import { decodePath, encodePath } from '../system/bytes.js'
import { pieceBuffers, READ_ITSELF } from '../system/contents.js'
import { isFile, isFolder, isLink, lstat, withOpen } from '../system/disk.js'
import { calls, type Entry } from '../system/internals/calls.js'

const [AT_FDCWD, RENAME_EXCHANGE] = [-100, 2]
const SEEK_DATA = 3
const SEEK_HOLE = 4
const [F_SETSIG, F_SETLEASE, F_RDLCK, SIGURG] = [10, 1024, 0, 23]
/** The kernel's limit, both for a list of attributes and for one value. */
const LARGEST_ATTRIBUTE = 64 * 1024
const CREATE = constants.O_WRONLY | constants.O_CREAT | constants.O_EXCL

function copyRange(from: number, to: number, start: number, end: number): void {
  const [piece] = pieceBuffers()
  for (let at = start, count; at < end && (count = calls.read(from, piece.subarray(0, Math.min(piece.length, end - at)), at)) > 0;)
    at += fs.writeSync(to, piece, 0, count, at)
}

/** Adds to the file `to` what `from` has beyond its first `start` bytes. */
export function appendRest(from: string, to: string, start: number): void {
  const flags = constants.O_WRONLY | constants.O_APPEND | constants.O_NOFOLLOW
  withOpen(from, READ_ITSELF, source => withOpen(to, flags, target => copyRange(source, target, start, calls.fstat(source).size)))
}

export class Copier {
  private readonly attribute = Buffer.alloc(LARGEST_ATTRIBUTE)

  constructor(private readonly libc: Libc) {}

  /** Copies one entry. A folder's copy is empty, and its owner may write to it. Returns the names of what could not be kept. */
  copy(from: string, to: string): string[] {
    const entry = fs.lstatSync(encodePath(from))
    if (isFolder(entry)) calls.mkdir(to, (entry.mode & 0o7777) | 0o700)
    else if (isLink(entry)) fs.symlinkSync(fs.readlinkSync(encodePath(from), 'buffer'), encodePath(to))
    else if (isFile(entry)) withOpen(from, READ_ITSELF, source => withOpen(to, CREATE, target => this.copyContents(source, target), 0o600))
    else if (this.libc.call.mkfifo(toC(to), 0o600) !== 0) throw Object.assign(new Error('mkfifo failed'), { code: this.libc.error() })
    return isFolder(entry) ? [] : this.copyAttributes(from, to, entry)
  }

  copyAttributes(from: string, to: string, { mode, uid, gid, atimeMs, mtimeMs }: Entry = fs.lstatSync(encodePath(from))): string[] {
    const [target, wanted] = [encodePath(to), this.extendedAttributes(from)]
    const had = lstat(to)
    if (had?.uid !== uid || had.gid !== gid) quietly(() => fs.lchownSync(target, uid, gid))
    for (const name of this.extendedAttributes(to).keys()) if (!wanted.has(name)) this.libc.call.removeAttribute(toC(to), toC(name))
    const dropped = [...wanted].filter(([name, value]) => this.libc.call.setAttribute(toC(to), toC(name), value, value.length, 0) !== 0)
    if (!isLink(had)) quietly(() => calls.chmod(to, mode & 0o7777))
    fs.lutimesSync(target, atimeMs / 1000, mtimeMs / 1000)
    const made = lstat(to)
    return [
      ...dropped.map(([name]) => `attribute ${name}`),
      ...(made?.mode === mode ? [] : ['mode']),
      ...(made?.uid === uid ? [] : ['owner']),
    ]
  }

  /** A folder's times change with its entries, so they don't count. */
  attributesDiffer(one: string, other: string): boolean {
    const describe = (path: string): string => {
      const entry = lstat(path)
      const extended = [...this.extendedAttributes(path)].map(([name, value]) => `${name}=${value.toString('hex')}`).sort()
      return [entry?.mode, entry?.uid, isFolder(entry) || Math.round(entry?.mtimeMs ?? 0), ...extended].join()
    }
    return describe(one) !== describe(other)
  }

  /** Swaps two entries, in one step where the file system and the C library can. */
  exchange(one: string, other: string): void {
    if (quietly(() => this.libc.call.renameWithFlags(AT_FDCWD, toC(one), AT_FDCWD, toC(other), RENAME_EXCHANGE)) === 0) return
    const spare = `${one}-old`
    calls.rename(other, spare)
    try {
      calls.rename(one, other)
    } finally {
      calls.rename(spare, lstat(other) ? one : other)
    }
  }

  /** The kernel refuses a read lease on a file that any process has open for writing. */
  isOpenForWriting(path: string): boolean {
    const isLeaseRefused = (fd: number): boolean => {
      // If another process opens the file while we hold the lease, we get a signal. SIGURG is chosen because it is ignored.
      this.libc.call.fcntl(fd, F_SETSIG, SIGURG)
      return this.libc.call.fcntl(fd, F_SETLEASE, F_RDLCK) !== 0 && this.libc.error() === 'EAGAIN'
    }
    return isFile(lstat(path)) && quietly(() => withOpen(path, READ_ITSELF, isLeaseRefused)) === true
  }

  private copyContents(source: number, target: number): void {
    const { seek } = this.libc.call
    const { size } = calls.fstat(source)
    let end = 0
    for (let start; end < size && (start = seek(source, end, SEEK_DATA)) >= 0;)
      copyRange(source, target, start, (end = seek(source, start, SEEK_HOLE)))
    // The file may end in a hole.
    if (end < size) fs.ftruncateSync(target, size)
  }

  /** This leaves out the overlay's own attributes, and the SELinux label that the system gives each new file. */
  private extendedAttributes(path: string): Map<string, Buffer> {
    const { attribute, libc } = this
    const size = libc.call.listAttributes(toC(path), attribute, attribute.length)
    const names = size > 0 ? decodePath(attribute.subarray(0, size - 1)).split('\0') : []
    const valueOf = (name: string): Buffer =>
      Buffer.from(attribute.subarray(0, Math.max(0, libc.call.getAttribute(toC(path), toC(name), attribute, attribute.length))))
    return new Map(
      names.filter(name => !/^(?:(?:user|trusted)\.overlay\.|security\.selinux$)/.test(name)).map(name => [name, valueOf(name)]),
    )
  }
}
