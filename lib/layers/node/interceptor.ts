import { Enforcer } from '../../engine/enforcer.js'
import { describeRefusal } from '../../engine/refusal.js'
import type { Review, Writer } from '../../engine/review.js'
import { noteListeners } from '../../engine/servers.js'
import { settleNames } from '../../journal/ledger.js'
import { withAllFields, type Attempt, type Finding } from '../../policy/attempt.js'
import { resolve } from '../../policy/resolve.js'
import { commandText } from '../../protocol/command-text.js'
import type { RunHeader } from '../../protocol/run.js'
import { extendChain, findChain, parseChain, testOf, type SpawnChain, type TestInfo } from '../../protocol/spawn-chain.js'
import { toPath } from '../../system/bytes.js'
import { execPath, pid, realEnv } from '../../system/intrinsics.js'
import { basename, dirname, join, shorten } from '../../system/paths.js'
import { captureStack, captureStackTrace, spawnSites, stackOf, type CallStack } from './callers.js'
import { OwnServers } from './own-servers.js'
import { TestContext } from './runners/context.js'
import { isSavingSnapshot } from './runners/snapshots.js'
import type { Inheritance } from './threads.js'
import { Traffic } from './traffic.js'
import { TreeOperations, type TreeOperation } from './trees.js'

export type AfterCall = (failed: boolean, result?: unknown) => void

/** Every intercepted call in this thread passes through here on its way to the engine. */
export class Interceptor {
  enforcer: Enforcer
  /** Stands in for the stack while Node acts on an earlier call of the user's, as when a stream opens its file. */
  callStack: CallStack | undefined
  /** The root wants to know when there may be something for it to report. */
  onActivity: (() => void) | undefined
  /** The processes that this thread has started. Off Linux nothing else tells that one of them is the run's own. */
  readonly children = new Set<number>()
  readonly trees = new TreeOperations()
  readonly ownServers = new OwnServers()
  /** Undefined until the thread has a connection that needs reading. */
  trafficSoFar: Traffic | undefined
  /** Set in a root until it has noted which servers are older than its run. */
  unlistedRun: RunHeader | undefined
  private knownTest: TestInfo | undefined
  readonly tests = new TestContext()
  private knownChain: SpawnChain | undefined
  private readonly argv = [...process.argv]
  private readonly execArgv = [...process.execArgv]

  /** `preloaded` says that the hook came by our own `--require`, so that no code can have captured an unwrapped function. */
  constructor(
    private readonly inheritance: Inheritance,
    private readonly preloaded: boolean,
  ) {
    this.enforcer = this.enforcerFor(inheritance.token)
  }

  enforcerFor(token: string): Enforcer {
    return new Enforcer(token, { layer: 'hook', identify: () => this.writer() })
  }

  get traffic(): Traffic {
    return (this.trafficSoFar ??= new Traffic(this))
  }

  /** Whether anything may be sent to this server. */
  isFreeServer(address: string, port: number | undefined): boolean {
    return !this.enforcer.hasUrlRules && this.ownServers.has(address, port)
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
    if (test?.test !== undefined) this.tests.whenEnded(test.testId, testId => this.enforcer.testHasEnded(testId))
    return extendChain(this.chain, parent, spawnSites(stack), test)
  }

  /** Judges and records an attempt. Returns the error that the caller is to get in place of it, if any. */
  check(attempt: Attempt): Error | undefined {
    const outcome = this.admit(attempt)
    return typeof outcome === 'function' ? undefined : outcome
  }

  /** Records an attempt on behalf of an earlier call, and gives the refusal if there is one. */
  enforceFor(review: Review, callStack: CallStack, test: TestInfo | undefined): Error | undefined {
    Object.assign(this, { callStack, knownTest: test })
    try {
      const error = this.enforce(review)
      if (!error) this.proceed(review)
      return error
    } finally {
      this.callStack = this.knownTest = undefined
    }
  }

  /** Called before anything that could lead to a new server. */
  beforeServers(): void {
    const run = this.unlistedRun
    this.unlistedRun = undefined
    if (run) noteListeners(run)
  }

