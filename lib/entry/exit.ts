// Ends the run when its root ends, however that comes about.
import type * as Channels from 'node:diagnostics_channel'
import { isNode } from '../launch/escapes.js'
import { failExitIf } from '../layers/node/exit-status.js'
import { HANDOVER_VARIABLE } from '../protocol/environment.js'
import { RunFinisher } from '../run/finish.js'
import { removeRunFolder } from '../run/folder.js'
import type { RootState } from '../run/start.js'
import { processesOf, progressWith } from '../run/survivors.js'
import { apply, builtin, pid } from '../system/builtins.js'
import { keepCompiledCode } from '../system/compiled-code.js'
import type { Callable } from '../system/patch.js'
import { saveState, startWatcher } from './watcher.js'

const FATAL_SIGNALS: unknown[] = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGKILL', undefined]

export class RootExit {
  private readonly finisher: RunFinisher
  private dismissWatcher: (() => void) | undefined
  private ended = false

  constructor(private readonly state: RootState) {
    this.finisher = new RunFinisher(state)
    failExitIf(() => this.end())
    // npm and other runners pass on a fatal signal by raising it again.
    const { kill } = process as unknown as { kill: Callable }
    const killing: Callable = (...args) => {
      const [target, signal] = args
      if (target === pid && FATAL_SIGNALS.includes(signal) && process.listenerCount((signal ?? 'SIGTERM') as string) === 0) this.end()
      return apply(kill, process, args)
    }
    Reflect.set(
      process,
      'kill',
      Object.defineProperties(killing, Object.getOwnPropertyDescriptors({ name: kill.name, length: kill.length })),
    )
    if ('execve' in process) builtin<typeof Channels>('diagnostics_channel').subscribe('process.execve', message => this.handOver(message))
  }

  /** Until the root spawns or records something, there can be nothing to report. */
  readonly onActivity = (): void => {
    if (this.dismissWatcher || this.ended) return
    this.dismissWatcher = () => {}
    this.dismissWatcher = startWatcher(this.state)
  }

  /** Reports what has happened so far, in a runner's worker that goes on to other files. */
  report(): void {
    this.finisher.check()
    this.finisher.noteOutcome('paused')
    this.finisher.summarise()
    // The summary has been printed, so a signal can't cost it any more.
    this.dismissWatcher?.()
    this.dismissWatcher = undefined
  }

  /** Returns whether the run has failed. */
  end(): boolean {
    if (!this.ended) {
      const survivors = this.dismissWatcher ? processesOf(this.state.header) : []
      this.finisher.check(survivors)
      this.finisher.noteOutcome(progressWith(survivors))
    }
    this.ended = true
    this.dismissWatcher?.()
    const failed = this.finisher.summarise()
    keepCompiledCode(this.dismissWatcher ? 'ended a busy run' : 'started')
    removeRunFolder(this.state.header.folder)
    return failed
  }

  /** The root is replacing itself. A Node can finish the run later. For any other program the run ends now, and if it has failed, so does the root. */
  private handOver(message: unknown): void {
    const { execPath: file, env } = message as { execPath: string; env: string[] }
    this.dismissWatcher?.()
    if (isNode(file) && saveState(this.state)) env.push(`${HANDOVER_VARIABLE}=${this.state.header.folder}`)
    else if (this.end()) process.exit(1)
  }
}
