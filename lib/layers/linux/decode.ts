// Turns a waiting system call into an attempt, by reading the caller's memory and its entries in /proc.
import { attributesOf, CREATE_FLAGS, type Attributes, type PathAttempt, type SignalAttempt } from '../../policy/attempt.js'
import { decodePath } from '../../system/bytes.js'
import { lstat, O_PATH, readlink, readText } from '../../system/disk.js'
import { basename, join } from '../../system/paths.js'
import { folderBehind } from '../../system/processes.js'
import type { Libc, Memory } from './libc.js'
import type { Notification } from './listener.js'
import { ARCH, AUDIT_ARCH, numberOf, OTHER_SYSCALLS, SYSCALLS, X32_BIT, type PathArgument, type Syscall } from './syscalls.js'

const [AT_FDCWD, AT_SYMLINK_NOFOLLOW, AT_REMOVEDIR, AT_SYMLINK_FOLLOW, AT_EMPTY_PATH] = [-100, 0x100, 0x200, 0x400, 0x1000]
const [RENAME_NOREPLACE, RENAME_EXCHANGE] = [1, 2]
const RESOLVE_IN_ROOT = 0x10
const AF_UNIX = 1
const PATH_MAX = 4096
const USUAL_PATH = 256
const MAX_ARGUMENTS = 64
const [EXECVE, EXECVEAT] = [OTHER_SYSCALLS.execve, OTHER_SYSCALLS.execveat].map(numbers => numberOf(numbers))

/** The call can't be understood. The message completes "the kernel layer could not see what this program wrote: ". */
export class Unreadable extends Error {}

export interface KernelAttempt extends PathAttempt {
  caller: number
  /** The paths as they were passed. */
  passed: { path: string; from?: string }
  /** The paths in a form by which the supervisor reaches the same entries as the caller. */
  reachable: { path: string; from?: string }
  /** The call goes through a descriptor that is already open. */
  byDescriptor: boolean
  /** The path is relative to an open folder, as in a program that walks a tree. */
  inOpenFolder: boolean
}

interface DecodedPath {
  path: string
  passed: string
  reachable: string
  byDescriptor: boolean
}

export class Decoder {
  private readonly table = new Map(Object.values(SYSCALLS).map(syscall => [numberOf(syscall.numbers), syscall]))
  private readonly scratch: Memory
  /** Two `struct iovec` for `process_vm_readv`: the first points to `scratch`, and the second into the caller's memory. */
  private readonly vectors: Memory

  constructor(
    private readonly libc: Libc,
    private readonly call: Notification,
  ) {
    this.scratch = libc.allocate(PATH_MAX)
    this.vectors = libc.allocate(32)
    this.vectors.bytes.writeBigUInt64LE(BigInt(this.scratch.address))
  }

  /** Returns undefined for a call that writes to no path, or that the kernel is going to refuse. */
  decode(): KernelAttempt | SignalAttempt | undefined {
    const { call } = this
    if (call.number < 0) return undefined
    if (call.architecture !== AUDIT_ARCH[ARCH] || call.number >= X32_BIT)
      throw new Unreadable('it uses a foreign ABI, such as 32-bit system calls')
    const syscall = this.table.get(call.number)
    if (!syscall) throw new Unreadable('it opened a file by its handle')
    if (syscall.effect === 'signal') return this.signal(syscall.path)

    const atFlags = syscall.atFlags === undefined ? 0 : call.integer(syscall.atFlags)
    const how = syscall.how === undefined ? undefined : this.read(call.pointer(syscall.how), 24)
    if (how && how.length < 24) return undefined
    const flags = how ? how.readInt32LE(0) : syscall.openFlags === undefined ? CREATE_FLAGS : call.integer(syscall.openFlags)
    if (flags & O_PATH) return undefined
    const inRoot = how !== undefined && (how.readInt32LE(16) & RESOLVE_IN_ROOT) !== 0
    const target = syscall.socket
      ? this.socketPath(Number(syscall.path))
      : this.pathArgument(syscall.path, syscall.from === undefined ? atFlags : 0, inRoot)
    const source = syscall.from === undefined ? undefined : this.pathArgument(syscall.from, atFlags, false)
    if (!target || (syscall.from !== undefined && !source)) return undefined

    const renameFlags = syscall.renameFlags === undefined ? 0 : call.integer(syscall.renameFlags)
    if (renameFlags & RENAME_NOREPLACE && lstat(target.path)) return undefined
    return {
      op: syscall.op === 'unlink' && atFlags & AT_REMOVEDIR ? 'rmdir' : syscall.op,
      effect: renameFlags & RENAME_EXCHANGE ? 'swap' : syscall.effect,
      path: target.path,
      from: source?.path,
      flags,
      sets: this.attributes(syscall),
      follow: (source ?? target).byDescriptor || follows(syscall, atFlags),
      caller: call.thread,
      passed: { path: target.passed, from: source?.passed },
      reachable: { path: target.reachable, from: source?.reachable },
      byDescriptor: target.byDescriptor,
      inOpenFolder: Array.isArray(syscall.path) && call.integer(syscall.path[0]) !== AT_FDCWD,
    }
  }

  get isStartingProgram(): boolean {
    const { number, architecture } = this.call
    return architecture === AUDIT_ARCH[ARCH] && (number === EXECVE || number === EXECVEAT)
  }

