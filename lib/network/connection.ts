// Judges what a client sends on one connection. Every layer that sees a connection's bytes uses this.
import { actionOf } from '../engine/actions.js'
import type { Enforcer } from '../engine/enforcer.js'
import type { Judge } from '../engine/judge.js'
import type { Writer } from '../engine/writer.js'
import type { ServiceAttempt } from '../policy/attempt.js'
import { isNamedForTests } from '../policy/names.js'
import { isUsers, type Scheme } from '../policy/rules.js'
import { urlOf, type Endpoint, type Peer } from '../policy/urls.js'
import { programText } from '../protocol/command-text.js'
import { CREATED_DATABASE, DENIED, LEVELS } from '../protocol/record.js'
import { watchesNetwork } from '../protocol/run.js'
import { quietly } from '../system/builtins.js'
import { RecentKeys } from '../system/recent.js'
import { attemptOn, attemptToConnect, isDatabasePort } from './attempts.js'
import { Conversation } from './conversation.js'
import { http } from './http.js'
import { mysql } from './mysql.js'
import { postgres } from './postgres.js'
import type { Use, UseListener } from './reader.js'

const MAX_AWAITED = 16
const MAX_REMEMBERED = 100
/** Such a name can be put into a question with no escaping. */
const PLAIN_NAME = /^[\w$-]{1,64}$/

/** Submits an attempt for the layer that watches the connection, which knows who the writer is. */
export type SubmitUse<Refusal> = (attempt: ServiceAttempt) => { refusal: Refusal | undefined; isAllFree: boolean }

/** Says that a connection was not checked, in each run that has no rule for its address and did not start its server. */
export function warnUnchecked(enforcer: Enforcer, attempt: ServiceAttempt, why: string, writer?: Writer): void {
  const cannotJudge = (judge: Judge): boolean => {
    const { outcome, rule } = judge.verdictOn(attempt.subject, attempt)
    return (
      judge.run.network !== 'ignore' && !(rule && isUsers(rule)) && (outcome !== 'free' || judge.servers.ownerOf(attempt.peer) === 'older')
    )
  }
  const msg = `a connection to ${urlOf(attempt.subject)} was not checked: ${why}. Name its address under "deny" or "allow"`
  enforcer.warn(
    msg,
    enforcer.judges.filter(cannotJudge).map(({ run }) => run),
    writer,
    programText,
  )
}

export const UNSEEN = 'it is encrypted, or its bytes could not be seen'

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
  /** The attempts of the latest write that are refused unless their database is absent. */
  private doubts: ServiceAttempt[] = []
  /** The databases whose use has gone ahead with a record. The run can't be said to have created those. */
  private readonly othersDatabases = new Set<string | undefined>()
  private writeStart = 0
  private mayAsk = false
  private lastRequest: Use | undefined

  constructor(
    readonly peer: Peer,
    private readonly enforcer: Enforcer,
    private readonly submit: SubmitUse<Refusal>,
    private readonly options: { isSecure?: boolean; canReplace?: boolean } = {},
  ) {}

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
    const name = this.refusal === undefined ? this.doubts[0]?.subject.name : undefined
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

  /** Any answer but the expected one leads to the refusal that was due anyway, so a question can do no harm. */
  settle(answer: Buffer): void {
    const attempt = this.doubts.shift()
    if (attempt && !quietly(() => this.conversation.protocol?.existence?.saysAbsent(answer))) this.refusal = this.submit(attempt).refusal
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
    // Only a rule can forbid a request that reads.
    if (isRequest && use.action === 'read' && !this.enforcer.watches.urlRules) return
    const key = `${use.action} ${use.name} ${use.authority}`
    if (this.judged.has(key)) return
    const attempt = attemptOn(this.peer, use, this.target, this.options.isSecure === true)
    if (use.mayBeAbsent && this.isWorthAsking(attempt)) return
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

  misjudged(why: string): void {
    const msg = `a connection to ${urlOf(attemptToConnect(this.peer, 'unread', this.target).subject)} was not fully checked: ${why}`
    this.enforcer.warn(msg, this.enforcer.runs.filter(watchesNetwork), undefined, programText)
  }

  awaitAnswer(onAnswer: (answer: Buffer) => boolean): void {
    this.awaited = [...this.awaited.slice(1 - MAX_AWAITED), onAnswer]
  }

  created(scheme: Scheme, name: string): void {
    if (this.othersDatabases.has(name)) return
    const { subject } = attemptOn(this.peer, { scheme, name, action: 'create', verb: 'CREATE' }, this.target)
    this.enforcer.tell({ type: 'database-created', url: urlOf(subject) })
    // `init` reads this, since the next run will find the database there.
    const notice = {
      level: LEVELS.info,
      event: 'notice',
      op: CREATED_DATABASE,
      path: urlOf(subject),
      msg: `created ${urlOf(subject)}`,
    } as const
    if (!isNamedForTests(name)) this.enforcer.recorder.notice(this.enforcer.runs, notice)
  }

  /** There is nothing to protect in a database that does not exist. So the server is asked before a statement on one is refused. */
  private isWorthAsking(attempt: ServiceAttempt): boolean {
    const { name = '' } = attempt.subject
    if (this.doubts.some(doubt => doubt.subject.name === name)) return true
    if (!this.mayAsk || !PLAIN_NAME.test(name) || this.doubts.length >= MAX_AWAITED) return false
    const blocked = this.enforcer.preview(attempt).filter(verdict => actionOf(verdict) === 'blocked')
    return blocked.length > 0 && blocked.every(({ rule }) => !rule || !isUsers(rule)) && this.doubts.push(attempt) > 0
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
    const request = state === 'unknown' && this.lastRequest
    const attempt = request
      ? attemptOn(this.peer, { ...request, action: 'unread', verb: 'connect' }, this.target, this.options.isSecure)
      : attemptToConnect(this.peer, 'unread', this.target)
    const isDatabase = protocol === postgres || protocol === mysql || isDatabasePort((this.target ?? this.peer).port)
    // Any other Unix socket is judged by its path.
    if (this.refusal !== undefined || (this.peer.socket !== undefined && !isDatabase && (state === 'unknown' || protocol === http))) return
    const { refusal, isAllFree } = this.submit(attempt)
    this.refusal = refusal
    if (refusal !== undefined) return
    if (state === 'lost') warnUnchecked(this.enforcer, attempt, `writefence lost track of it (${why})`)
    else if (isDatabase && isAllFree) warnUnchecked(this.enforcer, attempt, UNSEEN)
  }
}
