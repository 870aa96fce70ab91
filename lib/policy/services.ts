// Whose a database or a service is. Like `decide`, which calls it, it looks at nothing but its arguments.
import { isNamedForRealData, isNamedForTests, isPlainlyForTests } from './names.js'
import type { Rule, Scheme, UrlPattern } from './rules.js'
import { fitsAddress, isHttp, mayBeInWebSocket, ruleForUrl, type Peer, type UrlSubject } from './urls.js'

export type Network = 'report' | 'block' | 'wide' | 'ignore'

export const blocksServices = ({ network }: { network: Network }): boolean => network === 'block' || network === 'wide'

/** All but an `older` server began to listen during the run. A remote one counts as older, and another account's as a `container`. */
export type ServerOwner = 'own' | 'container' | 'outsider' | 'older'

export interface ServiceFacts {
  network: Network
  /** The services that env files and test variables name, and the user's `disposable` URLs. */
  services: Rule[]
  peer: Partial<Peer>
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

const UNREAD_LOCAL: Decision = { outcome: 'noted', reason: 'unread-local', rule: undefined }

/** For a use that none of the user's `deny` and `allow` rules covers. The numbers are those of the table in docs/network.md. */
export function decideService(subject: UrlSubject, facts: ServiceFacts): Decision {
  const { action, name = '' } = subject
  const { network, peer, services } = facts
  if (network === 'ignore' || action === 'connect' || action === 'address') return free('no-rule')
  const byName = reasonByName(subject)
  if (byName === 'harmless') return free(byName)
  // A server in the client's own thread can reach real data only through that thread too, which is judged in its turn.
  if (peer.isOwn && !peer.target) return free('own-server')

  const isDatabase = subject.name !== undefined && subject.scheme !== 'redis' && !isHttp(subject)
  const isRemote = subject.endpoints[0]?.host !== 'localhost'
  const othersBecause = (reason: Decision['reason'], rule?: Rule): Decision => {
    const isBlockedByName = network === 'block' && byName !== 'for-tests' && byName !== 'unread' && facts.serverOwner() === 'older'
    return { outcome: network === 'wide' || isBlockedByName ? 'protected' : 'noted', reason, rule }
  }

  // 2. What the run has created.
  if (isDatabase && byName !== 'maintenance' && (action === 'create' || facts.wasCreated())) return free('made')
  // 3. What an env file names. A file that leaves out the database's name says less than a test variable that gives it.
  const declared = declaredForTests(subject, services)
  const named = envFileNaming(subject, services, declared !== undefined)
  if (named && !((isHttp(subject) || peer.socket !== undefined) && facts.serverOwner() === 'own'))
    return byName === 'unread' && !isRemote && named.urls?.[0]?.name !== undefined ? UNREAD_LOCAL : othersBecause('env-file', named)
  // 4. What is declared to be for the tests.
  if (declared) return free(declared.kind, declared)
  // 5. A name that says its data is real.
  if (isDatabase && isNamedForRealData(name))
    return othersBecause(byName === 'database' && facts.serverOwner() === 'older' ? byName : 'real-name')
  // 6 and 7. The name is tried first where it frees, since that costs less. What other programs send under TLS is mostly a download.
  if (byName === 'for-tests' && !(isDatabase && isRemote && name === 'test')) return free(byName)
  if (byName === 'unread' && !peer.isFromNode) return free('no-rule')
  const owner = facts.serverOwner()
  if (owner === 'own' || owner === 'container') return free('own-server')
  if (byName === 'unread') return isRemote ? othersBecause(byName) : UNREAD_LOCAL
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

/** At a port the protocol need not agree, since an env file often leaves it out. Only the protocol tells Unix sockets apart. */
export function isAtService(service: UrlPattern, subject: UrlSubject): boolean {
  const hasPort = subject.endpoints[0]?.port !== undefined
  const fitsProtocol = hasPort ? isHttp(subject) || !isHttp(service) : service.scheme === subject.scheme
  return mayBeInWebSocket(service, subject) || (fitsProtocol && fitsAddress(service, subject))
}

export function envFileNaming(subject: UrlSubject, services: Rule[], needsName = false): Rule | undefined {
  const namesRealData = (service: UrlPattern): boolean => {
    const { name = UNKNOWN_NAME } = service
    if (!isAtService(service, subject) || isPlainlyForTests(name)) return false
    if (subject.name === undefined || isHttp(subject)) return true
    return name === UNKNOWN_NAME ? !needsName && reasonByName(subject) !== 'for-tests' : name === subject.name
  }
  return services.find(rule => rule.kind === 'env-file' && rule.urls?.some(namesRealData))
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
