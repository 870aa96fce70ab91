// Turns a use of a database or a service into an attempt for the engine to judge.
import type { ServiceAttempt } from '../policy/attempt.js'
import { endpointOf, isAddress, parseEndpoint, USUAL_PORT, type Endpoint, type Peer, type UrlSubject } from '../policy/urls.js'
import type { Members } from '../system/builtins.js'
import { requestUse } from './http.js'
import type { Use } from './reader.js'

export const isDatabasePort = (port: number | undefined): boolean =>
  (['postgres', 'mysql', 'mongodb', 'redis'] as const).some(scheme => USUAL_PORT[scheme] === port)

/** PostgreSQL has its port in its socket's name. */
export const portOfSocket = (socket: string): number | undefined => Number(/\.s\.PGSQL\.(\d+)$/.exec(socket)?.[1]) || undefined

export function attemptOn(peer: Peer, use: Use, tunnel?: Endpoint, isSecure = false): ServiceAttempt {
  const { name, action, verb, authority, isProxied } = use
  const scheme = use.scheme === 'http' && isSecure && !isProxied ? 'https' : use.scheme
  const named = authority === undefined ? undefined : parseEndpoint(authority, USUAL_PORT[scheme])
  const target = isProxied ? named : tunnel
  // A Host header or an alias is more telling than an IP address, so it then comes first.
  const others = [...(named ? [named] : []), ...(peer.alias ? [endpointOf(peer.alias, peer.port)] : [])]
  const endpoints = target ? [target] : isAddress(peer.host) ? [...others, peer] : [peer, ...others]
  const subject: UrlSubject = { kind: 'url', scheme, endpoints, name, action }
  const isElsewhere = target !== undefined && (target.host !== peer.host || target.port !== peer.port)
  return { op: verb, effect: 'use', subject, peer: isElsewhere ? { ...peer, target } : peer }
}

/** The attempt to open a connection, or to go on with one that no reader can follow. */
export const attemptToConnect = (peer: Peer, action: 'connect' | 'address' | 'unread', tunnel?: Endpoint): ServiceAttempt =>
  attemptOn(peer, { scheme: 'tcp', name: undefined, action, verb: 'connect' }, tunnel)

/** The attempt of a request that is known by its URL. `address` is where its host has led, if it has a connection by now. */
export function attemptOnRequest(method: unknown, url: string, address?: string): ServiceAttempt | undefined {
  const use = /^https?:\/\//i.test(url) && typeof method === 'string' ? requestUse(method.toUpperCase(), url) : undefined
  if (use?.authority === undefined || use.verb === 'CONNECT') return undefined
  return attemptOn({ ...parseEndpoint(use.authority, USUAL_PORT[use.scheme]), address, isPending: true }, use)
}

/** The method and the URL that a call of `fetch` is given. */
export function fetchArguments([input, options]: unknown[]): [method: unknown, url: string] {
  const request = Object(input) as Members
  return [
    (options as Members | undefined)?.method ?? request.method ?? 'GET',
    String(typeof input === 'string' ? input : (request.url ?? request.href)),
  ]
}
