// Follows what a client sends on one connection. The protocol is known by its first bytes, and never by its port.
import { http, socks } from './http.js'
import { mongodb } from './mongodb.js'
import { mysql } from './mysql.js'
import { postgres } from './postgres.js'
import { Input, type Audience, type Chunk, type Protocol, type Reading } from './reader.js'
import { redis } from './redis.js'

/** A new protocol is one more entry here. */
const PROTOCOLS = (): Protocol[] => [postgres, redis, http, mysql, mongodb, socks]

export class Conversation {
  /** `unknown` is a protocol that no reader knows, such as TLS. `lost` is one whose reader has lost track, and `why` says how. */
  state: 'reading' | 'unknown' | 'lost' = 'reading'
  why = ''
  /** The latest protocol that was recognised. */
  protocol: Protocol | undefined
  private readonly input = new Input()
  private readonly reading: Reading

  constructor(listener: Audience) {
    this.reading = this.follow(listener)
  }

  get heldBytes(): number {
    return this.input.held
  }

  /** It never throws. */
  feed(chunk: Chunk): void {
    if (this.state !== 'reading') return
    try {
      this.input.push(chunk)
      if (this.reading.next().done) this.state = 'unknown'
    } catch (error) {
      this.state = 'lost'
      this.why = error instanceof RangeError ? 'a message is cut short' : (error as Error).message
    }
    if (this.state === 'reading') this.input.release()
    else this.input.clear()
  }

  private *follow(listener: Audience): Reading {
    for (let needed = 1; ;) {
      const start = yield* this.input.peek(needed)
      const protocols = PROTOCOLS()
      const answers = protocols.map(protocol => protocol.recognise(start))
      const known = protocols[answers.indexOf(true)]
      if (!known && !answers.includes(undefined)) return
      needed = known ? 1 : start.length + 1
      if (known) yield* (this.protocol = known).read(this.input, listener)
    }
  }
}
