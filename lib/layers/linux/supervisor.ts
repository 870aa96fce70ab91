import { attemptToStart, isJudgedProgram } from '../../commands/attempts.js'
import { changesFilesAndRefs } from '../../commands/git/attempts.js'
import { accessOf, refusalAmong } from '../../engine/actions.js'
import { Enforcer, type Answer } from '../../engine/enforcer.js'
import type { RunVerdict } from '../../engine/run-verdict.js'
import { Repeats } from '../../engine/repeats.js'
import type { Writer, WriterFields } from '../../engine/writer.js'
import { pinoFormat } from '../../journal/pino.js'
import { isNode } from '../../launch/escapes.js'
import type { PendingCall } from '../../ownership/history.js'
import { passedName, type Attempt, type ServiceAttempt, type SignalAttempt } from '../../policy/attempt.js'
import { isProtected, nameOf } from '../../policy/decide.js'
import { databaseOf, isMadeByReading } from '../../policy/sqlite-files.js'
import { LEVELS, UNINSPECTED, warning } from '../../protocol/record.js'
import { readsOtherPrograms } from '../../protocol/run.js'
import { innermostRun, type Run } from '../../protocol/token.js'
import { constants } from '../../system/builtins.js'
import { avoidedMounts, readlink } from '../../system/disk.js'
import { dirname } from '../../system/paths.js'
import { argumentsOf, mounts, openPaths, processOf } from '../../system/processes.js'
import { RecentKeys } from '../../system/recent.js'
import { settleCalls } from '../unfinished.js'
import { Connections } from './connections.js'
import { Decoder, Unreadable, type KernelAttempt } from './decode.js'
import type { Libc } from './libc.js'
import { EACCES, EXDEV, type Listener, type Reply } from './listener.js'
import { describeWriter, hasLeftCall } from './process.js'
import { TreeRemovals } from './removals.js'
import { numberOf, SYSCALLS } from './syscalls.js'

const fuseMounts = (): string[] =>
  mounts()
    .filter(({ type }) => type.startsWith('fuse'))
    .map(({ path }) => path)

/** What shadow mode does around each call on a path. */
export interface PrivateCopies {
  correct(attempt: KernelAttempt, verdicts: RunVerdict[]): RunVerdict[]
  /** Prepares for a call that is going ahead. If this carries out the call itself, it returns the errno, or 0. */
  beforeCall(attempt: KernelAttempt): number | undefined
  hasBeenFull(): boolean
}

/** Returns undefined for a run that is not in shadow mode. */
export type CopiesOf = (libc: Libc, run: Run) => PrivateCopies | undefined

/** Answers the filtered calls of a run, by the same rules and into the same journal as the hook. */
export class Supervisor {
  private readonly enforcer: Enforcer
  private readonly decoder: Decoder
  private readonly connections: Connections | undefined
  private readonly removals: TreeRemovals
  private readonly copies: PrivateCopies | undefined
  /** The FUSE mounts from before the run. Their servers are not filtered, so they can't be waiting for the supervisor. */
  private readonly oldMounts = fuseMounts()
  private readonly unfinished = new Map<number, PendingCall>()
  /** For each thread in `unfinished`, the number of the system call that it was last in. */
  private readonly callNumbers = new Map<number, number>()
  private readonly repeats: Repeats
  /** Holds `pid path` for each write that has been recorded. */
  private readonly written = new RecentKeys(50_000)
  private readonly unreadableThreads = new RecentKeys(1000)

  constructor(
    libc: Libc,
    private readonly listener: Listener,
    token: string,
    copiesOf: CopiesOf,
  ) {
    this.copies = copiesOf(libc, innermostRun(token))
    this.enforcer = new Enforcer(token, { layer: 'kernel', writer: { describe: () => this.describeCaller() }, format: pinoFormat() })
    this.repeats = new Repeats(this.enforcer.runs)
    this.removals = new TreeRemovals(this.enforcer)
    this.decoder = new Decoder(libc, listener.notification)
    const [submit, describe] = [this.submitUse.bind(this), this.describeCaller.bind(this)]
    if (this.enforcer.runs.some(readsOtherPrograms))
      this.connections = new Connections(libc, listener.notification, this.decoder, this.enforcer, submit, describe)
  }

