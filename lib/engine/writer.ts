import type { Attempt } from '../policy/attempt.js'
import type { Environment } from '../protocol/environment.js'
import type { Maker, RecordFields } from '../protocol/record.js'
import type { RunVerdict } from './run-verdict.js'

/** Who made an attempt, as far as the layer that saw it can tell. */
export interface WriterFields extends Maker, Pick<RecordFields, 'parents' | 'program' | 'ancestry'> {
  /** The writer's environment, which is searched for the variable that a path came from. None of its values is recorded. */
  env?: Environment
  /** The test is the one that started the writer, and not one that runs in it. */
  inheritsTest?: boolean
  /** The script that the writer was started with. */
  script?: string
  /** The attempt's paths as the writer passed them, if the layer has made them absolute. */
  passed?: { path: string | undefined; from?: string | undefined }
  /** The record is to be about this larger attempt, of which the submitted one is a step. */
  partOf?: Attempt
}

/** The process that makes an attempt. A layer passes this with each attempt, and the engine asks it only what it needs to know. */
export interface Writer {
  /** This is costly, so it is called only when there is something to record. */
  describe(): WriterFields
  isSavingSnapshot?(): boolean
  /** Whether the process is a Node, whose hook has told of the entries that it makes. */
  hasHook?(): boolean
  /** Lets a layer correct the verdicts by what only it can see. */
  correct?(verdicts: RunVerdict[]): RunVerdict[]
  /** One write can be seen twice, as first by the hook and then by the kernel layer. This leaves out the verdicts that have a record. */
  withoutRecorded?(verdicts: RunVerdict[], isRefused: boolean): RunVerdict[]
}
