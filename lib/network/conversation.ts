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
  readonly input = new Input()
  private readonly reading = this.readProtocols()

  constructor(private readonly listener: UseListener) {}

  /** It never throws. */
  feed(chunk: Buffer): void {
    if (this.state !== 'reading') return
    try {
      this.input.push(chunk)
      if (this.reading.next().done) this.state = 'unknown'
    } catch (error) {
      this.state = 'lost'
      this.why = error instanceof RangeError ? 'a message is cut short' : (error as Error).message
    }
    this.input.release(this.state === 'reading')
  }

  /** Reads one protocol after another, as when HTTP follows SOCKS. It returns at the first bytes that no reader knows. */
  private *readProtocols(): Reading {
    for (let needed = 1; ;) {
      const start = yield* this.input.peek(needed)
      const answers = PROTOCOLS.map(protocol => protocol.recognise(start))
      const known = PROTOCOLS[answers.indexOf(true)]
      if (!known && !answers.includes(undefined)) return
      needed = known ? 1 : start.length + 1
      if (!known) continue
      this.protocol = known
      yield* known.read(this.input, this.listener)
    }
  }
}
