// Takes an intercepted call to the engine, and tells the engine who made it.
import { Enforcer } from '../../engine/enforcer.js'
import { describeRefusal } from '../../engine/refusal.js'
import type { Review, Writer } from '../../engine/review.js'
import { withAllFields, type Attempt, type Finding } from '../../policy/attempt.js'
import { resolve } from '../../policy/resolve.js'
import { commandText } from '../../protocol/command-text.js'
import { extendChain, findChain, parseChain, testOf, type SpawnChain, type TestInfo } from '../../protocol/spawn-chain.js'
import { toPath } from '../../system/bytes.js'
import { captureStackTrace, execPath, pid, realEnv } from '../../system/intrinsics.js'
import { basename, dirname, join, shorten } from '../../system/paths.js'
import { captureStack, spawnSites, stackOf, type CallStack } from './callers.js'
import type { AfterCall, Interceptor } from './interceptor.js'
import { isSavingSnapshot } from './runners/snapshots.js'
import { TreeOperations, type TreeOperation } from './trees.js'

export class Admission {
  readonly trees = new TreeOperations()
  private knownEnforcer: Enforcer | undefined
  private knownTest: TestInfo | undefined
  private knownChain: SpawnChain | undefined

  constructor(private readonly interceptor: Interceptor) {}

  /** A new one is made when the thread begins a nested run. */
  get enforcer(): Enforcer {
    const { token } = this.interceptor.scope
    if (this.knownEnforcer?.token !== token) this.knownEnforcer = new Enforcer(token, { layer: 'hook', identify: () => this.writer() })
    return this.knownEnforcer
  }

  get chain(): SpawnChain {
    const { inheritance, scope } = this.interceptor
    return (this.knownChain ??= parseChain(inheritance.chain) ?? findChain(pid, scope.runs[0]?.root.pid ?? pid))
  }

  /** The chain of a process that is being spawned now, or of a thread if there is no `parent`. */
  childChain(parent: number | undefined): SpawnChain {
    const { interceptor } = this
    interceptor.onActivity?.()
    interceptor.beforeServers()
    const stack = stackOf(captureStack())
    const test = interceptor.tests.current(stack)
    if (test?.test !== undefined) interceptor.tests.whenEnded(test.testId, testId => this.enforcer.testHasEnded(testId))
    return extendChain(this.chain, parent, spawnSites(stack), test)
  }

  admit(given: Attempt, byBuffer: boolean): Error | AfterCall | undefined {
    const { interceptor } = this
    const attempt = withAllFields(given)
    // A write may be the sign for a program outside the run to start a server.
    if (interceptor.unlistedRun?.network === 'block') interceptor.beforeServers()
    const tree =
      this.trees.enclosing(attempt) ??
      (interceptor.preloaded ? undefined : this.trees.unwrapped(attempt, byBuffer, whole => this.begin(whole, false)))
    const review = tree?.review?.refusal ? undefined : this.review(attempt)
    const decisive = tree?.review ?? review
    return (decisive && this.enforce(decisive, tree)) ?? (review && this.proceed(review))
  }

  /** Records an attempt on behalf of an earlier call, and gives the refusal if there is one. */
  enforceFor(review: Review, callStack: CallStack, test: TestInfo | undefined): Error | undefined {
    this.interceptor.callStack = callStack
    this.knownTest = test
    try {
      const error = this.enforce(review)
      if (!error) this.proceed(review)
      return error
    } finally {
      this.interceptor.callStack = this.knownTest = undefined
    }
  }

  /** Judges a call as a whole. Undefined if it is innocent, or part of another. What a `filtered` copy touches shows only as it goes. */
  begin(attempt: Attempt, filtered: boolean): TreeOperation | undefined {
    const review = this.review(attempt)
    const callStack = review && (this.interceptor.callStack ?? captureStack())
    // The steps of an asynchronous call have no line of the user's on their stack.
    if (review && !review.refusal && !filtered) this.enforcer.pointOut(review, () => this.writer(callStack))
    if (!callStack || (!review.refusal && review.findings.length === 0) || this.trees.enclosing(attempt)?.recorded) return undefined
    const root = resolve(attempt.path || '.', false).path
    return { attempt, root, callStack, review: filtered ? undefined : review, recorded: false, running: true }
  }

  enforce(review: Review, tree?: TreeOperation): Error | undefined {
    if (review.findings.length > 0) {
      this.interceptor.onActivity?.()
      if (!tree?.recorded) this.enforcer.record({ ...review, attempt: tree?.attempt ?? review.attempt }, this.writer(tree?.callStack))
      if (tree && review.findings.some(({ finding }) => finding.kind !== 'read' || tree.review)) tree.recorded = true
    }
    return review.refusal && refusalError(review.attempt, review.refusal)
  }

  /** Who the writer is matters only for an older file, so only then is the stack read. */
  private review(attempt: Attempt): Review | undefined {
    const review = this.enforcer.review(attempt)
    const meetsOlderFile = review?.sequels.some(({ events }) => events.some(({ event }) => event.type === 'changed-older'))
    return meetsOlderFile && isSavingSnapshot(stackOf(captureStack())) ? this.enforcer.review({ ...attempt, savesSnapshot: true }) : review
  }

  private proceed(review: Review): AfterCall | undefined {
    const { attempt } = review
    this.interceptor.onActivity?.()
    if (attempt.op === 'mkdtemp') return (failed, result) => this.afterMkdtemp(review, failed ? undefined : result)
    const pending = this.enforcer.proceed(review)
    if (pending.length === 0) return undefined
    return failed => {
      for (const call of pending) call.end(failed)
    }
  }

  /** The folder's name is known only now, and nobody else has heard it yet. */
  private afterMkdtemp(review: Review, result: unknown): void {
    const made = toPath(result) ?? toPath((result as { path?: unknown } | undefined)?.path)
    if (made === undefined) return
    for (const { event } of review.sequels.flatMap(({ events }) => events))
      if ('path' in event) event.path = join(dirname(event.path), basename(made))
    this.enforcer.proceed(review)
  }

  private writer(callStack = this.interceptor.callStack ?? captureStack()): Writer {
    const { argv, execArgv, scope, tests } = this.interceptor
    const [, script, ...args] = argv
    const shown = script === undefined ? execArgv : [shorten(script, scope.runs.at(-1)?.project), ...args]
    const { chain } = this
    const stack = stackOf(callStack)
    const own = this.knownTest ?? tests.current(stack)
    const test = { ...testOf(chain, own), inheritsTest: own?.test === undefined }
    return {
      command: commandText([basename(execPath), ...shown]),
      stack,
      spawnedAt: chain.sites,
      parents: chain.parents,
      ...test,
      script,
      env: realEnv,
    }
  }
}

function refusalError(attempt: Attempt, finding: Finding): Error {
  const { message, ...fields } = describeRefusal(attempt, finding)
  // The fields are defined, not assigned, since a setter on Object.prototype would swallow them.
  const error = Object.defineProperties(new Error(message), Object.getOwnPropertyDescriptors(fields))
  captureStackTrace(error, Admission.prototype.enforce)
  return error
}
