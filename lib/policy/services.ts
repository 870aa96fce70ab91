// Whose a database or a service is. Like `decide`, which calls it, it looks at nothing but its arguments.
import { isNamedForRealData, isNamedForTests, isPlainlyForTests } from './names.js'
import type { Rule, Scheme, UrlPattern } from './rules.js'
import { fitsAddress, isHttp, mayBeInWebSocket, ruleForUrl, type UrlSubject } from './urls.js'

export type Network = 'report' | 'block' | 'wide' | 'ignore'

export const blocksServices = ({ network }: { network: Network }): boolean => network === 'block' || network === 'wide'

/** All but an `older` server began to listen during the run. A remote one counts as older, since nothing tells. */
export type ServerOwner = 'own' | 'container' | 'outsider' | 'older'

export interface ServiceFacts {
  network: Network
  /** The services that env files and test variables name, and the user's `disposable` URLs. */
  services: Rule[]
  /** The client is Node, and whether the server is in the client's own thread. */
  isFromNode: boolean
  isSameThread: boolean
  /** The run created the database. */
  wasCreated(): boolean
  serverOwner(): ServerOwner
}

/** `"block"` protects for these reasons, on a server that is older than the run. */
type NameReason = 'database' | 'maintenance' | 'redis' | 'whole-server' | 'request'
/** Only `"wide"` protects for these, and nothing does for `unread-local`. */
export type ServiceReason = NameReason | 'real-name' | 'default-name' | 'others-server' | 'unread' | 'unread-local'
export type FreeServiceReason = 'no-rule' | 'harmless' | 'made' | 'own-server' | 'for-tests'

interface Decision {
  outcome: 'free' | 'noted' | 'protected'
  reason: ServiceReason | FreeServiceReason | Rule['kind']
  rule: Rule | undefined
}

/** A named service has this for the name of its database if the env file does not tell it. */
export const UNKNOWN_NAME = '*'

const MAINTENANCE: Partial<Record<Scheme, string[]>> = {
  postgres: ['postgres', 'template1'],
  mysql: ['', 'mysql', 'information_schema', 'performance_schema', 'sys'],
  mongodb: ['admin'],
}
const AUDIT_REQUEST = /\/-\/npm\/v1\/security\/(?:advisories\/bulk|audits(?:\/quick)?)$/

const free = (reason: Decision['reason'], rule?: Rule): Decision => ({ outcome: 'free', reason, rule })

/** For a use that none of the user's `deny` and `allow` rules covers. */
export function decideService(subject: UrlSubject, facts: ServiceFacts): Decision {
  const { action, name = '' } = subject
  if (facts.network === 'ignore' || action === 'connect' || action === 'unseen') return free('no-rule')
  const byName = reasonByName(subject)
  if (byName === 'harmless') return free(byName)
  // Such a server can reach real data only through this thread too, and that is judged in its turn.
  if (facts.isSameThread) return free('own-server')
  const isDatabase = subject.name !== undefined && subject.scheme !== 'redis' && !isHttp(subject)
  if (isDatabase && byName !== 'maintenance' && (action === 'create' || facts.wasCreated())) return free('made')

  const isRemote = subject.endpoints[0]?.host !== 'localhost'
  const othersBecause = (reason: Decision['reason'], rule?: Rule): Decision => {
    const isBlockedByName = facts.network === 'block' && byName !== 'for-tests' && byName !== 'unread' && facts.serverOwner() === 'older'
    return { outcome: facts.network === 'wide' || isBlockedByName ? 'protected' : 'noted', reason, rule }
  }

  const named = envFileNaming(subject, facts.services)
  if (named && !(isHttp(subject) && facts.serverOwner() === 'own')) {
    const mayHoldTestDatabases = byName === 'unread' && !isRemote && named.urls?.[0]?.name !== undefined
    return mayHoldTestDatabases ? { outcome: 'noted', reason: 'unread-local', rule: undefined } : othersBecause('env-file', named)
  }
  const declared = declaredForTests(subject, facts.services)
  if (declared) return free(declared.kind, declared)

  if (isDatabase && isNamedForRealData(name))
    return othersBecause(byName === 'database' && facts.serverOwner() === 'older' ? byName : 'real-name')
  const isDefaultName = isDatabase && isRemote && name === 'test'
  if (byName === 'for-tests' && !isDefaultName) return free(byName)
  // What other programs send under TLS is mostly a download.
  if (byName === 'unread' && !facts.isFromNode) return free('no-rule')
  const owner = facts.serverOwner()
  if (owner === 'own' || owner === 'container') return free('own-server')
  if (byName === 'unread') return isRemote ? othersBecause(byName) : { outcome: 'noted', reason: 'unread-local', rule: undefined }
  return othersBecause(byName === 'for-tests' ? 'default-name' : owner === 'outsider' ? 'others-server' : byName)
}

type NameVerdict = NameReason | 'harmless' | 'for-tests' | 'unread'

function reasonByName(subject: UrlSubject): NameVerdict {
  const { scheme, endpoints, name, action } = subject
  if (action === 'unread') return action
  if (isHttp(subject)) return action === 'read' || AUDIT_REQUEST.test(name ?? '') ? 'harmless' : 'request'
  if (name === undefined) return 'whole-server'
  if (scheme === 'redis') return endpoints[0]?.host === 'localhost' && name !== '0' ? 'for-tests' : 'redis'
  if (MAINTENANCE[scheme]?.includes(name)) return action === 'read' ? 'harmless' : 'maintenance'
  return isNamedForTests(name) ? 'for-tests' : 'database'
}

/** The protocol need not agree, since an env file often leaves it out. One address has one server. */
export const isAtService = (service: UrlPattern, subject: UrlSubject): boolean =>
  mayBeInWebSocket(service, subject) || (fitsAddress(service, subject) && (isHttp(subject) || !isHttp(service)))

export const envFileNaming = (subject: UrlSubject, services: Rule[]): Rule | undefined =>
  services.find(rule => rule.kind === 'env-file' && rule.urls?.some(service => namesRealData(service, subject)))

function namesRealData(service: UrlPattern, subject: UrlSubject): boolean {
  const { name = UNKNOWN_NAME } = service
  if (!isAtService(service, subject) || isPlainlyForTests(name)) return false
  return (
    subject.name === undefined || isHttp(subject) || (name === UNKNOWN_NAME ? reasonByName(subject) !== 'for-tests' : name === subject.name)
  )
}

/** A test variable frees the database that it names, and never a whole server or a request. */
function declaredForTests(subject: UrlSubject, services: Rule[]): Rule | undefined {
  const frees = (service: UrlPattern): boolean =>
    !isHttp(service) &&
    isAtService(service, subject) &&
    (subject.action === 'unread' || (!isHttp(subject) && subject.name !== undefined && service.name === subject.name))
  const disposable = services.filter(({ kind }) => kind === 'disposable')
  return ruleForUrl(disposable, subject) ?? services.find(rule => rule.kind === 'test-variable' && rule.urls?.some(frees))
}
