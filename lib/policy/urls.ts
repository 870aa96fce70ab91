// Databases and services, and the rules that name them. All of it is plain data, and touches nothing.
import type { Rule, Scheme, UrlPattern } from './rules.js'
import { withoutTokens } from './secrets.js'

/** Every loopback address and Unix socket has the host `localhost`. Only a Unix socket may have no port. */
export interface Endpoint {
  host: string
  port: number | undefined
}

/** The other end of a connection. */
export interface Peer extends Endpoint {
  /** The address that the host led to, once that is known. */
  address?: string | undefined
  /** The path of a Unix socket. */
  socket?: string | undefined
  /** The connection is not made yet, and may find nobody there. */
  isPending?: boolean
  /** The very process that connects is the one that listens. */
  isOwn?: boolean
  /** It is a proxy, and has been asked to reach this place. */
  target?: Endpoint | undefined
  /** The name that the client has looked up to find the host. */
  alias?: string | undefined
  /** The client is Node, whose bytes are seen even under TLS. */
  isFromNode?: boolean
}

export interface UrlSubject {
  kind: 'url'
  scheme: Scheme
  /** The names that it goes by, the best one first. */
  endpoints: Endpoint[]
  /** A database, a Redis number or a request's path. Undefined for all that the server has. */
  name: string | undefined
  /** An `unread` connection has bytes that no reader understands, as a WebSocket has after its request. With `address`, only a rule for that decides. */
  action: 'connect' | 'address' | 'unread' | 'read' | 'change' | 'create'
}

export const USUAL_PORT: Record<Scheme, number> = { postgres: 5432, mysql: 3306, mongodb: 27017, redis: 6379, http: 80, https: 443, tcp: 0 }

export const isAddress = (host: string): boolean => /^[\d.]+$|:/.test(host)
export const isLoopback = (host: string): boolean =>
  /^(?:(?:.*\.)?localhost\.?|(?:::ffff:)?127(?:\.\d+){1,3}|0\.0\.0\.0|[0:]*:1?)$/i.test(host)
export const isUrl = (text: string): boolean => /^[a-z][a-z\d+.-]+:\/\//i.test(text)

export function endpointOf(host: string, port: number | undefined): Endpoint {
  const plain = host.replace(/^\[|\]$/g, '').toLowerCase()
  return { host: isLoopback(plain) ? 'localhost' : plain.replace(/^::ffff:(?=\d+\.)/, ''), port }
}

/** From `host:port`, which may have a user and a password before it. */
export function parseEndpoint(authority: string, usualPort?: number): Endpoint {
  const [, host = '', port] = /^(.*?)(?::(\d+))?$/s.exec(authority.slice(authority.lastIndexOf('@') + 1)) ?? []
  return endpointOf(host, port === undefined ? usualPort : Number(port))
}

/** An IP address of 4 or 16 bytes, as it is usually written. */
export function addressText(bytes: Buffer): string {
  if (bytes.length === 4 || bytes.toString('hex', 0, 12) === `${'0'.repeat(20)}ffff`) return bytes.subarray(-4).join('.')
  const groups = Array.from({ length: 8 }, (_, index) => bytes.readUInt16BE(index * 2).toString(16))
  return groups.join(':').replace(/(?:^|:)0(?::0)+(?::|$)/, '::')
}

/** The subject as messages and records show it. */
export function urlOf({ scheme, endpoints: [first], name = '' }: UrlSubject): string {
  const { host = '', port } = first ?? {}
  const showsPort = port !== undefined && !(scheme.startsWith('http') && port === USUAL_PORT[scheme])
  const database = name && `/${name.replace(/[%?#*/@; ]/g, encodeURIComponent).replaceAll('*', '%2A')}`
  const path = scheme.startsWith('http') ? withoutTokens(name) : database
  return `${scheme}://${host.includes(':') ? `[${host}]` : host}${showsPort ? `:${port}` : ''}${path}`
}

