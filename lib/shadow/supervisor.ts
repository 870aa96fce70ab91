// In shadow mode the supervisor has more jobs: to refuse a write that would go around the copies, to note what write-back
// will need to know, and to help with the calls that an overlay would refuse.
import { strictestAction } from '../engine/actions.js'
import { Judge } from '../engine/judge.js'
import type { RunVerdict } from '../engine/run-verdict.js'
import { appendEvent, readEvents } from '../journal/events.js'
import type { KernelAttempt } from '../layers/linux/decode.js'
import type { Libc } from '../layers/linux/libc.js'
import { EXDEV } from '../layers/linux/listener.js'
import type { CopiesOf, PrivateCopies } from '../layers/linux/supervisor.js'
import { isOlderThan } from '../ownership/age.js'
import { WRITE_FLAGS } from '../policy/attempt.js'
import { isProtected } from '../policy/decide.js'
import { resolve, type Place } from '../policy/resolve.js'
import { isShadowed, type ShadowMounts } from '../protocol/run.js'
import type { Run } from '../protocol/token.js'
import { fs, quietly } from '../system/builtins.js'
import { encodePath } from '../system/bytes.js'
import { isFile } from '../system/disk.js'
import { dirname } from '../system/paths.js'
import { Emulator } from './emulate.js'
import { isFull, RealDisk } from './real-disk.js'
import { touchesIn, type Touches } from './touches.js'

export const superviseCopies: CopiesOf = (libc, run) => run.header.shadow && new ShadowSupervisor(libc, run, run.header.shadow)

class ShadowSupervisor implements PrivateCopies {
  private readonly touches: Touches
  private readonly disk: RealDisk
  private readonly judge: Judge
  private readonly emulator: Emulator
  /** The call that is waiting, with where its path leads. */
  private waiting: { attempt: KernelAttempt; target: Place } | undefined

  constructor(
    libc: Libc,
    private readonly run: Run,
    private readonly shadow: ShadowMounts,
  ) {
    this.judge = new Judge(run.header, run.rules())
    this.touches = touchesIn(readEvents(run.header, 'ledger'))
    this.disk = new RealDisk(shadow)
    this.emulator = new Emulator(
      libc,
      shadow,
      path => this.prepare(path),
      event => appendEvent(run.header, event),
    )
  }

  /** Makes the verdicts refuse a call that the rules let through, if it would reach a real file that must not change. */
  correct(attempt: KernelAttempt, verdicts: RunVerdict[]): RunVerdict[] {
    const action = strictestAction(verdicts)
    if (action === 'shadowed' && this.missesCopy(attempt)) return verdicts.map(verdict => ({ ...verdict, cannotBeShadowed: true }))
    const path = action === 'logged' ? this.uncoveredLink(attempt) : undefined
    return path === undefined ? verdicts : [this.judge.verdictOn({ kind: 'unjudged', path, reason: 'uncovered-link', detail: undefined })]
  }

  beforeCall(attempt: KernelAttempt): number | undefined {
    const { effect, from, flags = 0, follow, caller } = attempt
    if (effect === 'connect' || (effect === 'open' && (flags & WRITE_FLAGS) === 0)) return undefined
    this.hasBeenFull()
    const target = this.targetOf(attempt)
    const source = from === undefined ? undefined : resolve(from, effect === 'link' && follow === true, caller)
    if (effect === 'link' && source && this.isLinkedByCopying(source)) return EXDEV
    for (const place of source ? [source, target] : [target]) this.prepare(place.path)
    return effect === 'rename' && source ? this.emulator.rename(source, target) : undefined
  }

  hasBeenFull(): boolean {
    if (this.touches.wasFull || !isFull(this.shadow)) return this.touches.wasFull
    appendEvent(this.run.header, { type: 'copy-full' })
    return (this.touches.wasFull = true)
  }

  private targetOf(attempt: KernelAttempt): Place {
    const { effect, path, follow, caller } = attempt
    if (this.waiting?.attempt !== attempt)
      this.waiting = { attempt, target: resolve(path, effect === 'open' || (effect === 'change' && follow === true), caller) }
    return this.waiting.target
  }

  /** Notes the real entry, and the folders above it, before the run changes the copy. */
  private noteFirstTouch(path: string): void {
    const { firstInodes } = this.touches
    if (firstInodes.has(path) || !isShadowed(this.shadow, path)) return
    this.noteFirstTouch(dirname(path))
    const ino = firstInodes.get(dirname(path)) === 0 ? 0 : (this.disk.entry(path)?.ino ?? 0)
    firstInodes.set(path, ino)
    appendEvent(this.run.header, { type: 'first-touched', path, ino })
  }

  private prepare(path: string): void {
    this.noteFirstTouch(path)
    this.emulator.copyUnmapped(path)
  }

  /**
   * To link a real file, an overlay first copies it, and git then finds that its inode has changed.
   * After EXDEV git copies by itself, as in strict mode.
   */
  private isLinkedByCopying({ path, entry }: Place): boolean {
    if (!this.isOld(entry) || !isShadowed(this.shadow, path)) return false
    const { outcome, reason } = this.judge.verdictOnPath(path, entry)
    return outcome === 'protected' && reason !== 'user'
  }

  private isOld(entry: Place['entry']): boolean {
    return entry !== undefined && isOlderThan(entry, this.run.header.start)
  }

  /** Judged by its paths, this write lands in a copy. This finds the cases in which it would reach a real file all the same. */
  private missesCopy(attempt: KernelAttempt): boolean {
    const { path, from, caller, reachable } = attempt
    const missesAt = (given: string, { path: real, entry }: Place, asReached = given): boolean => {
      // A descriptor from before the run, or another process's entry in /proc, leads to the real folder.
      if (isShadowed(this.shadow, real)) return deviceAt(asReached) !== deviceAt(/^\/(?:proc|dev)\//.test(given) ? real : given)
      // One side of a rename may be real. An old file that was moved from there into a copy would be lost.
      return this.isOld(entry) || isProtected(this.judge.verdictOnPath(real)) || this.judge.policy.subtrees.mayDenyBelow(real)
    }
    return (
      missesAt(path, this.targetOf(attempt), reachable.path) ||
      (from !== undefined && missesAt(from, resolve(from, false, caller), reachable.from))
    )
  }

  /** An overlay hides the inodes of the files under it, so a hard link outside it may be another name of one. Returns its path. */
  private uncoveredLink(attempt: KernelAttempt): string | undefined {
    const { effect, flags = 0 } = attempt
    if (effect !== 'change' && !(effect === 'open' && flags & WRITE_FLAGS)) return undefined
    const { path: real, entry } = this.targetOf(attempt)
    const mayBeOtherName = isFile(entry) && entry.nlink > 1 && this.isOld(entry) && !isShadowed(this.shadow, real)
    return mayBeOtherName && this.judge.verdictOnPath(real).reason !== 'tool' ? real : undefined
  }
}

/** The file system that the kernel itself reaches by this path, or by its folder if it is not there yet. */
function deviceAt(path: string): number | undefined {
  const [itself, folder] = [path, dirname(path)].map(name => quietly(() => fs.statSync(encodePath(name)).dev))
  return itself ?? folder
}
