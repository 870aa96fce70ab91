// Compares the private copies with the real folders. Changes to free paths are written to the disk. Those to protected paths are only listed.
import { Judge } from '../../../engine/judge.js'
import type { Action } from '../../../policy/policy.js'
import type { Rule } from '../../../policy/rules.js'
import type { Change } from '../../../protocol/record.js'
import type { ShadowMounts } from '../../../protocol/run.js'
import type { Run } from '../../../protocol/token.js'
import { ruleFields } from '../../../report/reasons.js'
import { encodePath } from '../../../system/bytes.js'
import { isFile, isFolder, isLink, list, listOrThrow, lstat, quietly, readBytes, readlink, readText } from '../../../system/disk.js'
import { calls, type Entry } from '../../../system/internals/calls.js'
import { bare, errorCode, now, parseJson, toJson } from '../../../system/intrinsics.js'
import { fs } from '../../../system/modules.js'
import { basename, dirname, join, upwards } from '../../../system/paths.js'
import { replaceWithCopy } from './copy.js'
import { behind, upperOf } from './mounts.js'

export interface ShadowedChange extends Change {
  rule: Rule
  /** Where the real file and the run's version can be read. */
  before: string | undefined
  after: string | undefined
}

export interface Settlement {
  changes: ShadowedChange[]
  warnings: string[]
  /** Some of the run's output could not be kept as it should have been. */
  failed: boolean
}

/** One path, as the run sees it, on the real disk, and among the run's changes. */
interface Spot {
  path: string
  real: string
  upper: string
}

/** For each file that was written back, the times of change of the real file and of the copy. */
type Written = Record<string, [real: number, copy: number]>

const inside = ({ path, real, upper }: Spot, name: string): Spot => ({
  path: join(path, name),
  real: join(real, name),
  upper: join(upper, name),
})

export class ShadowSettler {
  private readonly judge: Judge
  private readonly result: Settlement = { changes: [], warnings: [], failed: false }
  /** The standby settles again when the last daemon is gone, and has to know the root's own writes from a user's. */
  private readonly ledger: string
  private readonly written: Written
  private readonly isFull: boolean

  /** `movedTrees` are the trees that a shadowed rename or removal touched. */
  constructor(
    private readonly run: Run,
    private readonly shadow: ShadowMounts,
    private readonly movedTrees: Set<string>,
  ) {
    this.judge = new Judge(run.header, run.rules())
    this.ledger = `${behind(shadow.storeFd)}/written.json`
    this.written = bare(parseJson(readText(this.ledger)?.match(/^.*(?=\n)/)?.[0] ?? '{}') as Written)
    this.isFull = fs.statfsSync(behind(shadow.storeFd)).bavail === 0
  }

  settle(): Settlement {
    if (this.isFull)
      this.fail('the private copy ran out of room, so writes failed that would have worked on the disk. Raise WRITEFENCE_SHADOW_SIZE')
    this.shadow.copied.forEach(({ path, realFd }, index) =>
      this.visitFolder({ path, real: `${behind(realFd)}/.`, upper: upperOf(this.shadow, index) }),
    )
    quietly(() => fs.writeFileSync(this.ledger, `${toJson(this.written)}\n`))
    return this.result
  }

  private visitFolder(folder: Spot): void {
    const visible = new Set(list(folder.path))
    // What the run has removed is missing from its view, whether entry by entry or by making the folder anew.
    for (const name of list(folder.real)) if (!visible.has(name)) this.attempt(inside(folder, name), spot => this.remove(spot))
    for (const name of list(folder.upper)) if (visible.has(name)) this.attempt(inside(folder, name), spot => this.visit(spot))
  }

  private visit(spot: Spot): void {
    const [copy, old] = [lstat(spot.upper), lstat(spot.real)]
    if (!isFolder(copy) && !isFile(copy) && !isLink(copy)) return
    if (old && isFolder(old) !== isFolder(copy)) this.remove(spot)
    const real = lstat(spot.real)
    const rule = this.protectionOf(spot.path, real)
    if (!isFolder(copy))
      return isSame(spot)
        ? this.keepTimes(spot, copy, real, rule)
        : rule
          ? this.list(spot, rule, real ? 'changed' : 'added')
          : this.writeBack(spot, copy, real)
    if (!rule && !real) this.makeFolder(spot)
    else if (!rule && isFolder(real) && real.mode !== copy.mode && !this.wasEdited(spot, real))
      calls.chmod(encodePath(spot.real), copy.mode & 0o7777)
    if (rule && !real && list(spot.upper).length === 0 && !this.judge.policy.subtrees.leadsToFree(spot.path, rule))
      this.list(spot, rule, 'added')
    this.visitFolder(spot)
  }