  /** The file that an `exec` starts, and then its first arguments. Undefined unless `isWanted` picks the file's name. */
  command(isWanted: (name: string) => boolean): string[] | undefined {
    const isAt = this.call.number === EXECVEAT
    const file = this.pathArgument(isAt ? [0, 1] : 0, 0, false)
    if (!file || !isWanted(basename(file.passed))) return undefined
    const list = this.read(this.call.pointer(isAt ? 2 : 1), 8 * MAX_ARGUMENTS)
    const pointers = Array.from({ length: list.length >> 3 }, (_, index) => Number(list.readBigUInt64LE(8 * index)))
    return [
      file.path,
      ...pointers.slice(1, pointers.includes(0) ? pointers.indexOf(0) : undefined).map(pointer => this.readPath(pointer) ?? ''),
    ]
  }

  /** The mode or the owner comes straight after the path. */
  private attributes({ op, effect, path }: Syscall): Attributes | undefined {
    if (effect !== 'change') return undefined
    const next = 1 + (typeof path === 'number' ? path : 'fd' in path ? path.fd : path[1])
    return attributesOf(op, this.call.integer(next), this.call.integer(next + 1))
  }

  private pathArgument(target: PathArgument, atFlags: number, inRoot: boolean): DecodedPath | undefined {
    const { call } = this
    if (typeof target === 'object' && 'fd' in target) return this.descriptor(call.integer(target.fd))
    const folder = typeof target === 'number' ? AT_FDCWD : call.integer(target[0])
    const pointer = call.pointer(typeof target === 'number' ? target : target[1])
    // `futimens` is `utimensat` with no path.
    if (pointer === 0) return folder === AT_FDCWD ? undefined : this.descriptor(folder)
    const passed = this.readPath(pointer)
    if (passed === '' && atFlags & AT_EMPTY_PATH) return this.descriptor(folder)
    return passed ? this.inFolder(folder, passed, inRoot) : undefined
  }

  private descriptor(fd: number): DecodedPath {
    const path = this.procLink(fd)
    return { path, passed: path, reachable: path, byDescriptor: true }
  }

  private procLink(fd: number): string {
    return `/proc/${this.call.thread}/${fd === AT_FDCWD ? 'cwd' : `fd/${fd}`}`
  }

  private inFolder(fd: number, passed: string, inRoot: boolean): DecodedPath | undefined {
    if (passed.startsWith('/') && !inRoot) return { path: passed, passed, reachable: this.withCallersProc(passed), byDescriptor: false }
    const folder = folderBehind(this.procLink(fd))
    if (folder === undefined) return undefined
    return { path: join(folder, passed), passed, reachable: `${this.procLink(fd)}/${passed}`, byDescriptor: false }
  }

  private withCallersProc(path: string): string {
    return path
      .replace(/^\/(?:proc\/(?:thread-)?self(?=\/)|dev(?=\/fd\/))/, `/proc/${this.call.thread}`)
      .replace(/^\/dev\/stdin$/, this.procLink(0))
  }

  private signal(target: PathArgument): SignalAttempt | undefined {
    const { call } = this
    const pidBehind = (fd: number): string | undefined =>
      /^Pid:\s*(\d+)/m.exec(readText(`/proc/${call.thread}/fdinfo/${fd}`) ?? '')?.[1] ??
      /^\/proc\/(\d+)$/.exec(readlink(this.procLink(fd)) ?? '')?.[1]
    const pid = typeof target === 'object' && 'fd' in target ? pidBehind(call.integer(target.fd)) : call.integer(Number(target))
    return pid === undefined ? undefined : { op: 'kill', effect: 'signal', pid: Number(pid), caller: call.thread }
  }

  private socketPath(position: number): DecodedPath | undefined {
    const address = this.read(this.call.pointer(position), Math.min(Math.max(this.call.integer(position + 1), 0), USUAL_PATH))
    // An address that begins with NUL is abstract, and makes no file.
    if (address.length < 3 || address.readUInt16LE(0) !== AF_UNIX || address[2] === 0) return undefined
    const end = address.indexOf(0, 2)
    return this.inFolder(AT_FDCWD, decodePath(address.subarray(2, end < 0 ? undefined : end)), false)
  }

  private readPath(pointer: number): string | undefined {
    const { bytes } = this.scratch
    for (let size = USUAL_PATH; ; size = PATH_MAX) {
      const count = this.copy(pointer, size)
      const end = bytes.indexOf(0)
      if (end >= 0 && end < count) return decodePath(bytes.subarray(0, end))
      if (count < size || size === PATH_MAX) return undefined
    }
  }

  read(pointer: number, size: number): Buffer {
    return Buffer.from(this.scratch.bytes.subarray(0, this.copy(pointer, size)))
  }

  /** Copies the caller's memory into `scratch`. Returns the number of bytes, which is less than `size` where that memory ends. */
  private copy(pointer: number, size: number): number {
    const { bytes, address } = this.vectors
    bytes.writeUInt32LE(size, 8)
    bytes.writeBigUInt64LE(BigInt(pointer), 16)
    bytes.writeUInt32LE(size, 24)
    const count = this.libc.call.readMemory(this.call.thread, address, 1, address + 16, 1, 0)
    if (count >= 0) return count
    const error = this.libc.error()
    if (error === 'EFAULT' || error === 'ESRCH') return 0
    throw new Unreadable(`its memory can't be read (${error}), as when it has made itself non-dumpable`)
  }
}

function follows({ effect, noFollow }: Syscall, atFlags: number): boolean {
  return effect === 'link' ? (atFlags & AT_SYMLINK_FOLLOW) !== 0 : !noFollow && (atFlags & AT_SYMLINK_NOFOLLOW) === 0
}
