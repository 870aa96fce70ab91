import { pinoFormat } from '../journal/pino.js'
import { LEVELS, UNINSPECTED } from '../journal/record.js'
import { type Finding } from '../policy/attempt.js'
import { SQLITE_COMPANION } from '../policy/policy.js'
import { Runs, type Verdict, type Writer } from '../run/runs.js'
import { constants } from '../system/modules.js'
import { Decoder, Opaque, type KernelAttempt } from './decode.js'
import { Echoes } from './echoes.js'
import { type Libc } from './libc.js'
import { type Listener } from './listener.js'
import { describeWriter, hasOpen, processOf } from './process.js'

const [EACCES, EXDEV] = [13, 18]
const MAX_REMEMBERED = 50_000

/** Answers the filtered calls of a run, by the same rules and into the same journal as the hook. */
export class Supervisor {
  private readonly runs: Runs
  private readonly decoder: Decoder
  private readonly echoes = new Echoes()
  /** `pid path` of each write that has been recorded, and the threads that can't be seen into. */
  private readonly written = new Set<string>()
  private readonly opaque = new Set<number>()

  constructor(
    libc: Libc,
    private readonly listener: Listener,
    token: string,
  ) {
    this.runs = new Runs(token, () => this.writer(), pinoFormat())
    this.decoder = new Decoder(libc, listener.notification)
  }

  serveNext(): void {
    if (this.listener.receive()) this.serve()
  }

  /** Whatever goes wrong here, the call gets an answer. */
  serve(): void {
    let errno = 0
    try {
      const attempt = this.decoder.decode()
      const verdict = attempt && this.runs.review(attempt)
      if (attempt && verdict && this.listener.isWaiting()) {
        const pid = processOf(attempt.caller)
        if (this.isReadingDatabase(attempt, verdict, pid)) return
        if (verdict.refusal) errno = verdict.refusal.kind === 'crossing' ? EXDEV : EACCES
        this.record(attempt, verdict, pid)
      }
    } catch (error) {
      this.noteOpaque(error instanceof Opaque ? error.message : `writefence failed (${String(error)})`)
    } finally {
      this.listener.answer(errno)
    }
  }

  private record(attempt: KernelAttempt, verdict: Verdict, pid: number): void {
    // A change through a descriptor belongs to the opening that was recorded.
    const isSequel = ({ path }: Finding): boolean => attempt.byDescriptor && this.written.has(`${pid} ${path}`)
    const findings = verdict.refusal
      ? verdict.findings
      : verdict.findings.filter(({ run, finding }) => !isSequel(finding) && !this.echoes.isEcho(run, pid, finding))
    if (this.written.size > MAX_REMEMBERED) this.written.clear()
    for (const { finding } of verdict.findings) if (finding.kind === 'write') this.written.add(`${pid} ${finding.path}`)
    const [first] = findings
    if (first) this.runs.record({ ...verdict, findings }, { ...this.writer(), requested: attempt.passed[first.finding.side] })
  }

  /**
   * To read a database in WAL mode, SQLite opens its `-wal` and `-shm` files for writing. A process that
   * holds the database open and has not tried to write to it is only reading.
   */
  private isReadingDatabase({ effect, flags = 0, byDescriptor, caller }: KernelAttempt, { findings }: Verdict, pid: number): boolean {
    const path = findings[0]?.finding.path ?? ''
    if (!/-(?:wal|shm)$/.test(path) || !(byDescriptor || (effect === 'open' && flags & constants.O_RDWR && !(flags & constants.O_TRUNC))))
      return false
    const database = path.replace(SQLITE_COMPANION, '')
    return !this.written.has(`${pid} ${database}`) && hasOpen(caller, database)
  }

  private noteOpaque(reason: string): void {
    const { thread } = this.listener.notification
    if (this.opaque.has(thread)) return
    this.opaque.add(thread)
    const { script: _script, ...who } = this.writer()
    this.runs.note({
      level: LEVELS.warn,
      event: 'notice',
      op: UNINSPECTED,
      ...who,
      msg: `the kernel layer could not see what this program wrote: ${reason}`,
    })
  }

  private writer(): Writer {
    return describeWriter(this.listener.notification.thread, this.runs.list.at(-1)?.header.root.pid ?? 1)
  }
}
