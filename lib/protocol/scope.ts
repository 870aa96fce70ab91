import { watchesNetwork, type RunHeader } from './run.js'
import { headersIn } from './token.js'

/** The runs that a process is in, and what they ask it to watch. Knowing this takes none of their rules. */
export class Scope {
  /** Outermost first. Each judges every attempt by its own rules. */
  readonly runs: RunHeader[]
  readonly watchReads: boolean
  readonly watchNetwork: boolean
  readonly hasUrlRules: boolean
  /** The runs that have no layer which sees every program. The guards, and all warnings about what the hook misses, are for these. */
  readonly partlySeen: RunHeader[]

  constructor(readonly token: string) {
    this.runs = headersIn(token)
    this.partlySeen = this.runs.filter(run => !run.hasKernelLayer)
    this.watchNetwork = this.runs.some(watchesNetwork)
    this.hasUrlRules = this.runs.some(run => run.hasUrlRules)
    this.watchReads = this.runs.some(run => run.reads !== 'ignore')
  }
}
