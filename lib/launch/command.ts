import { type Environment } from '../inherit/environment.js'

export type Outcome = { status: number } | { signal: number }

export interface Command {
  pid: number
  ended: Promise<Outcome>
  /** Acts once the command has stopped for job control, or at once if that can't be told. */
  whenStopped(action: () => void): void
}

/** A way to start the command of `writefence run`: plainly, or under the kernel layer. */
export interface Launcher {
  launch(args: string[], env: Environment, inherited: number[], token: string): Promise<Command>
  /** Returns whether something of ours stays on, and will remove the run's folder later. `helpers` are our own children. */
  close(helpers: number[]): boolean
  exit(status: number): void
}