  serveNext(): void {
    if (this.listener.receive()) this.serve()
  }

  /** Call this at the end of the run. */
  finish(): void {
    settleCalls(this.unfinished, () => false)
    this.connections?.finish()
  }

  /** Looks at the unfinished calls, and at the room left in the copies. Returns whether it has to be called again. */
  checkWhileIdle(): boolean {
    settleCalls(this.unfinished, thread => hasLeftCall(thread, this.callNumbers.get(thread)))
    if (this.unfinished.size === 0) this.callNumbers.clear()
    return this.copies?.hasBeenFull() === false || this.unfinished.size > 0
  }

  /** Whatever goes wrong here, the call gets an answer. */
  serve(): void {
    let reply: Reply
    try {
      if (this.listener.mountsChanged) this.avoidNewMounts()
      settleCalls(this.unfinished, thread => thread === this.listener.notification.thread)
      const attempt = this.decoder.isStartingProgram ? undefined : this.decoder.decode()
      const errno = attempt ? this.submit(attempt) : this.decoder.isStartingProgram ? this.submitStart() : undefined
      reply = errno === undefined ? this.watchConnection(attempt) : { errno }
    } catch (error) {
      // A call that can't be read goes ahead, with a warning. One that we have failed to judge does not.
      if (!(error instanceof Unreadable)) reply = { errno: EACCES }
      this.warnUnreadable(error instanceof Unreadable ? error.message : `writefence failed (${String(error)}), so the call was refused`)
    } finally {
      this.listener.answer(reply)
    }
  }

  private submitStart(): number | undefined {
    const { commandContext } = this.enforcer
    const words = this.decoder.command(name => isJudgedProgram(name, commandContext.deniedPrograms))
    const [attempt] = (words && attemptToStart({ words, env: {}, cwd: undefined }, commandContext, true)) ?? []
    return attempt && this.enforcer.submit(attempt).refusal && EACCES
  }

  private watchConnection(attempt: Attempt | undefined): Reply {
    const { number } = this.listener.notification
    if (number === numberOf(SYSCALLS.connect?.numbers ?? [0])) return this.connections?.connect(attempt && passedName(attempt))
    return number === numberOf(SYSCALLS.sendto?.numbers ?? [0]) ? this.connections?.send() : undefined
  }

  private submitUse(attempt: ServiceAttempt): Answer {
    const describe = (): WriterFields => this.describeCaller()
    return this.enforcer.submit(attempt, {
      describe,
      withoutRecorded: (verdicts, isRefused) => (isRefused ? verdicts : this.repeats.withoutRecorded(verdicts, describe().pid ?? 0)),
    })
  }

  /** Returns the errno that the call is to end with, or undefined if the kernel is to carry it out. */
  private submit(attempt: KernelAttempt | SignalAttempt): number | undefined {
    if (attempt.effect === 'signal') return this.enforcer.submit(attempt, this.writerOf(attempt)).refusal && EACCES
    const answer = (attempt.effect === 'remove' ? this.removals : this.enforcer).submit(
      this.refusedGitCommand(attempt) ?? attempt,
      this.writerOf(attempt),
    )
    if (answer === 'refused with its tree') return EACCES
    if (answer.refusal) return accessOf(answer.refusal) === 'hard link' ? EXDEV : EACCES
    if (answer.pending) this.unfinished.set(attempt.caller, answer.pending)
    if (answer.pending) this.callNumbers.set(attempt.caller, this.listener.notification.number)
    return this.copies?.beforeCall(attempt)
  }

