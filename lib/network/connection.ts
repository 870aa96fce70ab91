// Judges what a client sends on one connection. Every layer that sees a connection's bytes uses this.
import type { Enforcer } from '../engine/enforcer.js'
import type { ServiceAttempt } from '../policy/attempt.js'
import type { Scheme } from '../policy/rules.js'
import { urlOf, type Endpoint, type Peer } from '../policy/urls.js'
import { DENIED } from '../protocol/record.js'
import { quietly } from '../system/builtins.js'
import { RecentKeys } from '../system/recent.js'
import { attemptOn, attemptToConnect, isDatabasePort } from './attempts.js'
import { Conversation } from './conversation.js'
import { ExistenceChecks } from './existence-checks.js'
import { http } from './http.js'
import { mysql } from './mysql.js'
import { NOT_SEEN, noteCreated, warnUnchecked } from './notices.js'
import { postgres } from './postgres.js'
import type { Use, UseListener } from './reader.js'

const MAX_AWAITED = 16
const MAX_REMEMBERED = 100

/** Submits an attempt for the layer that watches the connection, which knows who the writer is. */
export type SubmitUse<Refusal> = (attempt: ServiceAttempt) => { refusal: Refusal | undefined; isAllFree: boolean }

/** A refused message, by its place among the bytes of one write, and the message to send instead. */
export interface Replacement {
  start: number
  end: number
  bytes: Buffer
}

export class Connection<Refusal> implements UseListener {
  /** Once the connection is refused, so is all that follows. */
  refusal: Refusal | undefined
  /** The messages of the latest write that are refused one by one. */
  replacements: Replacement[] = []
  /** The endpoint to which a proxy has been asked to connect. */
  target: Endpoint | undefined
  private readonly conversation = new Conversation(this)
  private readonly judged = new RecentKeys(MAX_REMEMBERED)
  private awaited: Array<(answer: Buffer) => boolean> = []
  private readonly checks: ExistenceChecks
  /** The databases whose use has gone ahead with a record. The run can't be said to have created those. */
  private readonly othersDatabases = new Set<string | undefined>()
  private writeStart = 0
  /** The latest write began with a message, so that a question can go before it. */
  private mayAsk = false
  private hasUsedDatabase = false
  private lastRequest: Use | undefined

  constructor(
    readonly peer: Peer,
    private readonly enforcer: Enforcer,
    private readonly submit: SubmitUse<Refusal>,
    private readonly options: { isSecure?: boolean; canReplace?: boolean } = {},
  ) {
    this.checks = new ExistenceChecks(enforcer)
  }

  get isReading(): boolean {
    return this.conversation.state === 'reading'
  }

  get hasOwnServer(): boolean {
    return this.enforcer.judges.some(judge => judge.servers.ownerOf(this.peer) === 'own')
  }

  get awaitsAnswer(): boolean {
    return this.awaited.length > 0
  }

  /** What the layer has to ask the server before the latest write may go. It passes the answer to `settle`, and not to the client. */
  get question(): Buffer | undefined {
    const name = this.refusal === undefined ? this.checks.next?.subject.name : undefined
    return name === undefined ? undefined : this.conversation.protocol?.existence?.question(name)
  }

  /** Reads the pieces of one write before it is sent. The layer then looks at `refusal`, `replacements` and `question`. */
  send(pieces: Buffer[]): void {
    const { conversation } = this
    if (this.refusal !== undefined || !this.isReading) return
    this.writeStart = conversation.input.position + conversation.input.held
    this.mayAsk = conversation.input.isBetweenMessages
    if (this.replacements.length > 0) this.replacements = []
    for (const piece of pieces) conversation.feed(piece)
    if (!this.isReading) this.giveUp()
  }

  /** Any answer but the expected one leads to the refusal that was due anyway. */
  settle(answer: Buffer): void {
    const attempt = this.checks.next
    if (!attempt) return
    this.checks.remove(attempt)
    if (!quietly(() => this.conversation.protocol?.existence?.saysAbsent(answer))) this.refusal = this.submit(attempt).refusal
  }

  stopAwaiting(): void {
    this.awaited = []
  }

