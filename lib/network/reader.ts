// What the readers of wire protocols share. A reader is a generator that takes the bytes a client sends, pauses whenever it needs more,
// and reports what each message is about to do. It touches nothing else, so a message may be split at any byte.
import type { Scheme } from '../policy/rules.js'
import type { Endpoint, UrlSubject } from '../policy/urls.js'

/** A reader holds at most this many bytes of a connection. Whatever is longer is read in pieces, or skipped. */
export const MOST_HELD = 16 * 1024

export type Reading<Result = void> = Generator<undefined, Result, undefined>

/** What one message is about to do. No value, header or password is ever part of it. */
export interface Use extends Pick<UrlSubject, 'scheme' | 'name' | 'action'> {
  /** The command or the method, for records. */
  verb: string
  /** Where an HTTP request says that it is going, as `host:port`. */
  authority?: string | undefined
  /** The request names a whole URL, as one to a proxy does. */
  isProxied?: boolean
  /** A statement names the database, which need not exist. */
  mayBeAbsent?: boolean
}

/** Receives what a reader finds in the messages. */
export interface UseListener {
  use(use: Use): void
  /** Whether anything may be done to this database. A reader then needs to report only the messages that name another. */
  isFree(scheme: Scheme, name: string): boolean
  /** The rest of the connection goes through a proxy to this place. */
  tunnel(target: Endpoint): void
  /** Something that was sent to this database could not be judged, or has turned out not to be what it was judged as. */
  warnPartlyChecked(why: string, database: Pick<Use, 'scheme' | 'name'>): void
  /** Asks to see what the server sends, until `onAnswer` returns true. */
  awaitAnswer(onAnswer: (answer: Buffer) => boolean): void
  /** The server has confirmed that it made this database. */
  created(scheme: Scheme, name: string): void
}

export interface Protocol {
  /** Whether a connection that begins with these bytes speaks it. Undefined if it takes more bytes to tell. */
  recognise(start: Buffer): boolean | undefined
  /** It returns when what follows is no longer this protocol, and throws if it loses track. */
  read(input: Input, listener: UseListener): Reading
  /**
   * A harmless message that makes the server answer with an error that holds `text`. It is sent in place of a refused one, where drivers
   * would take a closed connection for a fault of the network, and try again for ever.
   */
  failingMessage?(text: string): Buffer
  /** How to ask the server whether it has a database. The question may spoil the connection, unless the database is absent. */
  existence?: { question(name: string): Buffer; saysAbsent(answer: Buffer): boolean }
}

export function expectThat(condition: boolean, what: string): void {
  if (!condition) throw new Error(what)
}

const EMPTY = Buffer.alloc(0)

/** The bytes that have not been read yet. What it gives is valid only until the reader next pauses. */
export class Input {
  private bytes: Buffer = EMPTY
  private at = 0
  private pushed = 0
  /** The position at which the message that is being read began, for the readers that mark it. */
  messageStart = -1

  /** The number of bytes that have been read since the connection began. */
  get position(): number {
    return this.pushed - this.held
  }

  /** All that was sent so far were whole messages. */
  get isBetweenMessages(): boolean {
    return this.messageStart === this.pushed
  }

  markMessage(): void {
    this.messageStart = this.position
  }

  /** The number of unread bytes. */
  get held(): number {
    return this.bytes.length - this.at
  }

  push(chunk: Buffer): void {
    this.bytes = this.held === 0 ? chunk : Buffer.concat([this.bytes, chunk])
    this.pushed += chunk.length
    this.at = 0
  }

  /** The sender may use its buffer again, so what is left of it is copied, unless it is to be dropped. */
  release(keepsRest: boolean): void {
    this.bytes = keepsRest && this.held > 0 ? Buffer.from(this.bytes.subarray(this.at)) : EMPTY
    this.at = 0
  }

  /** Returns up to `count` of the unread bytes as latin1 text, without consuming them. */
  text(count: number): string {
    return this.bytes.toString('latin1', this.at, this.at + count)
  }

  /** Returns one of the bytes that are here without consuming it, or 0 beyond them. */
  byteAt(offset: number): number {
    return this.bytes[this.at + offset] ?? 0
  }

  /** Consumes `count` bytes if they are all here, and returns whether they were. */
  pass(count: number): boolean {
    if (count > this.held) return false
    this.at += count
    return true
  }

  /** Waits for at least `count` bytes, and returns them without consuming them. */
  *peek(count: number): Reading<Buffer> {
    expectThat(count >= 0 && count <= MOST_HELD, 'a part of a message is too long')
    while (this.held < count) yield
    return this.bytes.subarray(this.at)
  }

  *take(count: number): Reading<Buffer> {
    yield* this.peek(count)
    return this.bytes.subarray(this.at, (this.at += count))
  }

  *byte(): Reading<number> {
    while (this.held === 0) yield
    return this.bytes[this.at++] as number
  }

  /** Passes over `count` bytes, and shows each piece of them to `onPiece`. */
  *skip(count: number, onPiece?: (piece: Buffer) => void): Reading {
    expectThat(count >= 0, 'a length is wrong')
    for (let left = count; left > 0;) {
      while (this.held === 0) yield
      const size = Math.min(left, this.held)
      onPiece?.(this.bytes.subarray(this.at, this.at + size))
      this.at += size
      left -= size
    }
  }

  /** Reads up to the next `end` byte, and returns the first `keep` bytes as latin1 text. */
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

/** Decodes UTF-8 that was read as latin1 text. */
export const asUtf8 = (text: string): string => Buffer.from(text, 'latin1').toString()
