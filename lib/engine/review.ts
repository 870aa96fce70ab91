import type { Assessment, Attempt, Finding } from '../policy/attempt.js'
import type { Environment } from '../protocol/environment.js'
import type { Format, RecordFields } from '../protocol/record.js'
import type { RunHeader } from '../protocol/run.js'
import type { LogRecord } from '../types.js'
import type { Judge } from './judge.js'

/** Who made an attempt, as far as the layer that saw it can tell. */
export type Writer = Pick<
  RecordFields,
  'pid' | 'command' | 'stack' | 'spawnedAt' | 'parents' | 'program' | 'ancestry' | 'requested' | 'test' | 'phase' | 'testId'
> & {
  /** The writer's environment, which is searched for the variable that a path came from. None of its values is recorded. */
  env?: Environment
  /** The test is the one that started the writer, and not one that runs in it. */
  inheritsTest?: boolean
  /** The script that the writer was started with. */
  script?: string
}

/** Who is asking the engine: a layer, on behalf of the process that made the attempt. */
export interface Asker {
  layer: 'hook' | 'kernel'
  /** This is costly, so it is called only when there is something to record. */
  identify(): Writer
  format?: Format
}

export const isInnocent = (review: Review | undefined): boolean =>
  !review || (review.findings.length === 0 && !review.refusal && review.sequels.every(({ notes }) => notes.length === 0))

/** What all the enclosing runs have to say about an attempt. Nothing has been recorded yet. */
export interface Review {
  attempt: Attempt
  /** What each run that objects has found. */
  findings: Array<{ run: RunHeader; finding: Finding }>
  /** What each run is to point out and to enter in its ledger, if the attempt goes ahead. */
  sequels: Array<{ run: RunHeader; judge: Judge } & Pick<Assessment, 'notes' | 'events'>>
  /** What becomes of the attempt. */
  action: LogRecord['action']
  /** The finding that stops the attempt, if one does. */
  refusal: Finding | undefined
}
