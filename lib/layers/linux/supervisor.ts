import { Enforcer } from '../../engine/enforcer.js'
import { Repeats } from '../../engine/repeats.js'
import type { Review, Writer } from '../../engine/review.js'
import { appendEvent } from '../../journal/events.js'
import { pinoFormat } from '../../journal/pino.js'
import type { Finding } from '../../policy/attempt.js'
import { databaseOf, isMadeByReading } from '../../policy/sqlite-files.js'
import { LEVELS, UNINSPECTED } from '../../protocol/record.js'
import { readsOtherPrograms } from '../../protocol/run.js'
import { innermostRun } from '../../protocol/token.js'
import { avoidedMounts } from '../../system/disk.js'
import { constants } from '../../system/modules.js'
import { mounts, processOf } from '../../system/processes.js'
import { UnfinishedCalls } from '../unfinished.js'
import { Connections, type Answer } from './connections.js'
import { Decoder, Unreadable, type KernelAttempt } from './decode.js'
import type { Libc } from './libc.js'
import type { Listener } from './listener.js'
import { describeWriter, hasLeftCall, openPaths } from './process.js'
import { TreeRemovals } from './removals.js'
import { ShadowSupervisor } from './shadow/calls.js'
import { numberOf, SYSCALLS } from './syscalls.js'

const [EACCES, EXDEV] = [13, 18]
const MAX_REMEMBERED = 50_000

const fuseMounts = (): string[] =>
  mounts()
    .filter(({ type }) => type.startsWith('fuse'))
    .map(({ path }) => path)

/** Answers the filtered calls of a run, by the same rules and into the same journal as the hook. */
export class Supervisor {
  private readonly enforcer: Enforcer
  private readonly decoder: Decoder
  private readonly connections: Connections | undefined
  /** Stands in for the caller while an earlier call is being told of. */
  private earlierWriter: Writer | undefined
  private readonly removals: TreeRemovals
  private readonly shadow: ShadowSupervisor | undefined
  /** FUSE mounts from before the run, whose servers can't be waiting for us. */
  private readonly oldMounts = fuseMounts()
  private readonly unfinished = new UnfinishedCalls()
  /** The number of the call that each of those threads was last in. */
  private readonly callNumbers = new Map<number, number>()
  private readonly repeats = new Repeats()
  /** `pid path` of each write that has been recorded, and the threads that can't be seen into. */
  private readonly written = new Set<string>()
  private readonly opaque = new Set<number>()

  constructor(
    libc: Libc,
    private readonly listener: Listener,
    token: string,
  ) {
    const run = innermostRun(token)
    this.shadow = run.header.shadow && new ShadowSupervisor(libc, run, run.header.shadow)
    this.enforcer = new Enforcer(token, { layer: 'kernel', identify: () => this.writer(), format: pinoFormat() })
    this.removals = new TreeRemovals(this.enforcer)
    this.decoder = new Decoder(libc, listener.notification)
    const identify = (writer?: Writer): Writer => (this.earlierWriter = writer) ?? this.writer()
    this.connections = this.enforcer.runs.some(readsOtherPrograms)
      ? new Connections(libc, listener.notification, this.decoder, this.enforcer, review => this.enforceUse(review), identify)
      : undefined
  }

  serveNext(): void {
    if (this.listener.receive()) this.serve()
  }

  /** For the end of the run. */
  finish(): void {
    this.connections?.finish()
  }

  /** For when no call is waiting. Returns whether there will be more to do. */
  tidy(): boolean {
    this.unfinished.settle(thread => hasLeftCall(thread, this.callNumbers.get(thread)))
    if (this.unfinished.size === 0) this.callNumbers.clear()
    return this.shadow?.sightings.hasBeenFull() === false || this.unfinished.size > 0
  }

  /** Whatever goes wrong here, the call gets an answer. */
  serve(): void {
    let [errno, result]: Array<number | undefined> = []
    try {
      if (this.listener.mountsChanged) this.avoidNewMounts()
      this.unfinished.settle(thread => thread === this.listener.notification.thread)
      const attempt = this.decoder.decode()
      errno = attempt && this.judge(attempt)
      const answer = errno === undefined ? this.watchConnection(attempt) : undefined
      if (answer) [errno, result] = 'errno' in answer ? [answer.errno] : [0, answer.result]
    } catch (error) {
      // A call that can't be read goes ahead, with a warning. One that we have failed to judge does not.
      if (!(error instanceof Unreadable)) errno = EACCES
      this.noteUnreadable(error instanceof Unreadable ? error.message : `writefence failed (${String(error)}), so the call was refused`)
    } finally {
      this.listener.answer(errno, result)
    }
  }

