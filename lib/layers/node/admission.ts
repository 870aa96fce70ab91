// Takes an intercepted call to the engine, and tells the engine who made it.
import { Enforcer, type Answer } from '../../engine/enforcer.js'
import type { RunVerdict } from '../../engine/judge.js'
import { describeRefusal } from '../../engine/refusal.js'
import type { Writer, WriterFields } from '../../engine/writer.js'
import type { Attempt } from '../../policy/attempt.js'
import { commandText } from '../../protocol/command-text.js'
import { extendChain, findChain, parseChain, testOf, type SpawnChain, type TestInfo } from '../../protocol/spawn-chain.js'
import { bare, captureStackTrace, execPath, pid, realEnv } from '../../system/intrinsics.js'
import { basename, shorten } from '../../system/paths.js'
import { captureStack, spawnSites, stackOf, type CallStack } from './callers.js'
import type { Interceptor } from './interceptor.js'
import { isSavingSnapshot } from './runners/snapshots.js'

/** What a guard knows about a call that Node carries out later than the user made it. */
export interface Origin extends Pick<Writer, 'withoutRecorded'>, Pick<WriterFields, 'partOf'> {
  callStack?: CallStack
  test?: TestInfo
}

/** The engine's answer, with the error that the caller is to get in place of the call. */
export type HookAnswer = Omit<Answer, 'refusal'> & { refusal: Error | undefined }

export class Admission {
  readonly enforcer: Enforcer
  private knownChain: SpawnChain | undefined

  constructor(private readonly interceptor: Interceptor) {
    const onActivity = (): void => interceptor.onActivity?.()
    this.enforcer = new Enforcer(interceptor.inheritance.token, { layer: 'hook', writer: this.writerAt({}), onActivity })
  }

  get chain(): SpawnChain {
    return (this.knownChain ??= parseChain(this.interceptor.inheritance.chain) ?? findChain(pid, this.enforcer.runs[0]?.root.pid ?? pid))
  }

  /** The chain of a process that is being spawned now, or of a thread if there is no `parent`. */
  childChain(parent: number | undefined): SpawnChain {
    const { interceptor } = this
    interceptor.onActivity?.()
    interceptor.beforeServers()
    const stack = stackOf(captureStack())
    const test = interceptor.tests.current(stack)
    if (test?.test !== undefined) interceptor.tests.whenEnded(test.testId, testId => this.enforcer.tell({ type: 'test-ended', testId }))
    return extendChain(this.chain, parent, spawnSites(stack), test)
  }

  submit(attempt: Attempt, origin: Origin = {}): HookAnswer {
    // A write may be the sign for a program outside the run to start a server.
    if (this.interceptor.unlistedRun?.network === 'block') this.interceptor.beforeServers()
    const answer = this.enforcer.submit(attempt, this.writerAt(origin))
    return { ...answer, refusal: answer.refusal && refusalError(attempt, answer.refusal) }
  }

  private writerAt(origin: Origin): Writer {
    const { callStack, test, partOf, withoutRecorded } = bare(origin)
    const stack = (): string => stackOf(callStack ?? captureStack())
    return {
      describe: () => ({ ...this.describe(stack(), test), partOf }),
      isSavingSnapshot: () => isSavingSnapshot(stack()),
      withoutRecorded,
    }
  }

  private describe(stack: string, own = this.interceptor.tests.current(stack)): WriterFields {
    const { argv, execArgv } = this.interceptor
    const [, script, ...args] = argv
    const shown = script === undefined ? execArgv : [shorten(script, this.enforcer.runs.at(-1)?.project), ...args]
    const { chain } = this
    const test = { ...testOf(chain, own), inheritsTest: own?.test === undefined }
    const command = commandText([basename(execPath), ...shown])
    return { command, stack, spawnedAt: chain.sites, parents: chain.parents, ...test, script, env: realEnv }
  }
}

function refusalError(attempt: Attempt, verdict: RunVerdict): Error {
  const { message, ...fields } = describeRefusal(attempt, verdict)
  // The fields are defined, not assigned, since a setter on Object.prototype would swallow them.
  const error = Object.defineProperties(new Error(message), Object.getOwnPropertyDescriptors(fields))
  captureStackTrace(error, Admission.prototype.submit)
  return error
}
