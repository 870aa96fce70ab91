import type { Environment } from '../protocol/environment.js'

export type Ending = { status: number } | { signal: number }

export interface Command {
  pid: number
  ended: Promise<Ending>
  /** Acts once the command has stopped for job control, or at once if that can't be told. */
  whenStopped(action: () => void): void
}

/** A way to start the command of `writefence run`: plainly, or under the kernel layer. */
export interface Launcher {
  hasKernelLayer: boolean
  launch(args: string[], env: Environment, inherited: number[], token: string): Promise<Command>
  /** The processes that the command has left running, if this launcher can tell. */
  survivors(): number[] | undefined
  /** Waits, and lets the run's processes go on meanwhile. */
  pause(ms: number): void
  /** Returns whether something of ours stays on, and will remove the run's folder later. */
  close(): boolean
  exit(status: number): void
}