/** Matches without backtracking: each `*` takes the first place where the rest fits. */
function fits(glob: string | undefined, text: string): boolean {
  const [first = '', ...rest] = glob?.split(/\*+/) ?? ['', '']
  const last = rest.pop()
  if (last === undefined || !text.startsWith(first)) return text === first
  const end = rest.reduce((at, piece) => (at < 0 || !text.includes(piece, at) ? -1 : text.indexOf(piece, at) + piece.length), first.length)
  return end >= 0 && text.length - last.length >= end && text.endsWith(last)
}

/** A path's pattern covers what it matches and all below. */
function fitsPath(globs: string[], names: string[]): boolean {
  const [glob, ...rest] = globs
  if (glob === undefined) return true
  if (glob === '**') return fitsPath(rest, names) || (names.length > 0 && fitsPath(globs, names.slice(1)))
  return names.length > 0 && fits(glob, names[0] ?? '') && fitsPath(rest, names.slice(1))
}

/** Matching `**` takes a step for each name, so only the start of a very deep path is looked at. */
const namesIn = (path: string): string[] => path.split('/').filter(Boolean).slice(0, 64)

const fitsName = ({ scheme, name }: UrlPattern, text: string): boolean =>
  scheme.startsWith('http') ? fitsPath(namesIn(name ?? ''), namesIn(text)) : fits(name, text)

export const isHttp = ({ scheme }: { scheme: Scheme }): boolean => scheme === 'http' || scheme === 'https'

/** A database's host may take its protocol inside a WebSocket, on a port of its own, as Neon's does. */
export const mayBeInWebSocket = (pattern: UrlPattern, subject: UrlSubject): boolean =>
  subject.action === 'unread' &&
  isHttp(subject) &&
  !isHttp(pattern) &&
  pattern.scheme !== 'tcp' &&
  /[^*]/.test(pattern.host ?? '') &&
  fitsAddress({ ...pattern, port: pattern.host === 'localhost' ? (pattern.port ?? USUAL_PORT[pattern.scheme]) : undefined }, subject)

export const fitsAddress = ({ host, port }: UrlPattern, { endpoints }: UrlSubject): boolean =>
  endpoints.some(endpoint => fits(host, endpoint.host) && (port === undefined || (endpoint.port ?? port) === port))

function matches(pattern: UrlPattern, subject: UrlSubject, effect: Rule['effect']): boolean {
  if (mayBeInWebSocket(pattern, subject)) return true
  if (!fitsAddress(pattern, subject)) return false
  if (pattern.scheme === 'tcp') return true
  // Before any byte is sent, an `allow` that may yet fit keeps the connection open.
  if (subject.action === 'connect') return effect === 'allow'
  if (subject.scheme === 'tcp')
    return pattern.name === undefined && fitsAddress({ ...pattern, port: pattern.port ?? USUAL_PORT[pattern.scheme] }, subject)
  // What reaches every database of a server reaches one that is denied, and is not permitted by allowing one.
  return (
    pattern.scheme === subject.scheme &&
    (subject.name === undefined ? effect === 'deny' || pattern.name === undefined : fitsName(pattern, subject.name))
  )
}

const covers = (outer: UrlPattern, inner: UrlPattern): boolean =>
  (outer.scheme === 'tcp' || outer.scheme === inner.scheme) &&
  fits(outer.host, inner.host ?? '*') &&
  (outer.port === undefined ||
    inner.port === outer.port ||
    (inner.port === undefined && outer.name === undefined && inner.name !== undefined)) &&
  fitsName(outer, inner.name ?? '*')

/** As with paths, `allow` wins unless the `deny` names something inside it. */
export function ruleForUrl(rules: Rule[], subject: UrlSubject): Rule | undefined {
  const found = rules.flatMap(rule => (rule.urls ?? []).filter(url => matches(url, subject, rule.effect)).map(url => ({ rule, url })))
  const allows = found.filter(({ rule }) => rule.effect === 'allow')
  const stands = ({ rule, url }: (typeof found)[number]): boolean =>
    rule.effect === 'deny' && allows.every(allow => covers(allow.url, url) && !covers(url, allow.url))
  return (found.findLast(stands) ?? allows.at(-1))?.rule
}
