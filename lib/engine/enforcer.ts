// The engine. Every layer brings its attempts here, to be judged by each enclosing run and recorded.
import { appendEvent, readEvents } from '../journal/events.js'
import { record } from '../journal/journal.js'
import type { PendingCall } from '../ownership/history.js'
import { takeInventory } from '../ownership/inventory.js'
import { withAllFields, type Attempt, type Finding } from '../policy/attempt.js'
import type { Peer } from '../policy/urls.js'
import { LEVELS, type RecordFields } from '../protocol/record.js'
import { isShadowed, watchesNetwork, type RunHeader } from '../protocol/run.js'
import { Scope } from '../protocol/scope.js'
import { runsIn } from '../protocol/token.js'
import { bare, pid } from '../system/intrinsics.js'
import { processOf } from '../system/processes.js'
import { draftFor, draftForNote, stateOfFile } from './drafts.js'
import { Judge } from './judge.js'
import { isInnocent, type Asker, type Review, type Writer } from './review.js'

/** What has been recorded once is remembered up to this many times. After that it may be recorded again. */
const MAX_REMEMBERED = 10_000

export class Enforcer extends Scope {
  private knownJudges: Array<{ run: RunHeader; judge: Judge }> | undefined
  /** The processes that were refused the service manager's socket. `systemctl` would fall back to the bus. */
  private readonly refusedManager = new Set<number>()
  private readonly recorded = new Set<string>()

  constructor(
    token: string,
    private readonly asker: Asker,
  ) {
    super(token)
  }

  private get judges(): Array<{ run: RunHeader; judge: Judge }> {
    return (this.knownJudges ??= runsIn(this.token).map(({ header: run, rules }) => ({
      run,
      judge: new Judge(run, rules(), what => this.warn(what, [run])),
    })))
  }

  /** Changes nothing. Undefined if the attempt is innocent, and there is nothing to learn from it. */
  review(given: Attempt): Review | undefined {
    const attempt = withAllFields(given)
    if (attempt.effect === 'connect') attempt.wasRefusedManager = this.refusedManager.has(processOf(attempt.caller))
    let review: Review | undefined
    for (const { run, judge } of this.judges) {
      if (attempt.isForeseen && !this.partlySeen.includes(run)) continue
      const { finding, notes, events } = judge.assess(attempt)
      if (!finding && notes.length + events.length === 0) continue
      review ??= { attempt, findings: [], sequels: [], action: 'logged', refusal: undefined }
      review.sequels.push({ run, judge, notes, events })
      if (finding) addFinding(review, run, finding)
    }
    return review
  }

  /** Judges and records an attempt whose outcome the caller won't learn. Gives the finding that stops it, if one does. */
  enforce(attempt: Attempt): Finding | undefined {
    const review = this.review(attempt)
    if (review) this.record(review)
    if (review && !review.refusal) this.proceed(review)
    return review?.refusal
  }

  /** For an attempt that is about to go ahead. Gives the ledger's entries that are to be settled once the call has ended. */
  proceed(review: Review, identify = (): Writer => this.asker.identify()): PendingCall[] {
    this.pointOut(review, identify)
    return review.sequels.flatMap(({ run, judge, events }) => {
      // Where the kernel layer sees the call too, it keeps the ledger. Only the hook can know that a file is lent.
      const isOurs = this.asker.layer === 'kernel' || this.partlySeen.includes(run)
      const ours = events.filter(({ event }) => (event.type === 'snapshot-started' ? review.attempt.savesSnapshot : isOurs))
      return ours.flatMap(({ event, entry }) => judge.history.enter(event, entry) ?? [])
    })
  }

  /** Tells each run's root, once for a path, of a change that goes ahead to what is someone else's. */
  pointOut({ attempt, sequels }: Review, identify: () => Writer): void {
    let writer: Writer | undefined
    for (const { run, notes } of sequels)
      for (const note of notes.filter(({ path }) => this.isNew(run.id + path)))
        appendEvent(run, {
          type: 'note',
          was: note.reason === 'older-file' ? stateOfFile(note.path) : undefined,
          record: bare({ layer: this.asker.layer, pid, ...draftForNote(attempt, run, note, (writer ??= this.withKnownTest(identify()))) }),
        })
  }

  isAllowedByRule(attempt: Attempt): boolean {
    return this.judges.some(({ judge }) => judge.verdictOnUrl(attempt)?.rule?.effect === 'allow')
  }

