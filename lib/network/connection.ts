// Judges what a client sends on one connection. Every layer that sees a connection's bytes uses this.
import type { Enforcer } from '../engine/enforcer.js'
import type { Judge } from '../engine/judge.js'
import type { Writer } from '../engine/writer.js'
import type { ServiceAttempt } from '../policy/attempt.js'
import type { Scheme } from '../policy/rules.js'
import { urlOf, type Endpoint, type Peer } from '../policy/urls.js'
import { programText } from '../protocol/command-text.js'
import type { RunHeader } from '../protocol/run.js'
import { quietly } from '../system/builtins.js'
import { RecentKeys } from '../system/recent.js'
import { attemptOn, attemptToConnect, isDatabasePort } from './attempts.js'
import { Conversation } from './conversation.js'
import { mysql } from './mysql.js'
import { postgres } from './postgres.js'
import type { Use, UseListener } from './reader.js'

const MAX_AWAITED = 16
const MAX_REMEMBERED = 100

/** Submits an attempt for the layer that watches the connection, which knows who the writer is. */
export type SubmitUse<Refusal> = (attempt: ServiceAttempt) => { refusal: Refusal | undefined; isAllFree: boolean }

/** The runs that protect databases, and have neither a rule for this connection nor started its server. */
export function runsThatCannotJudge({ judges }: Enforcer, attempt: ServiceAttempt): RunHeader[] {
  const cannotJudge = (judge: Judge): boolean => !judge.verdictOn(attempt.subject, attempt).rule && !judge.servers.isOwn(attempt.peer)
  return judges.filter(judge => judge.run.network === 'block' && cannotJudge(judge)).map(judge => judge.run)
}

export class Connection<Refusal> implements UseListener {
  /** Once something is refused, so is all that follows. */
  refusal: Refusal | undefined
  /** The endpoint to which a proxy has been asked to connect. */
  target: Endpoint | undefined
  private readonly conversation = new Conversation(this)
  private readonly judged = new RecentKeys(MAX_REMEMBERED)
  private awaited: Array<(answer: Buffer) => boolean> = []
  private hasSeenUse = false

  constructor(
    readonly peer: Peer,
    private readonly enforcer: Enforcer,
    private readonly submit: SubmitUse<Refusal>,
    private readonly isSecure = false,
  ) {}

  get isReading(): boolean {
    return this.conversation.state === 'reading'
  }

  get awaitsAnswer(): boolean {
    return this.awaited.length > 0
  }

  /** Reads bytes that the client is about to send. If they must not reach the server, `refusal` is set. */
  send(chunk: Buffer): void {
    const { conversation } = this
    if (this.refusal !== undefined || !this.isReading) return
    conversation.feed(chunk)
    if (conversation.state === 'lost') this.giveUp(`writefence lost track of it (${conversation.why})`)
    // After a request that was read, the rest of an upgraded connection needs no warning.
    else if (conversation.state === 'unknown' && !this.hasSeenUse) this.cannotRead()
  }

  /** Gives up on a connection whose bytes can't be seen or understood. `writer` opened it, if that is not who is calling now. */
  cannotRead(writer?: Writer): void {
    const { protocol } = this.conversation
    const isDatabase = protocol === postgres || protocol === mysql || isDatabasePort((this.target ?? this.peer).port)
    this.giveUp(isDatabase ? 'it is encrypted, or its bytes could not be seen' : undefined, writer)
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
    this.hasSeenUse = true
    // Only a rule can forbid a request that reads.
    if (isRequest && use.action === 'read' && !this.enforcer.watches.urlRules) return
    const key = `${use.action} ${use.name} ${use.authority}`
    if (this.judged.has(key)) return
    const { refusal, isAllFree } = this.submit(attemptOn(this.peer, use, this.target, this.isSecure))
    this.refusal = refusal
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

  awaitAnswer(onAnswer: (answer: Buffer) => boolean): void {
    this.awaited = [...this.awaited.slice(1 - MAX_AWAITED), onAnswer]
  }

  created(scheme: Scheme, name: string): void {
    const { subject } = attemptOn(this.peer, { scheme, name, action: 'create', verb: 'CREATE' }, this.target)
    this.enforcer.tell({ type: 'database-created', url: urlOf(subject) })
  }

  /** Only rules that name an address can judge it now. If none does, the summary says `why` it was not checked. */
  private giveUp(why: string | undefined, writer?: Writer): void {
    const attempt = attemptToConnect(this.peer, 'unread', this.target)
    this.refusal ??= this.submit(attempt).refusal
    if (why === undefined || this.refusal !== undefined) return
    const msg = `a connection to ${urlOf(attempt.subject)} was not checked: ${why}. Name its address under "deny" or "allow"`
    this.enforcer.warn(msg, runsThatCannotJudge(this.enforcer, attempt), writer, programText)
  }
}
