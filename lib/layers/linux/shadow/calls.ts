// In shadow mode the supervisor has two more jobs: to refuse a write that would go around the copies,
// and to carry out a rename that the overlays would refuse.
import { Judge } from '../../../engine/judge.js'
import type { Review } from '../../../engine/review.js'
import { WRITE_FLAGS, type Finding } from '../../../policy/attempt.js'
import { isOlderThan } from '../../../policy/ownership.js'
import { writeTo } from '../../../policy/places.js'
import { resolve, type Place } from '../../../policy/resolve.js'
import { isShadowed, mountOf, type ShadowMounts } from '../../../protocol/run.js'
import type { Run } from '../../../protocol/token.js'
import { encodePath } from '../../../system/bytes.js'
import { fstat, isFile, isFolder, lstat, removeTree } from '../../../system/disk.js'
import { errorCode } from '../../../system/intrinsics.js'
import { fs } from '../../../system/modules.js'
import { dirname, isWithin } from '../../../system/paths.js'
import { mounts } from '../../../system/processes.js'
import type { KernelAttempt } from '../decode.js'
import { replaceWithCopy } from './copy.js'

const [EBUSY, EXDEV] = [16, 18]

export class ShadowSupervisor {
  private readonly judge: Judge

  constructor(
    private readonly run: Run,
    private readonly shadow: ShadowMounts,
  ) {
    this.judge = new Judge(run.header, run.rules())
  }

  /** A review that refuses a call which the rules let through, if it would reach a real file that must not change. */
  review(attempt: KernelAttempt, review: Review | undefined): Review | undefined {
    const finding = review?.action === 'shadowed' ? this.escape(attempt, review) : this.otherName(attempt)
    return finding && { attempt, findings: [{ run: this.run.header, finding }], sequels: [], action: 'blocked', refusal: finding }
  }

  /** Carries the call out in the kernel's place, and gives its errno or 0. Undefined leaves it to the kernel. */
  emulate({ effect, path, from = '', caller }: KernelAttempt): number | undefined {
    if (effect === 'link') return this.isLinkedByCopying(resolve(from, false, caller)) ? EXDEV : undefined
    if (effect !== 'rename') return undefined
    const [source, target] = [resolve(from, false, caller), resolve(path, false, caller)]
    const [sourceMount, targetMount] = [source, target].map(place => mountOf(this.shadow, dirname(place.path)))
    // An overlay can't move a folder that is in the real one. And it splits what was one file system into several.
    const isSplit = sourceMount !== targetMount && this.realDevice(source.path) === this.realDevice(target.path)
    if (!source.entry || !(isSplit || (sourceMount === targetMount && isFolder(source.entry) && isShadowed(this.shadow, source.path))))
      return undefined
    try {
      fs.renameSync(encodePath(source.path), encodePath(target.path))
      return 0
    } catch (error) {
      return errorCode(error) === 'EXDEV' ? this.moveByCopy(source.path, target.path) : errnoOf(error)
    }
  }

  /**
   * To link a real file, an overlay first copies it, and git then finds that its inode has changed.
   * After EXDEV git copies by itself, as in strict mode.
   */
  private isLinkedByCopying({ path, entry }: Place): boolean {
    if (!this.isOld(entry) || !isShadowed(this.shadow, path)) return false
    const { outcome, reason } = this.judge.verdictOn(path, entry)
    return outcome === 'protected' && reason !== 'user'
  }

  private isOld(entry: Place['entry']): boolean {
    return entry !== undefined && isOlderThan(entry, this.run.header.start)
  }

  private moveByCopy(from: string, to: string): number {
    // Removing the source would empty what is mounted inside it, which is real.
    if (mounts().some(({ path }) => isWithin(path, from))) return EBUSY
    try {
      replaceWithCopy(from, to)
      removeTree(from)
      return 0
    } catch (error) {
      return errnoOf(error)
    }
  }

  private realDevice(path: string): number | undefined {
    const copy = this.shadow.copied.find(one => one.path === mountOf(this.shadow, dirname(path)))
    return (copy ? fstat(copy.realFd) : lstat(dirname(path)))?.dev
  }

  /** The rules go by paths, which say that this write lands in a copy. This finds the cases where it would not. */
  private escape(attempt: KernelAttempt, { findings: [first] }: Review): Finding | undefined {
    const { path, from, caller, literal } = attempt
    for (const [named, asPassed] of [
      [path, literal.path],
      [from, literal.from],
    ]) {
      if (named === undefined || asPassed === undefined) continue
      const { path: real, entry } = resolve(
        named,
        attempt.effect === 'open' || (attempt.effect === 'change' && attempt.follow === true),
        caller,
      )
      // A descriptor from before the run, or another process's entry in /proc, leads to the real folder.
      if (
        isShadowed(this.shadow, real) &&
        deviceAt(asPassed) === deviceAt(named.startsWith('/proc/') || named.startsWith('/dev/') ? real : named)
      )
        continue
      // One side of a rename may be real. An old file that was moved from there into a copy would be lost.
      const isSafe =
        !isShadowed(this.shadow, real) &&
        this.judge.verdictOn(real).outcome !== 'protected' &&
        !this.judge.policy.subtrees.mayDenyBelow(real)
      if (!isSafe || this.isOld(entry)) return first && { ...first.finding, live: true }
    }
    return undefined
  }

  /** An overlay hides the inodes of the files under it, so there is no telling whether a hard link outside it is another name of one. */
  private otherName({ effect, path, flags = 0, follow, caller }: KernelAttempt): Finding | undefined {
    if (effect !== 'change' && !(effect === 'open' && flags & WRITE_FLAGS)) return undefined
    const { path: real, entry } = resolve(path, follow ?? true, caller)
    if (
      !isFile(entry) ||
      entry.nlink < 2 ||
      !this.isOld(entry) ||
      isShadowed(this.shadow, real) ||
      this.judge.verdictOn(real).reason === 'tool'
    )
      return undefined
    return writeTo(real, { reason: 'uncovered-link', rule: undefined }, true)
  }
}

const errnoOf = (error: unknown): number => -((error as NodeJS.ErrnoException).errno ?? -5)

/** The file system that the kernel itself reaches by this path, or by its folder if it is not there yet. */
function deviceAt(path: string): number | undefined {
  for (const candidate of [path, dirname(path)]) {
    try {
      return fs.statSync(encodePath(candidate)).dev
    } catch {
      continue
    }
  }
  return undefined
}
