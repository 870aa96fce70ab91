// What the guards of one JavaScript thread have in common. It takes their calls to the engine, and tells the engine who made each.
import type * as Threads from 'node:worker_threads'
import { ALL_FREE, Enforcer, type Answer } from '../../engine/enforcer.js'
import type { RunVerdict } from '../../engine/run-verdict.js'
import { describeRefusal } from '../../engine/refusal.js'
import type { Writer, WriterFields } from '../../engine/writer.js'
import { noteListeners } from '../../ownership/servers.js'
import type { Attempt } from '../../policy/attempt.js'
import { blocksServices } from '../../policy/services.js'
import { commandText } from '../../protocol/command-text.js'
import type { RunHeader } from '../../protocol/run.js'
import { encodeChain, extendChain, findChain, parseChain, testOf, type SpawnChain, type TestInfo } from '../../protocol/spawn-chain.js'
import { builtin, captureStackTrace, execPath, noPrototype, pid, realEnv } from '../../system/builtins.js'
import { keepCompiledCode } from '../../system/compiled-code.js'
import { basename, shorten } from '../../system/paths.js'
import { captureStack, spawnSites, stackOf, type CallStack } from './callers.js'
import { THREAD_DATA_KEY, type Inheritance } from './inheritance.js'
import { TestContext } from './runners/context.js'
import { isSavingSnapshot } from './runners/snapshots.js'

/** What a guard knows about a call that Node carries out later than the user made it. */
export interface Origin extends Pick<Writer, 'withoutRecorded'>, Pick<WriterFields, 'partOf'> {
  callStack?: CallStack
  test?: TestInfo
}

/** The engine's answer, with the error that the caller is to get in place of the call. */
export type HookAnswer = Omit<Answer, 'refusal'> & { refusal: Error | undefined }

/** A guard intercepts one family of calls, and turns them into attempts. It knows no other guard. */
export interface Guard {
  install(host: Host): void
}

export class Host {
  readonly enforcer: Enforcer
  readonly tests = new TestContext()
  /** The processes that this thread has started. Off Linux nothing else tells that one of them is the run's own. */
  readonly children = new Set<number>()
  /** In a root, this is called when there may be something to report. */
  private onActivity: (() => void) | undefined
  /** In a root, this is its run, until the servers that were listening before the run have been noted. */
  private runWithoutListeners: RunHeader | undefined
  private knownChain: SpawnChain | undefined
  private readonly argv = [...process.argv]
  private readonly execArgv = [...process.execArgv]

  /** `isPreloaded` says that the hook came by our own `--require`, so that no code can have captured an unwrapped function. */
  constructor(
    readonly inheritance: Inheritance,
    readonly isPreloaded: boolean,
  ) {
    this.enforcer = new Enforcer(inheritance.token, { layer: 'hook', writer: this.writerAt({}), onActivity: () => this.onActivity?.() })
  }

  /** Judges and records an attempt. The attempt is undefined if the call's arguments name nothing. */
  readonly submit = (attempt: Attempt | undefined, origin: Origin = {}): HookAnswer => {
    if (!attempt) return ALL_FREE
    // A write may prompt a program outside the run to start a server.
    if (this.runWithoutListeners && blocksServices(this.runWithoutListeners)) this.beforeServers()
    const answer = this.enforcer.submit(attempt, this.writerAt(origin))
    keepCompiledCode(attempt.effect === 'remove' ? 'removed' : answer.pending ? 'made' : 'wrote')
    return { ...answer, refusal: answer.refusal && refusalError(attempt, answer.refusal, this.submit) }
  }

  /** Like `submit`, but it throws the refusal. */
  readonly submitOrThrow = (attempt: Attempt | undefined, origin?: Origin): void => {
    const { refusal } = this.submit(attempt, origin)
    if (refusal) throw refusal
  }

  becomeRoot(token: string, onActivity: () => void): void {
    if (token !== this.enforcer.token) this.enforcer.join(token)
    this.onActivity = onActivity
    this.runWithoutListeners = this.enforcer.runs.at(-1)
  }

  /** Notes which servers are listening already. Guards call it before anything that could start a new one. */
  beforeServers(): void {
    const run = this.runWithoutListeners
    this.runWithoutListeners = undefined
    if (run) noteListeners(run)
  }

  get chain(): SpawnChain {
    return (this.knownChain ??= parseChain(this.inheritance.chain) ?? findChain(pid, this.enforcer.runs[0]?.root.pid ?? pid))
  }

  /** The chain of a process that is being spawned now, or of a thread if there is no `parent`. */
  childChain(parent: number | undefined): SpawnChain {
    this.onActivity?.()
    this.beforeServers()
    const stack = stackOf(captureStack())
    const test = this.tests.current(stack)
    if (test?.test !== undefined) this.tests.whenEnded(test.testId, testId => this.enforcer.tell({ type: 'test-ended', testId }))
    return extendChain(this.chain, parent, spawnSites(stack), test)
  }

  /** Passes the run on to the next thread that starts. A Worker has a `script`, and Node's own threads have none. */
  passToThread(script?: string, hasOwnVariables?: boolean): Inheritance {
    const chain = encodeChain(script === undefined ? this.chain : this.childChain(undefined))
    const inheritance = { token: this.enforcer.token, chain, script, hasOwnVariables }
    builtin<typeof Threads>('worker_threads').setEnvironmentData(THREAD_DATA_KEY, inheritance)
    return inheritance
  }

  private writerAt(origin: Origin): Writer {
    const { callStack, test, partOf, withoutRecorded } = noPrototype(origin)
    const stack = (): string => stackOf(callStack ?? captureStack())
    return {
      describe: () => ({ ...this.describe(stack(), test), partOf }),
      isSavingSnapshot: () => isSavingSnapshot(stack()),
      withoutRecorded,
    }
  }

  private describe(stack: string, own = this.tests.current(stack)): WriterFields {
    const [, script, ...args] = this.argv
    const shown = script === undefined ? this.execArgv : [shorten(script, this.enforcer.runs.at(-1)?.project), ...args]
    const { chain } = this
    const test = { ...testOf(chain, own), inheritsTest: own?.test === undefined }
    const command = commandText([basename(execPath), ...shown])
    return { command, stack, spawnedAt: chain.sites, parents: chain.parents, ...test, script, env: realEnv }
  }
}

function refusalError(attempt: Attempt, verdict: RunVerdict, topFrame: Host['submit']): Error {
  const { message, ...fields } = describeRefusal(attempt, verdict)
  // The fields are defined, not assigned, since a setter on Object.prototype would swallow them.
  const error = Object.defineProperties(new Error(message), Object.getOwnPropertyDescriptors(fields))
  captureStackTrace(error, topFrame)
  return error
}
