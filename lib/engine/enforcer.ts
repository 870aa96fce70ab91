// The engine. Every layer brings its attempts here, to be judged by each enclosing run and recorded.
import { record } from '../journal/journal.js'
import { withAllFields, type Attempt, type Finding } from '../policy/attempt.js'
import type { Remark } from '../policy/places.js'
import { LEVELS, type Draft } from '../protocol/record.js'
import { isShadowed, type RunHeader } from '../protocol/run.js'
import { headersIn, runsIn, type Run } from '../protocol/token.js'
import { draftFor, draftForRemark } from './drafts.js'
import { JournalHistory } from './history.js'
import { RunJudge } from './run-judge.js'
import type { Asker, Verdict, Writer } from './verdict.js'

/** What has been recorded once is remembered up to this many times. After that it may be recorded again. */
const MAX_REMEMBERED = 10_000

export class Enforcer {
  /** Outermost first. Each judges every attempt by its own rules. */
  readonly runs: RunHeader[]
  readonly watchReads: boolean
  private judges: Array<{ run: RunHeader; judge: RunJudge }> | undefined
  private readonly recorded = new Set<string>()

  constructor(
    readonly token: string,
    private readonly asker: Asker,
  ) {
    this.runs = headersIn(token)
    this.watchReads = this.runs.some(run => run.reads !== 'ignore')
  }

  /** Undefined for an innocent attempt. One that is only to be pointed out is noted here, and counts as innocent. */
  review(given: Attempt): Verdict | undefined {
    const attempt = withAllFields(given)
    let verdict: Verdict | undefined
    this.judges ??= runsIn(this.token).map(member => this.judgeFor(member))
    for (const { run, judge } of this.judges) {
      const finding = judge.find(attempt)
      if (finding) addFinding((verdict ??= { attempt, findings: [], action: 'logged', refusal: undefined }), run, finding)
    }
    if (!verdict?.refusal)
      for (const { run, judge } of this.judges) if (judge.remarks.length > 0) this.noteRemarks(attempt, run, judge.remarks)
    return verdict
  }

  record(verdict: Verdict, writer = this.asker.identify()): void {
    const { layer, format } = this.asker
    const fresh = verdict.findings.filter(
      ({ run, finding }) => finding.kind !== 'read' || run.reads === 'block' || this.isNewRead(run, finding, writer),
    )
    record(
      fresh.map(({ run, finding }) => ({ run, draft: { layer, ...draftFor(verdict, run, finding, writer) } })),
      format,
    )
  }

  /** Records something that is no violation, in every run that `concerns` picks. */
  note(draft: Omit<Draft, 'layer'>, concerns: (run: RunHeader) => boolean = () => true): void {
    const { layer, format } = this.asker
    // No log holds a record at `debug` level, so it need not go through a logger.
    record(
      this.runs.filter(concerns).map(run => ({ run, draft: { layer, ...draft, project: run.project } })),
      draft.level > LEVELS.debug ? format : undefined,
    )
  }

  /** Tells the user, once, that something was not checked. */
  warn(msg: string, concerns?: (run: RunHeader) => boolean): void {
    if (!this.isNew(msg)) return
    const { command, spawnedAt } = this.asker.identify()
    this.note({ level: LEVELS.warn, event: 'notice', command, spawnedAt, msg }, concerns)
  }

  private judgeFor(member: Run): { run: RunHeader; judge: RunJudge } {
    const run = member.header
    const isThisRun = (other: RunHeader): boolean => other === run
    const history = new JournalHistory(run, this.asker.seesAll === true && run === this.runs.at(-1), draft => this.note(draft, isThisRun))
    return { run, judge: new RunJudge(run, member.rules(), history, what => this.warn(what, isThisRun)) }
  }

  private noteRemarks(attempt: Attempt, run: RunHeader, remarks: Remark[]): void {
    let writer: Writer | undefined
    for (const remark of remarks.filter(({ path }) => this.isNew(run.id + path))) {
      this.note(draftForRemark(attempt, run, remark, (writer ??= this.asker.identify())), other => other === run)
    }
  }

  /** A read that is only reported is listed once for each path and call site. */
  private isNewRead(run: RunHeader, finding: Finding, writer: Writer): boolean {
    const line = writer.stack?.split('\n').find(frame => !frame.includes('node:')) ?? writer.command
    return this.isNew([run.id, finding.path, line, writer.spawnedAt].join('\0'))
  }

  private isNew(key: string): boolean {
    if (this.recorded.size >= MAX_REMEMBERED) this.recorded.clear()
    return !this.recorded.has(key) && Boolean(this.recorded.add(key))
  }
}

/** Among nested runs the strictest has its way. */
function addFinding(verdict: Verdict, run: RunHeader, finding: Finding): void {
  if (finding.kind === 'hard link') {
    if (run.mode !== 'audit') verdict.refusal ??= finding
    return
  }
  const action = actionIn(run, finding)
  verdict.findings.push({ run, finding })
  if (verdict.action === 'blocked' || action === 'logged') return
  verdict.action = action
  if (action === 'blocked') verdict.refusal = finding
}

function actionIn(run: RunHeader, { kind, path, live }: Finding): Verdict['action'] {
  if (run.mode === 'audit' || (kind === 'read' && run.reads !== 'block')) return 'logged'
  return run.mode === 'shadow' && kind === 'write' && !live && isShadowed(run.shadow, path) ? 'shadowed' : 'blocked'
}
