import type { Verdict } from '../policy/decide.js'
import type { Rule } from '../policy/rules.js'
import type { OwnershipEvent } from '../protocol/events.js'
import type { RunHeader, RunSettings } from '../protocol/run.js'
import type { LogRecord } from '../types.js'

/** A verdict, with what the engine knows about it besides. */
export interface RunVerdict<Run extends RunSettings = RunHeader> extends Verdict {
  run: Run
  /** What the run learns if the attempt goes ahead. */
  event: OwnershipEvent | undefined
  /** The subject may be an older file, which has to be kept if the attempt goes ahead. */
  mayNeedKeeping: boolean
  /** The subject is a new entry in this place, which the run may leave behind or has to log. */
  newIn?: 'temp' | 'workspace' | 'scratch-home' | undefined
  /** Why a protected older file counts as someone else's. */
  why?: LogRecord['why']
  /** For a URL, the services that the run knows by a variable. */
  services?: Rule[]
  /** One of the user's `quiet` rules protects it. */
  isQuiet: boolean
  /** A private copy of the path could not stand in for it, as for a socket that is in use. */
  cannotBeShadowed: boolean
}
