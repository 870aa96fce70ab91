// Follows what a client sends on one connection. The protocol is known by its first bytes, and never by its port.
import { http, socks } from './http.js'
import { mongodb } from './mongodb.js'
import { mysql } from './mysql.js'
import { postgres } from './postgres.js'
import { Input, type Protocol, type Reading, type UseListener } from './reader.js'
import { redis } from './redis.js'

/** A new protocol is one more entry here. */
const PROTOCOLS: Protocol[] = [postgres, redis, http, mysql, mongodb, socks]

export class Conversation {
  /** `unknown` is a protocol that no reader knows, such as TLS. `lost` is one whose reader has lost track, and `why` says how. */
  state: 'reading' | 'unknown' | 'lost' = 'reading'
  why = ''
  /** The latest protocol that was recognised. */
  protocol: Protocol | undefined
  private readonly input = new Input()
  /** A protocol's reader, or between two of them the search for the next. */
  private reading: Reading = this.recognise()
  private isSearching = true

  constructor(private readonly listener: UseListener) {}

  get heldBytes(): number {
    return this.input.held
  }

  /** It never throws. */
  feed(chunk: Buffer): void {
    if (this.state !== 'reading') return
    try {
      this.input.push(chunk)
      while (this.state === 'reading' && this.reading.next().done) this.goOn()
    } catch (error) {
      this.state = 'lost'
      this.why = error instanceof RangeError ? 'a message is cut short' : (error as Error).message
    }
    this.input.release(this.state === 'reading')
  }

  private goOn(): void {
    this.isSearching = !this.isSearching
    this.reading = this.protocol && !this.isSearching ? this.protocol.read(this.input, this.listener) : this.recognise()
  }

  private *recognise(): Reading {
    for (let needed = 1; this.state === 'reading';) {
      const start = yield* this.input.peek(needed)
      const answers = PROTOCOLS.map(protocol => protocol.recognise(start))
      const known = PROTOCOLS[answers.indexOf(true)]
      if (known) return void (this.protocol = known)
      if (!answers.includes(undefined)) this.state = 'unknown'
      needed = start.length + 1
    }
  }
}
