import { noPrototype, parseJson, quietly } from '../system/builtins.js'
import { calls } from '../system/internals/calls.js'
import type { LogRecord } from '../types.js'

const CHUNK = 64 * 1024
/** Far above any real record. It keeps a file with no line breaks from filling memory. */
const LONGEST_LINE = 8 * 1024 * 1024
const NEWLINE = 0x0a
const EVENTS = ['write', 'read', 'change', 'spawn', 'network', 'program', 'leftover', 'notice']
const RECORD_START = '{"level":'

/** Reads a file that may still be growing, a chunk at a time. Each line is one JSON value. */
export class LineReader<Line> {
  /** Lines that were no records. */
  damaged = 0
  /** How many bytes have been read. */
  position: number
  /** The pieces of a line whose end has not come yet. */
  private pending: Buffer[] = []
  private chunk: Buffer | undefined
  /** The lines that this thread has appended since it last read, and their length in bytes. */
  private own: { lines: Line[]; bytes: number } = { lines: [], bytes: 0 }

  /** With `inOrder` it reads from the descriptor's own position, as a pipe needs. Otherwise several readers can share the descriptor. */
  constructor(
    inOrder = false,
    private readonly isWanted = (value: Partial<LogRecord>): boolean => typeof value === 'object',
  ) {
    this.position = inOrder ? -1 : 0
  }

  noteAppended(line: Line, bytes: number): void {
    this.own.lines.push(line)
    this.own.bytes += bytes
  }

  /** If the file's size shows that nobody else has appended, this passes on our own lines without reading. Returns whether it did. */
  catchUp(size: number, take: (value: Line) => void): boolean {
    if (size !== this.position + this.own.bytes) return false
    this.position = size
    this.own.bytes = 0
    for (const line of this.own.lines.splice(0)) take(line)
    return true
  }

  /** Passes on each whole line that has arrived since the last call. */
  drain(fd: number, take: (value: Line) => void): void {
    this.own = { lines: [], bytes: 0 }
    const chunk = (this.chunk ??= Buffer.allocUnsafe(CHUNK))
    for (let count; (count = calls.read(fd, chunk, this.position)) > 0;) {
      if (this.position >= 0) this.position += count
      const data = chunk.subarray(0, count)
      let start = 0
      for (let end; (end = data.indexOf(NEWLINE, start)) >= 0; start = end + 1) this.parse(this.lineEndingIn(data, start, end), take)
      const isTooLong = this.pending.reduce((sum, piece) => sum + piece.length, 0) > LONGEST_LINE
      if (start < count && !isTooLong) this.pending.push(Buffer.concat([data.subarray(start)]))
    }
  }

  /** Takes a last line that has no line break. Returns whether it was a record that is cut off. */
  finish(take: (value: Line) => void): boolean {
    const text = Buffer.concat(this.pending).toString().trim()
    const value = this.toValue(text)
    if (value) take(value)
    if (value || text === '') return false
    const cutOff = text.startsWith(RECORD_START) || RECORD_START.startsWith(text)
    if (!cutOff) this.damaged++
    return cutOff
  }

  private lineEndingIn(data: Buffer, start: number, end: number): string {
    if (this.pending.length === 0) return data.toString('utf8', start, end)
    return Buffer.concat([...this.pending.splice(0), data.subarray(start, end)]).toString()
  }

  private parse(line: string, take: (value: Line) => void): void {
    const text = line.trim()
    let value = this.toValue(text)
    if (!value && text !== '') {
      this.damaged++
      // After a write that was cut short, the next record begins in mid-line.
      value = this.toValue(text.slice(Math.max(0, text.lastIndexOf(RECORD_START))))
    }
    if (value) take(value)
  }

  private toValue(text: string): Line | undefined {
    const value = quietly(() => noPrototype(parseJson(text) as object))
    return value && this.isWanted(value) ? (value as Line) : undefined
  }
}

export function recordReader(inOrder = false): LineReader<LogRecord> {
  return new LineReader(inOrder, ({ event, v }) => typeof event === 'string' && (typeof v === 'number' || EVENTS.includes(event)))
}
