// In shadow mode the supervisor has more jobs: to refuse a write that would go around the copies, to note what write-back
// will need to know, and to help with the calls that an overlay would refuse.
import { Judge } from '../../../engine/judge.js'
import type { Review } from '../../../engine/review.js'
import { isOlderThan } from '../../../ownership/age.js'
import { WRITE_FLAGS, type Finding } from '../../../policy/attempt.js'
import { writeTo } from '../../../policy/places.js'
import { resolve, type Place } from '../../../policy/resolve.js'
import { isShadowed, type ShadowMounts } from '../../../protocol/run.js'
import type { Run } from '../../../protocol/token.js'
import { encodePath } from '../../../system/bytes.js'
import { isFile } from '../../../system/disk.js'
import { fs } from '../../../system/modules.js'
import { dirname } from '../../../system/paths.js'
import type { KernelAttempt } from '../decode.js'
import type { Libc } from '../libc.js'
import { Emulator } from './emulate.js'
import { RealDisk } from './real-disk.js'
import { Sightings } from './sightings.js'

const EXDEV = 18

export class ShadowSupervisor {
  readonly sightings: Sightings
  private readonly judge: Judge
  private readonly emulator: Emulator

  constructor(
    libc: Libc,
    private readonly run: Run,
    private readonly shadow: ShadowMounts,
  ) {
    this.judge = new Judge(run.header, run.rules())
    this.sightings = new Sightings(run.header, shadow, new RealDisk(shadow))
    this.emulator = new Emulator(libc, shadow, path => this.prepare(path))
  }

  /** A review that refuses a call which the rules let through, if it would reach a real file that must not change. */
  review(attempt: KernelAttempt, review: Review | undefined): Review | undefined {
    const finding = review?.action === 'shadowed' ? this.escape(attempt, review) : this.otherName(attempt)
    return finding && { attempt, findings: [{ run: this.run.header, finding }], sequels: [], action: 'blocked', refusal: finding }
  }

  /** For a call that is going ahead. If it is carried out here in the kernel's place, this gives its errno or 0. */
  proceed({ effect, path, from, flags = 0, follow, caller }: KernelAttempt): number | undefined {
    if (effect === 'connect' || effect === 'signal' || (effect === 'open' && (flags & WRITE_FLAGS) === 0)) return undefined
    this.sightings.hasBeenFull()
    const target = resolve(path, effect === 'open' || (effect === 'change' && follow === true), caller)
    const source = from === undefined ? undefined : resolve(from, effect === 'link' && follow === true, caller)
    if (effect === 'link' && source && this.isLinkedByCopying(source)) return EXDEV
    for (const place of source ? [source, target] : [target]) this.prepare(place.path)
    return effect === 'rename' && source ? this.emulator.rename(source, target) : undefined
  }

  private prepare(path: string): void {
    this.sightings.see(path)
    this.emulator.copyUnmapped(path)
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