  private writeBack(spot: Spot, copy: Entry, real: Entry | undefined): void {
    if (
      this.written[spot.path]?.[1] === copy.ctimeMs ||
      !this.makeFolder({ path: dirname(spot.path), real: dirname(spot.real), upper: dirname(spot.upper) })
    )
      return
    const reason =
      real &&
      (this.isFull
        ? 'may be cut short'
        : isFolder(real) || this.wasEdited(spot, real)
          ? 'was also changed from outside the run'
          : undefined)
    const ending = reason ? `.writefence-${this.run.header.root.pid}` : ''
    replaceWithCopy(spot.upper, spot.real + ending)
    this.written[spot.path] = [reason ? 0 : (lstat(spot.real)?.ctimeMs ?? 0), copy.ctimeMs]
    if (reason)
      this.result.warnings.push(
        `${spot.path} ${reason}, so it was left as it is. The run's version is beside it, as ${basename(spot.path)}${ending}`,
      )
  }

  private keepTimes(spot: Spot, copy: Entry, real: Entry | undefined, rule: Rule | undefined): void {
    if (!rule && real && Math.abs(real.mtimeMs - copy.mtimeMs) > 1 && !this.wasEdited(spot, real))
      fs.lutimesSync(encodePath(spot.real), now() / 1000, copy.mtimeMs / 1000)
  }

  /** Returns whether the real folder is there afterwards. A protected one is made only on the way to a free path, as in strict mode. */
  private makeFolder(spot: Spot): boolean {
    if (lstat(spot.real)) return isFolder(lstat(spot.real))
    const rule = this.protectionOf(spot.path, undefined)
    if (rule && !this.judge.policy.subtrees.leadsToFree(spot.path, rule)) return false
    if (!this.makeFolder({ path: dirname(spot.path), real: dirname(spot.real), upper: dirname(spot.upper) })) return false
    calls.mkdir(encodePath(spot.real), ((lstat(spot.upper)?.mode ?? 0o755) & 0o7777) | 0o700)
    return true
  }

  /** If anything in a removed tree is protected, all of it stays, as it would in strict mode. */
  private remove(top: Spot): void {
    const all = entriesBelow(top)
    const kept = all.flatMap(({ spot, entry }) => {
      const rule = this.protectionOf(spot.path, entry, 'remove')
      return rule && !this.wasEdited(spot, entry) ? { spot, rule } : []
    })
    for (const { spot, rule } of kept) this.list(spot, rule, 'removed')
    const wasMoved = upwards(top.path).some(folder => this.movedTrees.has(join(folder, '')))
    if (wasMoved || all.some(({ spot, entry }) => this.protectionOf(spot.path, entry, 'remove'))) return
    for (const { spot, entry } of all.reverse()) {
      if (isFolder(entry)) quietly(() => calls.rmdir(encodePath(spot.real)))
      else if (!this.wasEdited(spot, entry)) calls.unlink(encodePath(spot.real))
    }
  }

  private protectionOf(path: string, real: Entry | undefined, action?: Action): Rule | undefined {
    const verdict = this.judge.verdictOn(path, real, action)
    // git's index may be refreshed in strict mode. Here it could name objects that exist only in the copy.
    if (verdict.outcome !== 'protected' && verdict.reason !== 'git-index') return undefined
    return verdict.rule ?? { kind: 'project', effect: 'deny', text: ruleFields(verdict).rule, patterns: [] }
  }

  private wasEdited({ path }: Spot, real: Entry): boolean {
    return real.ctimeMs >= this.run.header.start.started && real.ctimeMs !== this.written[path]?.[0]
  }

  private list({ path, real, upper }: Spot, rule: Rule, op: Change['op']): void {
    if (this.judge.verdictOn(path, undefined, 'land').reason === 'git-index') return
    this.result.changes.push({ path, op, rule, before: op === 'added' ? undefined : real, after: op === 'removed' ? undefined : upper })
  }

  private attempt(spot: Spot, action: (spot: Spot) => void): void {
    try {
      action(spot)
    } catch (error) {
      this.fail(`the run's change to ${spot.path} could not be written to the disk (${errorCode(error)})`)
    }
  }

  private fail(msg: string): void {
    this.result.warnings.push(msg)
    this.result.failed = true
  }
}

function entriesBelow(spot: Spot): Array<{ spot: Spot; entry: Entry }> {
  const entry = lstat(spot.real)
  return entry
    ? [{ spot, entry }, ...(isFolder(entry) ? listOrThrow(spot.real) : []).flatMap(name => entriesBelow(inside(spot, name)))]
    : []
}

/** Merely opening a file for writing copies it. */
function isSame({ real, upper }: Spot): boolean {
  const [old, copy] = [lstat(real), lstat(upper)]
  if (!old || old.mode !== copy?.mode || old.size !== copy.size) return false
  return isLink(old) ? readlink(real) === readlink(upper) : readBytes(real).equals(readBytes(upper))
}
