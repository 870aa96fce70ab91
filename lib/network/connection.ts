// Judges what a client sends on one connection. Every layer that sees a connection's bytes uses this.
import type { Enforcer } from '../engine/enforcer.js'
import type { Review } from '../engine/review.js'
import type { Attempt } from '../policy/attempt.js'
import type { Endpoint, Peer, Scheme } from '../policy/urls.js'
import { programText } from '../protocol/command-text.js'
import { quietly } from '../system/disk.js'
import { attemptOn, attemptToConnect, isDatabasePort } from './attempts.js'
import { Conversation } from './conversation.js'
import { mysql } from './mysql.js'
import { postgres } from './postgres.js'
import type { Audience, Chunk, Use } from './reader.js'

const MAX_AWAITED = 16
const MAX_REMEMBERED = 100

/** What a connection asks of the layer that watches it. */
export interface Watcher<Refusal> {
  enforcer: Enforcer
  /** Records an attempt that is not innocent, and gives the refusal if it is refused. */
  enforce(review: Review): Refusal | undefined
  /** Hears of a request that was judged, and is innocent. */
  onFreeRequest?(attempt: Attempt): void
}

export function checkWith<Refusal>(watcher: Watcher<Refusal>, attempt: Attempt): Refusal | undefined {
  const review = watcher.enforcer.review(attempt)
  return review && watcher.enforce(review)
}

export class Connection<Refusal> implements Audience {
  /** Once something is refused, so is all that follows. */
  refusal: Refusal | undefined
  /** Where a proxy has been asked to lead. */
  target: Endpoint | undefined
  private readonly conversation = new Conversation(this)
  private readonly judged = new Set<string>()
  private readonly freeDatabases = new Map<string, boolean>()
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

  /** Only a rule can forbid a request that reads. */
  get letsRequestsRead(): boolean {
    return !this.watcher.enforcer.hasUrlRules
  }

  get awaitsAnswer(): boolean {
    return this.awaited.length > 0
  }

  /** Gives the refusal if these bytes must not reach the server. */
  send(chunk: Chunk): Refusal | undefined {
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
    const { watcher } = this
    const isRequest = use.scheme.startsWith('http')
    // HTTP on a Unix socket is judged by the socket's path.
    if (this.refusal !== undefined || (isRequest && this.peer.socket !== undefined)) return
    this.hasSeenUse = true
    const key = `${use.action} ${use.name} ${use.authority}`
    if (this.judged.has(key)) return
    if (this.judged.size > MAX_REMEMBERED) this.judged.clear()
    const attempt = attemptOn(this.peer, use, this.target, this.isSecure)
    const review = watcher.enforcer.review(attempt)
    this.refusal = review && watcher.enforce(review)
    // A request is recorded for each test that makes it, and a database's use once for a connection.
    if (!isRequest || !review) this.judged.add(key)
    if (isRequest && !review) watcher.onFreeRequest?.(attempt)
  }

  isFree(scheme: Scheme, name: string): boolean {
    const { freeDatabases } = this
    if (freeDatabases.size > MAX_REMEMBERED) freeDatabases.clear()
    if (!freeDatabases.has(name))
      freeDatabases.set(
        name,
        !this.watcher.enforcer.review(attemptOn(this.peer, { scheme, name, action: 'change', verb: '' }, this.target)),
      )
    return freeDatabases.get(name) === true
  }

  tunnel(target: Endpoint): void {
    this.target = target
    this.refusal ??= checkWith(this.watcher, attemptToConnect(this.peer, 'connect', target))
  }

  awaitAnswer(hear: (answer: Buffer) => boolean): void {
    this.awaited = [...this.awaited.slice(1 - MAX_AWAITED), hear]
  }

  created(scheme: Scheme, name: string): void {
    const { path } = attemptOn(this.peer, { scheme, name, action: 'create', verb: 'CREATE' }, this.target)
    this.watcher.enforcer.databaseWasCreated(path)
  }

  /** Only rules that name an address can judge it now. If none does, the summary says `why` it was not checked. */
  private giveUp(why: string | undefined): void {
    const { enforcer } = this.watcher
    const attempt = attemptToConnect(this.peer, 'unread', this.target)
    this.refusal ??= checkWith(this.watcher, attempt)
    if (why === undefined || this.refusal !== undefined) return
    const msg = `a connection to ${attempt.path} was not checked: ${why}. Name its address under "deny" or "allow"`
    enforcer.warn(msg, enforcer.runsThatCannotJudge(attempt), programText)
  }
}
