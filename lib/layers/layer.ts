import type { Environment } from '../protocol/environment.js'
import type { LayerInfo, RunHeader } from '../protocol/run.js'

/**
 * A layer turns the calls of one runtime into attempts, and gives them to an `Enforcer`.
 * The rest of writefence knows a layer only by this description.
 */
export interface Layer extends LayerInfo {
  /** The variables that put this layer into a new process, given the environment that the process would have had. */
  variables(env: Environment, run: RunHeader): Environment
  /** Takes those variables out again, in a fenced process that would otherwise show them to its program. */
  hide?(env: Environment): void
}

export function setOrDelete(env: Environment, name: string, value: string): void {
  if (value === '') delete env[name]
  else if (env[name] !== value) env[name] = value
}
