// There is nothing to protect in a database that does not exist. So the server is asked before a statement that names one is refused.
import { actionOf } from '../engine/actions.js'
import type { Enforcer } from '../engine/enforcer.js'
import type { ServiceAttempt } from '../policy/attempt.js'
import { isUsers } from '../policy/rules.js'

const MAX_CHECKS = 16
/** Such a name can be put into a question with no escaping. */
const PLAIN_NAME = /^[\w$-]{1,64}$/

/** The attempts of one write that are refused unless their database is absent. */
export class ExistenceChecks {
  private readonly attempts = new Map<string | undefined, ServiceAttempt>()

  constructor(private readonly enforcer: Enforcer) {}

  get next(): ServiceAttempt | undefined {
    return this.attempts.size === 0 ? undefined : this.attempts.values().next().value
  }

  has(name: string | undefined): boolean {
    return this.attempts.has(name)
  }

  /** Takes the attempt only if it would be refused now, and not for a rule of the user's. A question can then do no harm. */
  add(attempt: ServiceAttempt): void {
    const { name = '' } = attempt.subject
    if (!PLAIN_NAME.test(name) || this.attempts.size >= MAX_CHECKS || this.has(name)) return
    const blocked = this.enforcer.preview(attempt).filter(verdict => actionOf(verdict) === 'blocked')
    if (blocked.length > 0 && blocked.every(({ rule }) => !rule || !isUsers(rule))) this.attempts.set(name, attempt)
  }

  remove({ subject }: ServiceAttempt): void {
    this.attempts.delete(subject.name)
  }
}