  /** git may lock its index, as `git status` does. A command that would rewrite files and then be refused a ref is refused at that lock. */
  private refusedGitCommand(attempt: KernelAttempt): KernelAttempt | undefined {
    const { effect, path, caller, passed } = attempt
    if (effect !== 'open' || !path.endsWith('/index.lock') || !changesFilesAndRefs(argumentsOf(caller), `/proc/${caller}/cwd`))
      return undefined
    const whole: KernelAttempt = {
      ...attempt,
      op: 'git',
      effect: 'repository',
      path: dirname(path),
      passed: { path: dirname(passed.path) },
    }
    return refusalAmong(this.enforcer.preview(whole)) && whole
  }

  private writerOf(attempt: KernelAttempt | SignalAttempt): Writer {
    const onPath = attempt.effect === 'signal' ? undefined : attempt
    return {
      describe: () => ({ ...this.describeCaller(), passed: onPath?.passed }),
      hasHook: () => isNode(readlink(`/proc/${attempt.caller}/exe`) ?? ''),
      correct: found => {
        const verdicts = (onPath && this.copies?.correct(onPath, found)) ?? found
        const first = verdicts.find(isProtected)
        // If the call is not waiting any more, what was read may be that of another process with the same pid.
        return first && (!this.listener.isWaiting() || (onPath && this.isReadingDatabase(onPath, nameOf(first.subject)))) ? [] : verdicts
      },
      withoutRecorded: (verdicts, isRefused) => {
        const pid = processOf(attempt.caller)
        const keyOf = ({ subject }: RunVerdict): string => `${pid} ${nameOf(subject)}`
        // A change through a descriptor belongs to the opening that was recorded.
        const isNew = (verdict: RunVerdict): boolean => !(onPath?.byDescriptor && this.written.has(keyOf(verdict)))
        const unrecorded = isRefused ? verdicts : this.repeats.withoutRecorded(verdicts, pid).filter(isNew)
        for (const verdict of verdicts) if (accessOf(verdict) === 'write') this.written.add(keyOf(verdict))
        return unrecorded
      },
    }
  }

  /** A look into a FUSE mount waits for its server. If the run started that server, it may in turn be waiting for the supervisor. */
  private avoidNewMounts(): void {
    this.listener.mountsChanged = false
    avoidedMounts.splice(0, Infinity, ...fuseMounts().filter(path => !this.oldMounts.includes(path)))
    for (const path of avoidedMounts) {
      const msg = `${path} is a FUSE mount made during the run, so links in it are not followed`
      this.enforcer.recorder.notice(this.enforcer.runs, { level: LEVELS.info, event: 'notice', op: 'mount', msg })
    }
  }

  /**
   * To read a database in WAL mode, SQLite opens its `-wal` and `-shm` files for writing. A process that
   * holds the database open and has not tried to write to it is only reading.
   */
  private isReadingDatabase({ effect, flags = 0, byDescriptor, caller }: KernelAttempt, path: string): boolean {
    if (!isMadeByReading(path) || !(byDescriptor || (effect === 'open' && flags & constants.O_RDWR && !(flags & constants.O_TRUNC))))
      return false
    const database = databaseOf(path) ?? path
    return !this.written.has(`${processOf(caller)} ${database}`) && openPaths(caller).includes(database)
  }

  private warnUnreadable(reason: string): void {
    const { thread } = this.listener.notification
    if (!this.unreadableThreads.add(String(thread))) return
    this.enforcer.tell({ type: 'events-missing' })
    const { script: _script, env: _env, inheritsTest: _inherits, ...writer } = this.describeCaller()
    const notice = warning('kernel', `the kernel layer could not see what this program wrote: ${reason}`)
    this.enforcer.recorder.notice(this.enforcer.runs, { ...notice, op: UNINSPECTED, ...writer })
  }

  private describeCaller(): WriterFields {
    return describeWriter(this.listener.notification.thread, this.enforcer.runs.at(-1)?.root.pid ?? 1)
  }
}
