// The one place that decides whether a run may touch something. It looks at nothing but its arguments.
import type { Action } from './policy.js'
import { isUsers, type Rule, type RuleKind } from './rules.js'
import { isNamedForTests, type Scheme, type UrlSubject } from './urls.js'

export type Subject =
  | { kind: 'path'; path: string; action: Action | 'read' }
  | { kind: 'socket'; path: string; action: Action | 'connect' }
  | { kind: 'process'; pid: number }
  | UrlSubject

/** What is known about a subject. Some facts are costly to gather, so `decide` reads each one only when it needs it. */
export interface Facts {
  /** The built-in rules: whether what belongs to someone else is free, pointed out or protected. */
  defaults: boolean | 'wide'
  /** The rule that has the last word on the subject. */
  rule: Rule | undefined
  /** The same as `defaults`, for databases and services. */
  network?: 'report' | 'block' | 'ignore'
  /** The server is on this machine, and began to listen during the run. */
  isOwnServer?: boolean
  /** The socket is named like a database's. */
  isDatabaseSocket?: boolean
  /** The socket or the process was there before the run. */
  isOlder?: boolean
  /** The process that asks has been refused the service manager's socket. */
  wasRefusedManager?: boolean
  /** The system is sure to refuse the call. */
  isDoomed?: boolean
  /** The run created the database. */
  isMade?: boolean
  owner?: Owner
}

/** Whose a path in the workspace is. Only an `older-file` is someone else's. */
export type Owner = 'absent' | 'folder' | 'made' | 'output' | 'remembered' | 'snapshot' | 'made-unseen' | 'older-file'

/** Why something is protected, where no rule says so. */
export type OthersReason = 'outside' | 'older-file' | 'older-socket' | 'older-process' | ServiceReason
export type ServiceReason = 'database' | 'maintenance' | 'redis' | 'request'
/** These two protect what could not be judged: a failure of the fence's own, and a hard link that leads around shadow mode's copies. */
export type DoubtReason = 'unchecked' | 'uncovered-link'
export type FreeReason =
  'no-rule' | 'absent' | 'folder' | 'output' | 'made' | 'remembered' | 'snapshot' | 'made-unseen' | 'own-server' | 'for-tests' | 'harmless'
/** Where a rule decides, the reason is its kind. */
export type Reason = RuleKind | OthersReason | DoubtReason | FreeReason

export interface Verdict {
  /** What is `noted` goes ahead, and is pointed out in the summary. */
  outcome: 'free' | 'noted' | 'protected'
  reason: Reason
  /** The rule that protects the subject, or that would have left it free. */
  rule: Rule | undefined
}

export function decide(subject: Subject, facts: Facts): Verdict {
  const { rule } = facts
  switch (subject.kind) {
    case 'path':
      if (subject.action === 'read') return rule && isUsers(rule) ? byRule(rule) : free(facts)
      if (rule && (rule.kind !== 'workspace' || !facts.defaults)) return byRule(rule)
      if (rule) return decideOwner(facts)
      return facts.defaults && !facts.isDoomed ? someoneElses('outside', facts) : free(facts)
    case 'socket':
      if (rule?.effect === 'deny' && subject.action !== 'connect') return byRule(rule)
      // What is sent there is judged, as on the database's port.
      if (facts.network === 'block' && facts.isDatabaseSocket) return free(facts)
      if (rule?.kind === 'bus' && !facts.wasRefusedManager) return free(facts)
      return isOthers(facts, ['user', 'quiet', 'own', 'tool', 'plumbing']) ? someoneElses('older-socket', facts) : free(facts)
    case 'url':
      return rule ? byRule(rule) : decideService(subject, facts)
    case 'process':
      return isOthers(facts, ['user', 'quiet']) ? someoneElses('older-process', facts) : free(facts)
  }
}

function decideOwner(facts: Facts): Verdict {
  const { owner } = facts
  return owner === 'older-file' ? someoneElses(owner, facts) : free(facts, owner)
}

const MAINTENANCE: Partial<Record<Scheme, string[]>> = { postgres: ['postgres', 'template1'], mysql: [''], mongodb: ['admin'] }

function decideService(subject: UrlSubject, facts: Facts): Verdict {
  const { scheme, name, action } = subject
  const reason = facts.network === 'ignore' || scheme === 'tcp' ? 'no-rule' : reasonByName(subject)
  if (reason === 'no-rule' || reason === 'harmless' || reason === 'for-tests') return free(facts, reason)
  if (reason === 'database' && name !== undefined && (action === 'create' || facts.isMade)) return free(facts, 'made')
  return facts.isOwnServer
    ? free(facts, 'own-server')
    : { outcome: facts.network === 'block' ? 'protected' : 'noted', reason, rule: undefined }
}

function reasonByName({ scheme, endpoints, name, action }: UrlSubject): ServiceReason | 'harmless' | 'for-tests' {
  if (scheme === 'redis') return endpoints[0]?.host === 'localhost' && name !== undefined && name !== '0' ? 'for-tests' : 'redis'
  if (scheme.startsWith('http'))
    return action === 'read' || /\/-\/npm\/v1\/security\/(?:advisories\/bulk|audits(?:\/quick)?)$/.test(name ?? '') ? 'harmless' : 'request'
  if (MAINTENANCE[scheme]?.includes(name ?? '')) return action === 'read' ? 'harmless' : 'maintenance'
  return isNamedForTests(name ?? '') ? 'for-tests' : 'database'
}

/** Whether it is older than the run, and no rule of the kinds in `freeing` allows it. */
function isOthers({ defaults, rule, isOlder }: Facts, freeing: RuleKind[]): boolean {
  return defaults !== false && isOlder === true && !(rule?.effect === 'allow' && freeing.includes(rule.kind))
}

const byRule = (rule: Rule): Verdict => ({ outcome: rule.effect === 'deny' ? 'protected' : 'free', reason: rule.kind, rule })

const free = ({ rule }: Facts, reason: FreeReason = 'no-rule'): Verdict => ({ outcome: 'free', reason, rule })

function someoneElses(reason: OthersReason, { defaults }: Facts): Verdict {
  return { outcome: defaults === 'wide' ? 'protected' : 'noted', reason, rule: undefined }
}
