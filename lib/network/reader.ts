// What the readers of wire protocols share. A reader is a generator that takes the bytes a client sends, pauses whenever it needs more,
// and tells what each message is about to do. It touches nothing else, so a message may be split at any byte.
import type { Endpoint, Scheme, UrlSubject } from '../policy/urls.js'

/** A reader holds at most this many bytes of a connection. Whatever is longer is read in pieces, or skipped. */
export const MOST_HELD = 16 * 1024

/** Bytes that a client sends. As text, each character is one byte. */
export type Chunk = Buffer | string

export type Reading<Result = void> = Generator<undefined, Result, undefined>

/** What one message is about to do. No value, header or password is ever part of it. */
export interface Use extends Pick<UrlSubject, 'scheme' | 'name' | 'action'> {
  /** The command or the method, for records. */
  verb: string
  /** Where an HTTP request says that it is going, as `host:port`. */
  authority?: string | undefined
  /** The request names a whole URL, as one to a proxy does. */
  isProxied?: boolean
}

export interface Audience {
  /** HTTP requests that only read need not be told of. */
  readonly letsRequestsRead: boolean
  use(use: Use): void
  /** Whether anything may be done to this database. A reader then needs to tell only of messages that name another. */
  isFree(scheme: Scheme, name: string): boolean
  /** The rest of the connection goes through a proxy to this place. */
  tunnel(target: Endpoint): void
  /** Asks to see what the server sends, until `hear` returns true. */
  awaitAnswer(hear: (answer: Buffer) => boolean): void
  /** The server has confirmed that it made this database. */
  created(scheme: Scheme, name: string): void
}

export interface Protocol {
  /** Whether a connection that begins with these bytes speaks it. Undefined if it takes more bytes to tell. */
  recognise(start: Buffer): boolean | undefined
  /** It returns when what follows is no longer this protocol, and throws if it loses track. */
  read(input: Input, listener: Audience): Reading
}

export function expectThat(condition: boolean, what: string): void {
  if (!condition) throw new Error(what)
}

const EMPTY = Buffer.alloc(0)

/**
 * What it gives is valid only until the reader next pauses. The methods that are no generators look only at what is `held`.
 * They cost far less, and nearly every message arrives whole.
 */
export class Input {
  private chunk: Chunk = EMPTY
  private at = 0

  private get bytes(): Buffer {
    return typeof this.chunk === 'string' ? (this.chunk = Buffer.from(this.chunk, 'latin1')) : this.chunk
  }

  /** How many bytes are kept from earlier chunks. */
  get held(): number {
    return this.chunk.length - this.at
  }

  push(chunk: Chunk): void {
    this.chunk = this.held === 0 ? chunk : Buffer.concat([this.bytes, typeof chunk === 'string' ? Buffer.from(chunk, 'latin1') : chunk])
    this.at = 0
  }

  /** The sender may use its buffer again, so what is left of it is copied. */
  release(): void {
    this.chunk = this.held === 0 ? EMPTY : Buffer.from(this.bytes.subarray(this.at))
    this.at = 0
  }

  clear(): void {
    this.at = this.chunk.length
    this.release()
  }

  byteAt(offset: number): number {
    const { chunk } = this
    return (typeof chunk === 'string' ? chunk.charCodeAt(this.at + offset) : chunk[this.at + offset]) || 0
  }

  int32At(offset: number, order: 'BE' | 'LE'): number {
    return order === 'BE' ? this.bytes.readInt32BE(this.at + offset) : this.bytes.readInt32LE(this.at + offset)
  }

  /** Up to `count` bytes, one character each. They stay to be read. */
  text(count: number, offset = 0): string {
    const { chunk } = this
    const at = this.at + offset
    return typeof chunk === 'string' ? chunk.slice(at, at + count) : chunk.toString('latin1', at, at + count)
  }

  /** Passes over `count` bytes if they are all here, and returns whether they were. */
  pass(count: number): boolean {
    if (!(count >= 0 && count <= this.held)) return false
    this.at += count
    return true
  }

  /** At least `count` bytes, which stay to be read. */
  *peek(count: number): Reading<Buffer> {
    expectThat(count >= 0 && count <= MOST_HELD, 'a part of a message is too long')
    while (this.held < count) yield
    return this.bytes.subarray(this.at)
  }

  *take(count: number): Reading<Buffer> {
    if (count < 0 || this.held < count || count > MOST_HELD) yield* this.peek(count)
    return this.bytes.subarray(this.at, (this.at += count))
  }

  /** Passes over `count` bytes, and shows each piece of them to `look`. */
  *skip(count: number, look?: (piece: Buffer) => void): Reading {
    expectThat(count >= 0, 'a length is wrong')
    for (let left = count; left > 0;) {
      while (this.held === 0) yield
      const size = Math.min(left, this.held)
      look?.(this.bytes.subarray(this.at, this.at + size))
      this.at += size
      left -= size
    }
  }

  /** The bytes up to the next `end`, one character each. Only the first `keep` of them are given. */
  *until(end: number, keep = 4096): Reading<string> {
    for (let text = ''; ;) {
      while (this.held === 0) yield
      const found = this.bytes.indexOf(end, this.at)
      const stop = found < 0 ? this.bytes.length : found
      text += this.bytes.toString('latin1', this.at, Math.min(stop, this.at + keep - text.length))
      this.at = found < 0 ? stop : stop + 1
      if (found >= 0) return text
    }
  }

  *line(): Reading<string> {
    const text = yield* this.until(0x0a)
    return text.endsWith('\r') ? text.slice(0, -1) : text
  }
}

/** Text that was read one character a byte, as the UTF-8 that it is. */
export const asUtf8 = (text: string): string => Buffer.from(text, 'latin1').toString()
