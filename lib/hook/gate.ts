import { findTrail, parseTrail, type Trail } from '../inherit/trail.js'
import { commandText, DENIED } from '../journal/record.js'
import { type Attempt, type Finding } from '../policy/attempt.js'
import { basename, isWithin, shorten } from '../policy/paths.js'
import { resolve } from '../policy/resolve.js'
import { sourceOf } from '../policy/rules.js'
import { Runs, type Verdict, type Writer } from '../run/runs.js'
import { execPath, pid, toJson } from '../system/intrinsics.js'
import { captureOrigin, captureStackTrace, stackOf, type Origin } from './callers.js'

/** One call of the user's that Node carries out as many, like `rm -r`. It gets one verdict and one record. */
export interface Compound {
  attempt: Attempt
  origin: Origin
  /** Known beforehand, unless a `filter` decides what is touched. */
  verdict: Verdict | undefined
  recorded: boolean
  /** The user's call is on the stack. */
  running: boolean
}

const TREE_WALKER = /node:internal\/fs\/(?:rimraf|cp\/)/

/** Every intercepted call in this thread passes through here. */
export class Gate {
  runs: Runs
  /** Stands in for the stack while Node acts on an earlier call of the user's, as when a stream opens its file. */
  origin: Origin | undefined
  readonly compounds = new Set<Compound>()
  private knownTrail: Trail | undefined
  private readonly argv = [...process.argv]
  private readonly execArgv = [...process.execArgv]

  constructor(
    token: string,
    private readonly trailText: string | undefined,
    private readonly preloaded: boolean,
  ) {
    this.runs = this.runsOf(token)
  }

  runsOf(token: string): Runs {
    return new Runs(token, () => this.writer())
  }

  get trail(): Trail {
    return (this.knownTrail ??= parseTrail(this.trailText) ?? findTrail(pid, this.runs.list[0]?.header.root.pid ?? pid))
  }

  /** Judges and records an attempt. Returns the error that the caller is to get in place of it, if any. */
  check(attempt: Attempt): Error | undefined {
    const compound = this.compounds.size > 0 ? this.enclosing(attempt) : undefined
    const verdict = compound?.verdict ?? this.refusedTree(attempt) ?? this.runs.review(attempt)
    return verdict && this.enforce(verdict, compound)
  }

  /** `check`, for an API that throws its errors. */
  demand(attempt: Attempt | undefined): void {
    const error = attempt && this.check(attempt)
    if (error) throw error
  }

  /** Undefined if the call is innocent, or is itself part of a compound. What a `filtered` one touches shows only as it goes. */
  begin(attempt: Attempt, filtered: boolean): Compound | undefined {
    const verdict = this.runs.review(attempt)
    if (!verdict || (this.compounds.size > 0 && this.enclosing(attempt)?.recorded)) return undefined
    const origin = this.origin ?? captureOrigin()
    return { attempt, origin, verdict: filtered ? undefined : verdict, recorded: false, running: true }
  }

  enforce(verdict: Verdict, compound?: Compound): Error | undefined {
    if (!compound?.recorded) {
      const attempt = compound?.attempt ?? verdict.attempt
      this.runs.record({ ...verdict, attempt }, this.writer(compound?.origin))
    }
    if (compound && verdict.findings.some(({ finding }) => finding.kind === 'write' || compound.verdict)) compound.recorded = true
    return verdict.refusal && refusalError(verdict.attempt, verdict.refusal)
  }

  writer(origin = this.origin ?? captureOrigin()): Writer {
    const [, script, ...args] = this.argv
    const project = this.runs.list.at(-1)?.header.project
    const shown = script === undefined ? this.execArgv : [shorten(script, project), ...args]
    const { sites, parents } = this.trail
    return {
      layer: 'hook',
      command: commandText([basename(execPath), ...shown]),
      stack: stackOf(origin),
      spawnedAt: sites,
      parents,
      script,
    }
  }

  /** An `rm` that was captured before the hook goes past our wrapper. Its first native write to a folder is an `rmdir` of the whole. */
  private refusedTree(attempt: Attempt): Verdict | undefined {
    if (this.preloaded || attempt.op !== 'rmdir' || !TREE_WALKER.test(stackOf(captureOrigin()))) return undefined
    const verdict = this.runs.review({ ...attempt, op: 'rm', effect: 'removeTree' })
    return verdict?.refusal && verdict
  }

  /** The compound that this is an inner call of. The user's own calls in the same folder, made meanwhile, are not. */
  private enclosing(attempt: Attempt): Compound | undefined {
    const inner = resolve(attempt.path || '.', false).path
    let fromWalker: boolean | undefined
    for (const compound of this.compounds) {
      const outer = resolve(compound.attempt.path || '.', false).path
      if (!isWithin(inner, outer) && !isWithin(outer, inner)) continue
      if (compound.running || (fromWalker ??= TREE_WALKER.test(stackOf(captureOrigin())))) return compound
    }
    return undefined
  }
}

function refusalError({ op, path, from }: Attempt, finding: Finding): Error {
  const { rule } = finding
  const fields =
    finding.kind === 'crossing'
      ? { errno: -18, code: 'EXDEV', syscall: op, path: from, dest: path }
      : { errno: -13, code: DENIED, syscall: op, path: finding.path, rule: rule.text }
  const message =
    finding.kind === 'crossing'
      ? `EXDEV: cross-device link not permitted, ${op} '${from}' -> '${path}'`
      : `${DENIED}: writefence protects this path (rule ${toJson(rule.text)}, ${sourceOf(rule)}), ${op} '${finding.path}'`
  const error = Object.assign(new Error(message), fields)
  captureStackTrace(error, Gate.prototype.enforce)
  return error
}
