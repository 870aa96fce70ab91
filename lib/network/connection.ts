// Turns what a client sends into attempts. Every layer that sees a connection's bytes uses this.
import { Enforcer } from '../engine/enforcer.js'
import { isInnocent } from '../engine/review.js'
import { writeLine } from '../journal/ledger.js'
import type { Attempt } from '../policy/attempt.js'
import { isAddress, urlOf, USUAL_PORT, type Endpoint, type Peer, type Scheme, type UrlSubject } from '../policy/urls.js'
import { programText } from '../protocol/command-text.js'
import { quietly } from '../system/disk.js'
import { Conversation } from './conversation.js'
import { requestUse } from './http.js'
import { mysql } from './mysql.js'
import { postgres } from './postgres.js'
import type { Audience, Use } from './reader.js'

const MAX_AWAITED = 16

export const isDatabasePort = (port: number | undefined): boolean =>
  (['postgres', 'mysql', 'mongodb', 'redis'] as const).some(scheme => USUAL_PORT[scheme] === port)

/** PostgreSQL has its port in its socket's name. */
export const portOfSocket = (socket: string): number | undefined => Number(/\.s\.PGSQL\.(\d+)$/.exec(socket)?.[1]) || undefined

/** What a connection asks of the layer that watches it. */
export interface Watcher<Refusal> {
  enforcer: Enforcer
  check(attempt: Attempt): Refusal | undefined
}

export function attemptOn(peer: Peer, { scheme, name, action, verb, host, isProxied }: Use, tunnel?: Endpoint, isSecure = false): Attempt {
  const port = host?.port ?? USUAL_PORT[isSecure ? 'https' : 'http']
  const named = host && { host: host.host, port }
  const target = isProxied ? named : tunnel
  // A Host header says more than a bare address does.
  const dialled = [peer, ...(named ? [named] : [])]
  const endpoints = target ? [target] : isAddress(peer.host) ? dialled.reverse() : dialled
  const subject: UrlSubject = {
    kind: 'url',
    scheme: scheme === 'http' && isSecure && !isProxied ? 'https' : scheme,
    endpoints,
    name,
    action,
  }
  return { op: verb, effect: 'use', path: urlOf(subject), use: { subject, peer } }
}

/** The attempt to open a connection, or to go on with one that no reader can follow. */
export const attemptToConnect = (peer: Peer, action: 'connect' | 'unread', tunnel?: Endpoint): Attempt =>
  attemptOn(peer, { scheme: 'tcp', name: undefined, action, verb: 'connect' }, tunnel)

export class Connection<Refusal> implements Audience {
  /** Once something is refused, so is all that follows. */
  refusal: Refusal | undefined
  /** Where a proxy has been asked to lead. */
  target: Endpoint | undefined
  private readonly conversation = new Conversation(this)
  private readonly judged = new Set<string>()
  private awaited: Array<(answer: Buffer) => boolean> = []
  private hasSeenUse = false

  constructor(
    readonly peer: Peer,
    private readonly watcher: Watcher<Refusal>,
    private readonly isSecure = false,
  ) {}

  get isReading(): boolean {
    return this.conversation.state === 'reading'
  }

  get awaitsAnswer(): boolean {
    return this.awaited.length > 0
  }

  /** Gives the refusal if these bytes must not reach the server. */
  send(chunk: Buffer): Refusal | undefined {
    const { conversation } = this
    if (this.refusal !== undefined || !this.isReading) return this.refusal
    conversation.feed(chunk)
    if (conversation.state === 'lost') this.giveUp(`writefence lost track of it (${conversation.why})`)
    // After a request that was read, the rest of an upgraded connection needs no word.
    else if (conversation.state === 'unknown' && !this.hasSeenUse) this.cannotRead()
    return this.refusal
  }

  /** For a connection whose bytes no reader will get, or understands. */
  cannotRead(): void {
    const { protocol } = this.conversation
    const isDatabase = protocol === postgres || protocol === mysql || isDatabasePort((this.target ?? this.peer).port)
    this.giveUp(isDatabase ? 'it is encrypted, or its bytes could not be seen' : undefined)
  }

  stopAwaiting(): void {
    this.awaited = []
  }

  receive(answer: Buffer): void {
    const [first] = this.awaited
    quietly(() => first?.(answer) && this.awaited.shift())
  }

  use(use: Use): void {
    // HTTP on a Unix socket is judged by the socket's path.
    if (this.refusal !== undefined || (this.peer.socket !== undefined && use.scheme.startsWith('http'))) return
    this.hasSeenUse = true
    const key = `${use.action} ${use.name} ${use.host?.host}`
    if (this.judged.has(key)) return
    if (this.judged.size > 100) this.judged.clear()
    const attempt = attemptOn(this.peer, use, this.target, this.isSecure)
    this.refusal = this.watcher.check(attempt)
    // A request is recorded for each test that makes it, and a database's use once for a connection.
    if (!use.scheme.startsWith('http') || isInnocent(this.watcher.enforcer.review(attempt))) this.judged.add(key)
  }

  tunnel(target: Endpoint): void {
    this.target = target
    this.refusal ??= this.watcher.check(attemptToConnect(this.peer, 'connect', target))
  }

  awaitAnswer(hear: (answer: Buffer) => boolean): void {
    this.awaited = [...this.awaited.slice(1 - MAX_AWAITED), hear]
  }

  created(scheme: Scheme, name: string): void {
    const { path } = attemptOn(this.peer, { scheme, name, action: 'create', verb: 'CREATE' }, this.target)
    for (const run of this.watcher.enforcer.runs) writeLine(run, 'ledger', { type: 'created', url: path })
  }

  /** Only rules that name an address can judge it now. If none does, the summary says `why` it was not checked. */
  private giveUp(why: string | undefined): void {
    const { enforcer, check } = this.watcher
    const attempt = attemptToConnect(this.peer, 'unread', this.target)
    this.refusal ??= check(attempt)
    if (why === undefined || this.refusal !== undefined) return
    const msg = `a connection to ${attempt.path} was not checked: ${why}. Name its address under "deny" or "allow"`
    enforcer.warn(msg, enforcer.runsThatCannotJudge(attempt), programText)
  }
}

/** The attempt of a request that is known by its URL, before any connection is made. */
export function attemptOnRequest(method: unknown, url: string): Attempt | undefined {
  const use = /^https?:\/\//i.test(url) && typeof method === 'string' ? requestUse(method.toUpperCase(), url) : undefined
  return use?.host && use.verb !== 'CONNECT' ? attemptOn({ ...use.host, isPending: true }, use) : undefined
}