  /** Like `check`, for a caller that learns how the call ends. If that matters, it gives a function to tell. */
  admit(given: Attempt, byBuffer = false): Error | AfterCall | undefined {
    const attempt = withAllFields(given)
    // A write may be the sign for a program outside the run to start a server.
    if (this.unlistedRun?.network === 'block' && !attempt.path.includes('writefence-cache')) this.beforeServers()
    const tree =
      this.trees.enclosing(attempt) ??
      (this.preloaded ? undefined : this.trees.unwrapped(attempt, byBuffer, whole => this.begin(whole, false)))
    const review = tree?.review?.refusal ? undefined : this.review(attempt)
    const decisive = tree?.review ?? review
    return (decisive && this.enforce(decisive, tree)) ?? (review && this.proceed(review))
  }

  /** Who the writer is matters only for an older file, so only then is the stack read. */
  private review(attempt: Attempt): Review | undefined {
    const review = this.enforcer.review(attempt)
    const meetsOlderFile = review?.sequels.some(({ names }) => names.some(({ type }) => type === 'older'))
    return meetsOlderFile && isSavingSnapshot(stackOf(captureStack())) ? this.enforcer.review({ ...attempt, savesSnapshot: true }) : review
  }

  private proceed(review: Review): AfterCall | undefined {
    const { attempt } = review
    this.onActivity?.()
    if (attempt.op === 'mkdtemp') return (failed, result) => this.afterMkdtemp(review, failed ? undefined : result)
    const pending = this.enforcer.proceed(review)
    if (pending.length === 0) return undefined
    return failed => {
      if (failed || attempt.savesSnapshot) settleNames(pending)
    }
  }

  /** The folder's name is known only now, and nobody else has heard it yet. */
  private afterMkdtemp(review: Review, result: unknown): void {
    const made = toPath(result) ?? toPath((result as { path?: unknown } | undefined)?.path)
    if (made === undefined) return
    for (const name of review.sequels.flatMap(({ names }) => names)) name.path = join(dirname(name.path), basename(made))
    this.enforcer.proceed(review)
  }

  /** Like `check`, for an API that throws its errors. */
  demand(attempt: Attempt | undefined): void {
    const error = attempt && this.check(attempt)
    if (error) throw error
  }

  /** Judges a call as a whole. Undefined if it is innocent, or part of another. What a `filtered` copy touches shows only as it goes. */
  begin(attempt: Attempt, filtered: boolean): TreeOperation | undefined {
    const review = this.review(attempt)
    const callStack = review && (this.callStack ?? captureStack())
    // The steps of an asynchronous call have no line of the user's on their stack.
    if (review && !review.refusal && !filtered) this.enforcer.pointOut(review, () => this.writer(callStack))
    if (!callStack || (!review.refusal && review.findings.length === 0) || this.trees.enclosing(attempt)?.recorded) return undefined
    const root = resolve(attempt.path || '.', false).path
    return { attempt, root, callStack, review: filtered ? undefined : review, recorded: false, running: true }
  }

  enforce(review: Review, tree?: TreeOperation): Error | undefined {
    if (review.findings.length > 0) {
      this.onActivity?.()
      if (!tree?.recorded) this.enforcer.record({ ...review, attempt: tree?.attempt ?? review.attempt }, this.writer(tree?.callStack))
      if (tree && review.findings.some(({ finding }) => finding.kind !== 'read' || tree.review)) tree.recorded = true
    }
    return review.refusal && refusalError(review.attempt, review.refusal)
  }

  writer(callStack = this.callStack ?? captureStack()): Writer {
    const [, script, ...args] = this.argv
    const shown = script === undefined ? this.execArgv : [shorten(script, this.enforcer.runs.at(-1)?.project), ...args]
    const { chain } = this
    const stack = stackOf(callStack)
    const own = this.knownTest ?? this.tests.current(stack)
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
  captureStackTrace(error, Interceptor.prototype.enforce)
  return error
}