  /** The runs that protect databases, and have neither a rule for this connection nor started its server. */
  runsThatCannotJudge(attempt: Attempt): RunHeader[] {
    const isOpen = (judge: Judge): boolean => !judge.verdictOnUrl(attempt)?.rule && !(attempt.use && judge.servers.isOwn(attempt.use.peer))
    return this.judges.filter(({ run, judge }) => run.network === 'block' && isOpen(judge)).map(({ run }) => run)
  }

  /** Whether the server is one that every run has started. */
  isOwnServer(peer: Peer): boolean {
    return this.judges.every(({ run, judge }) => !watchesNetwork(run) || judge.servers.isOwn(peer))
  }

  databaseWasCreated(url: string): void {
    for (const run of this.runs) appendEvent(run, { type: 'database-created', url })
  }

  /** Enters the names that an unseen program is about to make, if they are free. Nothing is refused or recorded. */
  expectMade(attempt: Attempt): PendingCall[] {
    const review = this.review(attempt)
    return review && isInnocent(review) ? this.proceed(review) : []
  }

  /** Code is about to run that can make files unseen. */
  expectUnseen(): void {
    if (!this.isNew('unseen')) return
    for (const { run, judge } of this.partlySeen.some(({ defaults }) => defaults) ? this.judges : []) {
      if (run.defaults && !run.hasKernelLayer) takeInventory(run, judge.history.current(), judge.history.lookups)
    }
  }

  testHasEnded(testId: string): void {
    for (const run of this.runs) appendEvent(run, { type: 'test-ended', testId })
  }

  /** A process that outlives its test may be a server that later tests share, so its writes get no title. They still belong to the file. */
  private withKnownTest(writer: Writer): Writer {
    const { testId, inheritsTest } = bare({ ...writer })
    const hasEnded =
      inheritsTest &&
      testId !== undefined &&
      readEvents(this.runs[0] as RunHeader, 'ledger').some(event => event.type === 'test-ended' && event.testId === testId)
    return hasEnded ? { ...writer, test: undefined, phase: undefined, testId: testId.replace(/\d+$/, '0') } : writer
  }

  record(review: Review, given = this.asker.identify()): void {
    const writer = this.withKnownTest(given)
    const { layer, format } = this.asker
    if (review.attempt.effect === 'connect' && review.refusal?.path.endsWith('/systemd/private'))
      this.refusedManager.add(processOf(review.attempt.caller))
    // A driver may try again for ever.
    const isFresh = ({ run, finding }: Review['findings'][number]): boolean =>
      review.attempt.use
        ? this.isNew([run.id, finding.path, writer.testId, writer.spawnedAt].join('\0'))
        : finding.kind !== 'read' || run.reads === 'block' || this.isNewRead(run, finding, writer)
    const fresh = review.findings.filter(isFresh)
    record(
      fresh.map(({ run, finding }) => [run, { layer, ...draftFor(review, run, finding, writer) }]),
      format,
    )
  }

  /** Records something that is no violation. */
  note(draft: Omit<RecordFields, 'layer'>, runs = this.runs): void {
    const { layer, format } = this.asker
    record(
      runs.map(run => [run, { layer, ...draft, project: run.project }]),
      format,
    )
  }

  /** Tells the user, once, that something was not checked. */
  warn(msg: string, runs = this.runs, showCommand = (command: string): string => command): void {
    if (runs.length === 0 || !this.isNew(msg)) return
    const { command, spawnedAt } = this.asker.identify()
    this.note({ level: LEVELS.warn, event: 'notice', command: command && showCommand(command), spawnedAt, msg }, runs)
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
function addFinding(review: Review, run: RunHeader, finding: Finding): void {
  if (finding.kind === 'hard link') {
    if (run.mode !== 'audit') review.refusal ??= finding
    return
  }
  const action = actionIn(run, finding)
  review.findings.push({ run, finding })
  if (review.action === 'blocked' || action === 'logged') return
  review.action = action
  if (action === 'blocked') review.refusal = finding
}

function actionIn(run: RunHeader, { kind, path, live }: Finding): Review['action'] {
  if (run.mode === 'audit' || (kind === 'read' && run.reads !== 'block')) return 'logged'
  return run.mode === 'shadow' && kind === 'write' && !live && isShadowed(run.shadow, path) ? 'shadowed' : 'blocked'
}
