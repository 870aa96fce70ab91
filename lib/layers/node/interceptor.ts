import type { Enforcer } from '../../engine/enforcer.js'
import type { Attempt } from '../../policy/attempt.js'
import type { RunHeader } from '../../protocol/run.js'
import { Scope } from '../../protocol/scope.js'
import { keepCompiledCode } from '../../system/compiled-code.js'
import type { Admission } from './admission.js'
import type { CallStack } from './callers.js'
import type { Engine } from './engine.js'
import { OwnServers } from './own-servers.js'
import { TestContext } from './runners/context.js'
import type { Inheritance } from './threads.js'
import type { Traffic } from './traffic.js'

export type AfterCall = (failed: boolean, result?: unknown) => void

/** The code that many processes never need. Each function is called when its part is first used. */
export interface Parts {
  engine: () => Engine
  traffic: () => typeof Traffic
}

/** Every intercepted call in this thread passes through here on its way to the engine. */
export class Interceptor {
  scope: Scope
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
  private knownAdmission: Admission | undefined

  /** `preloaded` says that the hook came by our own `--require`, so that no code can have captured an unwrapped function. */
  constructor(
    readonly inheritance: Inheritance,
    readonly preloaded: boolean,
    private readonly parts: Parts,
  ) {
    this.scope = new Scope(inheritance.token)
  }

  get engine(): Engine {
    return this.parts.engine()
  }

  get admission(): Admission {
    return (this.knownAdmission ??= new this.engine.Admission(this))
  }

  get enforcer(): Enforcer {
    return this.admission.enforcer
  }

  get traffic(): Traffic {
    return (this.trafficSoFar ??= new (this.parts.traffic())(this))
  }

  /** Judges and records an attempt. Returns the error that the caller is to get in place of it, if any. */
  check(attempt: Attempt): Error | undefined {
    const outcome = this.admit(attempt)
    return typeof outcome === 'function' ? undefined : outcome
  }

  /** Like `check`, for a caller that learns how the call ends. If that matters, it gives a function to tell. */
  admit(attempt: Attempt, byBuffer = false): Error | AfterCall | undefined {
    const outcome = this.admission.admit(attempt, byBuffer)
    keepCompiledCode(attempt.effect === 'remove' ? 'removed' : typeof outcome === 'function' ? 'made' : 'wrote')
    return outcome
  }

  /** Like `check`, for an API that throws its errors. */
  demand(attempt: Attempt | undefined): void {
    const error = attempt && this.check(attempt)
    if (error) throw error
  }

  /** Whether anything may be sent to this server. */
  isFreeServer(address: string, port: number | undefined): boolean {
    return !this.scope.hasUrlRules && this.ownServers.has(address, port)
  }

  /** Called before anything that could lead to a new server. */
  beforeServers(): void {
    const run = this.unlistedRun
    this.unlistedRun = undefined
    if (run) this.engine.noteListeners(run)
  }
}