  receive(answer: Buffer): void {
    const [first] = this.awaited
    quietly(() => first?.(answer) && this.awaited.shift())
  }

  use(use: Use): void {
    const isRequest = use.scheme.startsWith('http')
    // HTTP on a Unix socket is judged by the socket's path.
    if (this.refusal !== undefined || (isRequest && this.peer.socket !== undefined)) return
    if (isRequest) this.lastRequest = use
    else this.hasUsedDatabase = true
    // Only a rule can forbid a request that reads.
    if (isRequest && use.action === 'read' && !this.enforcer.watches.urlRules) return
    const key = `${use.action} ${use.name} ${use.authority}`
    if (this.judged.has(key)) return
    const attempt = attemptOn(this.peer, use, this.target, this.options.isSecure === true)
    if (use.mayBeAbsent && this.mayAsk) this.checks.add(attempt)
    if (this.checks.has(use.name)) return
    const { refusal, isAllFree } = this.submit(attempt)
    if (refusal !== undefined) return this.refuse(attempt, refusal)
    if (!isRequest && !isAllFree) this.othersDatabases.add(use.name)
    // A request is recorded for each test that makes it, and a database's use once for a connection.
    if (!isRequest || isAllFree) this.judged.add(key)
  }

  isFree(scheme: Scheme, name: string): boolean {
    return this.enforcer.preview(attemptOn(this.peer, { scheme, name, action: 'change', verb: '' }, this.target)).length === 0
  }

  tunnel(target: Endpoint): void {
    this.target = target
    this.refusal ??= this.submit(attemptToConnect(this.peer, 'connect', target)).refusal
  }

  warnPartlyChecked(why: string, database: Pick<Use, 'scheme' | 'name'>): void {
    warnUnchecked(
      this.enforcer,
      attemptOn(this.peer, { ...database, action: 'change', verb: '' }, this.target),
      `was not fully checked: ${why}`,
    )
  }

  awaitAnswer(onAnswer: (answer: Buffer) => boolean): void {
    if (!this.awaited.includes(onAnswer)) this.awaited = [...this.awaited.slice(1 - MAX_AWAITED), onAnswer]
  }

  created(scheme: Scheme, name: string): void {
    if (!this.othersDatabases.has(name))
      noteCreated(this.enforcer, attemptOn(this.peer, { scheme, name, action: 'create', verb: '' }, this.target))
  }

  private refuse({ subject }: ServiceAttempt, refusal: Refusal): void {
    const { input, protocol } = this.conversation
    const [start, end] = [input.messageStart - this.writeStart, input.position - this.writeStart]
    // Nothing can take the place of a message whose start has been sent.
    if (!this.options.canReplace || !protocol?.failingMessage || start < 0) this.refusal = refusal
    else if (this.replacements.at(-1)?.start !== start)
      this.replacements.push({ start, end, bytes: protocol.failingMessage(`${DENIED}: writefence protects ${urlOf(subject)}`) })
  }

  /** The rest of the connection can't be read, and is judged by its address. After a request it is a WebSocket, and has that URL. */
  private giveUp(): void {
    const { protocol, state, why } = this.conversation
    const { peer, target, lastRequest } = this
    const isDatabase = protocol === postgres || protocol === mysql || isDatabasePort((target ?? peer).port)
    // Any other Unix socket is judged by its path.
    if (this.refusal !== undefined || (peer.socket !== undefined && !isDatabase && (state === 'unknown' || protocol === http))) return
    // Where a use has been judged already, only a rule for the address can refuse the rest.
    const attempt =
      state === 'unknown' && lastRequest
        ? attemptOn(peer, { ...lastRequest, action: 'unread', verb: 'connect' }, target, this.options.isSecure)
        : attemptToConnect(peer, this.hasUsedDatabase ? 'address' : 'unread', target)
    const { refusal, isAllFree } = this.submit(attempt)
    this.refusal = refusal
    if (state === 'lost') warnUnchecked(this.enforcer, attempt, `was not checked: writefence lost track of it (${why})`)
    else if (isDatabase && isAllFree) warnUnchecked(this.enforcer, attempt, NOT_SEEN)
  }
}
