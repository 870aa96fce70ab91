import type { Enforcer } from '../../engine/enforcer.js'
import { noteListeners } from '../../ownership/servers.js'
import type { Attempt } from '../../policy/attempt.js'
import type { RunHeader } from '../../protocol/run.js'
import { keepCompiledCode } from '../../system/compiled-code.js'
import { Admission, type HookAnswer, type Origin } from './admission.js'
import type { CallStack } from './callers.js'
import { OwnServers } from './own-servers.js'
import { TestContext } from './runners/context.js'
import type { Inheritance } from './threads.js'
import { Traffic } from './traffic.js'
import { TreeOperations } from './trees.js'

/** Every intercepted call in this thread passes through here on its way to the engine. */
export class Interceptor {
  readonly admission: Admission
  readonly enforcer: Enforcer
  readonly trees = new TreeOperations(this)
  /** Stands in for the stack while Node acts on an earlier call of the user's, as when a stream opens its file. */
  callStack: CallStack | undefined
  /** The root wants to know when there may be something for it to report. */
  onActivity: (() => void) | undefined
  /** Set in a root until it has noted which servers are older than its run. */
  unlistedRun: RunHeader | undefined
  /** Undefined until the thread has a connection that needs reading. */
  trafficSoFar: Traffic | undefined
  /** The processes that this thread has started. Off Linux nothing else tells that one of them is the run's own. */
  readonly children = new Set<number>()
  readonly ownServers = new OwnServers()
  readonly tests = new TestContext()
  readonly argv = [...process.argv]
  readonly execArgv = [...process.execArgv]

  /** `preloaded` says that the hook came by our own `--require`, so that no code can have captured an unwrapped function. */
  constructor(
    readonly inheritance: Inheritance,
    readonly isPreloaded: boolean,
  ) {
    this.admission = new Admission(this)
    this.enforcer = this.admission.enforcer
  }

  get traffic(): Traffic {
    return (this.trafficSoFar ??= new Traffic(this))
  }

  /** Judges and records an attempt. Returns the error that the caller is to get in place of it, if any. */
  check(attempt: Attempt): Error | undefined {
    return this.submit(attempt, { callStack: this.callStack }).refusal
  }

  submit(attempt: Attempt, origin?: Origin): HookAnswer {
    const answer = this.admission.submit(attempt, origin)
    keepCompiledCode(attempt.effect === 'remove' ? 'removed' : answer.pending ? 'made' : 'wrote')
    return answer
  }

  /** Like `check`, for an API that throws its errors. */
  demand(attempt: Attempt | undefined): void {
    const error = attempt && this.check(attempt)
    if (error) throw error
  }

  /** Whether anything may be sent to this server. */
  isFreeServer(address: string, port: number | undefined): boolean {
    return !this.enforcer.watches.urlRules && this.ownServers.has(address, port)
  }

  /** Called before anything that could lead to a new server. */
  beforeServers(): void {
    const run = this.unlistedRun
    this.unlistedRun = undefined
    if (run) noteListeners(run)
  }
}
