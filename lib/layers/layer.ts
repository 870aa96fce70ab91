import type { Environment } from '../protocol/environment.js'
import type { RunHeader } from '../protocol/run.js'

/** A program that is about to be started. */
export interface Launch {
  file: string
  /** With the program's own name first. */
  args: string[]
  env: Environment
  cwd: string
  uid: number | undefined
}

/**
 * A layer turns the calls of one runtime into attempts, and gives them to an `Enforcer`.
 * The rest of writefence knows a layer only by this description.
 */
export interface Layer {
  /** The name of the environment variable that loads the layer, such as NODE_OPTIONS. The user may have values in it too. */
  loaderVariable?: string
  /** The variables that put this layer into a new process, given the environment that the process would have had. */
  variables?(env: Environment, run: RunHeader): Environment
  /** Takes those variables out again, in a fenced process that would otherwise show them to its program. */
  hide?(env: Environment): void
  /** Whether the layer will load into this program. */
  guards?(launch: Launch): boolean
  /** The launch's arguments, changed so that the command line itself does not drop the layer. */
  keepLoaded?(launch: Launch): string[]
  /** Why a run can't begin in this very process, if it is one of the layer's runtime. */
  whyNoRoot?(): string | undefined
  /** How `doctor` tries the layer: code that has `cp` for child_process, and is to make `file`. */
  probe?: { title: string; code: string }
}

export function setOrDelete(env: Environment, name: string, value: string): void {
  if (value === '') delete env[name]
  else if (env[name] !== value) env[name] = value
}
