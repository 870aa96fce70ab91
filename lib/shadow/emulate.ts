// Carries out the calls that an overlay would refuse, though the real file system would not.
import { toC, type Libc } from '../layers/linux/libc.js'
import type { Place } from '../policy/resolve.js'
import type { CopyEvent } from '../protocol/events.js'
import { isShadowed, mountOf, type ShadowMounts } from '../protocol/run.js'
import { constants, errorCode, fs, pid, quietly } from '../system/builtins.js'
import { encodePath } from '../system/bytes.js'
import { fstat, isFolder, isLink, isSocket, list, listOrThrow, lstat, removeTree } from '../system/disk.js'
import { calls } from '../system/internals/calls.js'
import { dirname, isWithin, join, upwards } from '../system/paths.js'
import { mounts } from '../system/processes.js'
import { Copier } from './copy.js'
import { copyOver, RealDisk } from './real-disk.js'

const [EIO, EBUSY, EXDEV, ENOTEMPTY] = [5, 16, 18, 39]
const MS_REMOUNT = 32
/** A group that is not mapped into the user namespace shows as this one. */
const UNMAPPED_GROUP = 65534

export class Emulator {
  private readonly disk: RealDisk
  private readonly copier: Copier
  /** The current rename has failed, and could not be undone. */
  private isHalfDone = false

  /** `beforeChange` is called with each path that this class is about to change, and `tell` with what write-back has to know. */
  constructor(
    private readonly libc: Libc,
    private readonly shadow: ShadowMounts,
    private readonly beforeChange: (path: string) => void = () => {},
    private readonly tell: (event: CopyEvent) => void = () => {},
  ) {
    this.disk = new RealDisk(shadow)
    this.copier = new Copier(libc)
  }

  /**
   * Without root only the user's first group is mapped, and an overlay can't copy an entry that has another.
   * So each such entry on the way to `path` is copied here, and the overlay is made to look again.
   */
  copyUnmapped(path: string): void {
    const uid = process.geteuid?.()
    const top = uid === 0 ? undefined : copyOver(this.shadow, path)?.path
    if (top === undefined) return
    // Setting the mode that an entry already has makes the overlay copy it.
    const copyUp = (part: string): void => calls.chmod(part, (lstat(part)?.mode ?? 0) & 0o7777)
    const belowTop = upwards(path).filter(above => above.length > top.length)
    for (const part of belowTop.reverse()) {
      const [entry, upper] = [lstat(part), this.disk.upperPath(part)]
      if (entry?.gid !== UNMAPPED_GROUP || entry.uid !== uid || lstat(upper)) continue
      if (!isLink(entry)) quietly(() => copyUp(part))
      if (lstat(upper)) continue
      quietly(() => {
        copyUp(dirname(part))
        this.copier.copy(part, upper)
        this.libc.call.mount(null, toC(top), null, MS_REMOUNT, null)
      })
    }
  }

  /** Returns the call's errno or 0, or undefined if the kernel is to carry out the call. */
  rename(source: Place, target: Place): number | undefined {
    const [sourceMount, targetMount] = [source, target].map(place => mountOf(this.shadow, dirname(place.path)))
    // An overlay can't move a folder that exists on the real disk. The mounts also split what was one file system into several.
    const isSplit = sourceMount !== targetMount && this.realDevice(source.path) === this.realDevice(target.path)
    if (!source.entry || !(isSplit || (sourceMount === targetMount && isFolder(source.entry) && isShadowed(this.shadow, source.path))))
      return undefined
    // Moving the source piece by piece would empty what is mounted inside it, which is real.
    if (isFolder(source.entry) && mounts().some(({ path }) => isWithin(path, source.path))) return EBUSY
    if (isSplit && isFolder(target.entry) !== isFolder(source.entry) && target.entry) return undefined
    this.tell({ type: 'move-started' })
    this.isHalfDone = false
    try {
      return this.move(source.path, target.path)
    } catch (error) {
      // The room that a failed copy took is free again by now, so nothing else would notice.
      if (errorCode(error) === 'ENOSPC' && isShadowed(this.shadow, target.path)) this.tell({ type: 'copy-full' })
      return -((error as NodeJS.ErrnoException).errno ?? -EIO)
    } finally {
      if (!this.isHalfDone) this.tell({ type: 'move-ended' })
    }
  }

  /** A folder is moved entry by entry, so that a file which is open in it stays the same file. */
  private move(from: string, to: string): number {
    const entry = lstat(from)
    for (const path of [from, to]) this.beforeChange(path)
    try {
      fs.renameSync(encodePath(from), encodePath(to))
      return 0
    } catch (error) {
      if (errorCode(error) !== 'EXDEV') throw error
    }
    if (!isFolder(entry)) return this.moveByCopy(from, to)
    if (list(to).length > 0) return ENOTEMPTY
    const [names, wasThere] = [listOrThrow(from), lstat(to) !== undefined]
    if (!wasThere) this.copier.copy(from, to)
    const moved: string[] = []
    try {
      for (const name of names) {
        const errno = this.move(join(from, name), join(to, name))
        if (errno !== 0) return errno
        moved.push(name)
      }
      this.copier.copyAttributes(from, to)
      calls.rmdir(from)
      return 0
    } finally {
      if (lstat(from)) this.moveBack(moved, from, to, wasThere)
    }
  }

  /** Undoes a folder's move that has failed halfway. */
  private moveBack(names: string[], from: string, to: string, keepsTarget: boolean): void {
    for (const name of names) quietly(() => this.move(join(to, name), join(from, name)))
    this.isHalfDone ||= list(to).length > 0
    if (!keepsTarget) quietly(() => calls.rmdir(to))
  }

  private moveByCopy(from: string, to: string): number {
    // A process that has the file open would go on writing to the original, and a socket has no contents to copy.
    if (isSocket(lstat(from)) || this.copier.isOpenForWriting(from)) return EXDEV
    // What the move replaces can't be brought back, so a source that can't be removed has to fail it first.
    calls.access(dirname(from), constants.W_OK)
    const [draft, replaces] = [join(dirname(to), `.writefence-${pid}-draft`), lstat(to) !== undefined]
    try {
      this.copier.copy(from, draft)
      fs.renameSync(encodePath(draft), encodePath(to))
    } finally {
      removeTree(draft)
    }
    try {
      calls.unlink(from)
      return 0
    } finally {
      if (lstat(from)) removeTree(to)
      this.isHalfDone ||= replaces && !lstat(to)
    }
  }

  private realDevice(path: string): number | undefined {
    const copy = copyOver(this.shadow, dirname(path))
    return (copy ? fstat(copy.realFd) : lstat(dirname(path)))?.dev
  }
}
