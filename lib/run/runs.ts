// The middle of a write's way: from an intercepted attempt to a verdict and its records. Both layers come through here.
import { decodeHeader, decodeRules, RUN_SEPARATOR, type RunHeader } from '../inherit/token.js'
import { record } from '../journal/journal.js'
import { isOutput, OLD_FILE } from '../journal/outputs.js'
import { LEVELS, type Draft, type Format, type LogRecord } from '../journal/record.js'
import { type Attempt, type Finding } from '../policy/attempt.js'
import { Judge } from '../policy/judge.js'
import { dirname, isAbsolute, isWithin, join } from '../policy/paths.js'
import { Policy } from '../policy/policy.js'
import { linksOnTheWay, resolve } from '../policy/resolve.js'
import { sourceOf } from '../policy/rules.js'
import { type Entry } from '../system/disk.js'

/** Who made an attempt, as the layer that saw it can tell. */
export type Writer = Pick<Draft, 'layer' | 'pid' | 'command' | 'stack' | 'spawnedAt' | 'parents' | 'program' | 'ancestry' | 'requested'> & {
  /** The script that the writer was started with. */
  script?: string
}

export interface Verdict {
  attempt: Attempt
  findings: Array<{ run: RunHeader; finding: Finding }>
  /** The finding that stops the attempt, if one does. */
  refusal: Finding | undefined
}

export interface Run {
  header: RunHeader
  /** Most processes never write, so the rules are unpacked on first use. */
  policy(): Policy
}

const MAX_OLD_FILES = 2000
const MAX_READ_SITES = 10_000

/** A run and the runs around it, outermost first. Each judges every attempt by its own rules. */
export class Runs {
  readonly list: Run[]
  readonly watchReads: boolean
  private judges: Array<{ run: RunHeader; judge: Judge }> | undefined
  private readonly oldFiles = new Set<string>()
  private readonly readSites = new Set<string>()

  constructor(
    readonly token: string,
    private readonly identify: (attempt: Attempt) => Writer,
    private readonly format?: Format,
  ) {
    this.list = token.split(RUN_SEPARATOR).map(encoded => {
      let policy: Policy | undefined
      return { header: decodeHeader(encoded), policy: () => (policy ??= new Policy(decodeRules(encoded))) }
    })
    this.watchReads = this.list.some(({ header }) => header.reads !== 'ignore')
  }

  /** Undefined for an innocent attempt. */
  review(attempt: Attempt): Verdict | undefined {
    let verdict: Verdict | undefined
    this.judges ??= this.list.map(member => this.judgeFor(member))
    for (const { run, judge } of this.judges) {
      const finding = judge.judge(attempt)
      if (!finding) continue
      verdict ??= { attempt, findings: [], refusal: undefined }
      if (finding.kind !== 'crossing') verdict.findings.push({ run, finding })
      const refuses = run.mode === 'strict' && (finding.kind !== 'read' || run.reads === 'block')
      if (refuses && (!verdict.refusal || verdict.refusal.kind === 'crossing')) verdict.refusal = finding
    }
    return verdict
  }

  record({ attempt, findings, refusal }: Verdict, writer = this.identify(attempt)): void {
    const action = refusal && refusal.kind !== 'crossing' ? 'blocked' : 'logged'
    const { script, ...who } = writer
    const fresh = findings.filter(({ run, finding }) => isViolation(run, finding) || this.isNewRead(run, finding, writer))
    const entries = fresh.map(({ run, finding }) => {
      const violation = isViolation(run, finding)
      const event = finding.kind === 'read' ? 'read' : 'write'
      const passed = (finding.side === 'from' ? attempt.from : attempt.path) ?? ''
      const draft: Draft = {
        level: violation ? LEVELS.error : LEVELS.warn,
        event,
        action,
        violation,
        op: attempt.op,
        path: finding.path,
        rule: finding.rule.text,
        source: sourceOf(finding.rule),
        project: run.project,
        scopes: scopesOf(attempt, finding),
        through: firstLink(run, [passed, script]),
        ...who,
        requested: who.requested ?? passed,
        msg: `${action} a ${event} ${event === 'read' ? 'of' : 'to'} ${finding.path}`,
      }
      return { run, draft }
    })
    record(entries, this.format)
  }

  /** Records something that is no violation, in every run that `concerns` picks. */
  note(draft: Draft, concerns: (run: RunHeader) => boolean = () => true): void {
    const runs = this.list.map(({ header }) => header).filter(concerns)
    record(
      runs.map(run => ({ run, draft: { ...draft, project: run.project } })),
      this.format,
    )
  }

  private judgeFor(member: Run): { run: RunHeader; judge: Judge } {
    const run = member.header
    const onWatched = (path: string, entry: Entry, attempt: Attempt): boolean => this.noteOldFile(run, path, entry, attempt)
    return { run, judge: new Judge(member.policy(), { homes: run.homes, reads: run.reads !== 'ignore', onWatched }) }
  }

  /** Whether git ignores the file is for the root to find out, once, at the end. */
  private noteOldFile(run: RunHeader, path: string, entry: Entry, attempt: Attempt): boolean {
    if ((entry.birthtimeMs || entry.ctimeMs) >= run.started || this.oldFiles.size >= MAX_OLD_FILES) return false
    const key = run.id + path
    if (this.oldFiles.has(key)) return false
    this.oldFiles.add(key)
    if (isOutput(path, run.project)) return false
    const { script: _script, ...who } = this.identify(attempt)
    this.note({ level: LEVELS.debug, event: 'notice', op: OLD_FILE, path, ...who, msg: `changed ${path}` }, other => other === run)
    return true
  }

  /** A read that is only reported is listed once for each path and call site. */
  private isNewRead(run: RunHeader, finding: Finding, writer: Writer): boolean {
    if (this.readSites.size >= MAX_READ_SITES) this.readSites.clear()
    const site = [
      run.id,
      finding.path,
      writer.stack?.split('\n').find(frame => !frame.includes('node:')) ?? writer.command,
      writer.spawnedAt,
    ].join('\0')
    return !this.readSites.has(site) && Boolean(this.readSites.add(site))
  }
}

const isViolation = (run: RunHeader, finding: Finding): boolean => finding.kind === 'write' || run.reads === 'block'

function scopesOf({ effect, op, path, from, caller, unnamed }: Attempt, finding: Finding): string[] | undefined {
  if (unnamed) return [join(dirname(finding.path), '')]
  if (op === 'mkdtemp') return [finding.path.slice(0, -'XXXXXX'.length)]
  const trees =
    effect === 'rename' || effect === 'swap' ? [path, from ?? path] : effect === 'removeTree' || effect === 'copyTree' ? [path] : undefined
  return trees?.map(tree => join(resolve(tree, false, caller).path, ''))
}

/** The link that explains how the writer got here. Those above the project, and a package manager's own, explain nothing. */
function firstLink(run: RunHeader, paths: Array<string | undefined>): LogRecord['through'] {
  const absolutes = paths.flatMap(path => (path ? (isAbsolute(path) ? path : `${resolve('.', true).path}/${path}`) : []))
  return absolutes
    .filter(path => !path.startsWith('/proc/'))
    .flatMap(linksOnTheWay)
    .find(([, target]) => !isWithin(run.project, target) && !/[\\/]node_modules[\\/]/.test(target))
}