  private watchConnection(attempt: KernelAttempt | undefined): Answer {
    const { number } = this.listener.notification
    if (number === numberOf(SYSCALLS.connect?.numbers ?? [0])) return this.connections?.connect(attempt?.path)
    return number === numberOf(SYSCALLS.sendto?.numbers ?? [0]) ? this.connections?.send() : undefined
  }

  private enforceUse(review: Review): number | undefined {
    const findings = this.repeats.newFindings(review, this.writer().pid ?? 0)
    if (findings.length > 0) this.enforcer.record({ ...review, findings })
    if (!review.refusal) this.enforcer.proceed(review)
    return review.refusal && EACCES
  }

  private judge(attempt: KernelAttempt): number | undefined {
    const { shadow } = this
    const found = attempt.effect === 'remove' ? this.removals.review(attempt) : this.enforcer.review(attempt)
    if (found === 'covered') return EACCES
    const review = (found?.refusal ? undefined : shadow?.review(attempt, found)) ?? found
    if (review && (review.refusal || review.findings.length > 0) && this.listener.isWaiting()) {
      const pid = processOf(attempt.caller)
      if (this.isReadingDatabase(attempt, review, pid)) return undefined
      this.record(attempt, review, pid)
      if (review.refusal) return review.refusal.kind === 'hard link' ? EXDEV : EACCES
    }
    if (review) {
      this.unfinished.add(attempt.caller, this.enforcer.proceed(review))
      this.callNumbers.set(attempt.caller, this.listener.notification.number)
    }
    return shadow?.proceed(attempt)
  }

  /** To look into a FUSE mount is to wait for its server. If the run started that server, it may be waiting for us. */
  private avoidNewMounts(): void {
    this.listener.mountsChanged = false
    avoidedMounts.splice(0, Infinity, ...fuseMounts().filter(path => !this.oldMounts.includes(path)))
    for (const path of avoidedMounts)
      this.enforcer.note({
        level: LEVELS.info,
        event: 'notice',
        op: 'mount',
        msg: `${path} is a FUSE mount made during the run, so links in it are not followed`,
      })
  }

  private record(attempt: KernelAttempt, review: Review, pid: number): void {
    // A change through a descriptor belongs to the opening that was recorded.
    const isSequel = ({ path }: Finding): boolean => attempt.byDescriptor && this.written.has(`${pid} ${path}`)
    const findings = this.repeats.newFindings(review, pid).filter(({ finding }) => review.refusal || !isSequel(finding))
    if (this.written.size > MAX_REMEMBERED) this.written.clear()
    for (const { finding } of review.findings) if (finding.kind === 'write') this.written.add(`${pid} ${finding.path}`)
    const [first] = findings
    if (first) this.enforcer.record({ ...review, findings }, { ...this.writer(), requested: attempt.passed[first.finding.side] })
  }

  /**
   * To read a database in WAL mode, SQLite opens its `-wal` and `-shm` files for writing. A process that
   * holds the database open and has not tried to write to it is only reading.
   */
  private isReadingDatabase({ effect, flags = 0, byDescriptor, caller }: KernelAttempt, { findings }: Review, pid: number): boolean {
    const path = findings[0]?.finding.path ?? ''
    if (!isMadeByReading(path) || !(byDescriptor || (effect === 'open' && flags & constants.O_RDWR && !(flags & constants.O_TRUNC))))
      return false
    const database = databaseOf(path) ?? path
    return !this.written.has(`${pid} ${database}`) && openPaths(caller).includes(database)
  }

  private noteUnreadable(reason: string): void {
    const { thread } = this.listener.notification
    if (this.opaque.has(thread)) return
    this.opaque.add(thread)
    for (const run of this.enforcer.runs) appendEvent(run, { type: 'events-missing' })
    const { script: _script, env: _env, inheritsTest: _inherits, ...who } = this.writer()
    this.enforcer.note({
      level: LEVELS.warn,
      event: 'notice',
      op: UNINSPECTED,
      ...who,
      msg: `the kernel layer could not see what this program wrote: ${reason}`,
    })
  }

  private writer(): Writer {
    return this.earlierWriter ?? describeWriter(this.listener.notification.thread, this.enforcer.runs.at(-1)?.root.pid ?? 1)
  }
}
