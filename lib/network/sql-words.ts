// Splits SQL into words as it streams past. It drops comments and strings, so no value is ever kept.

export type Dialect = 'postgres' | 'mysql'

export interface WordListener {
  /** A keyword or a name. `a.b` has two parts, and `a.*` has an empty second one. */
  word(parts: string[]): void
  endStatement(): void
}

/** This character marks the start of a quoted name, and replaces each space in the name. */
export const QUOTED = '\x01'

const LONGEST_WORD = 256
const MOST_PARTS = 4
const WORD_CHARACTER = /[\w$\x80-\uffff]/

export class WordSplitter {
  private parts: string[] = []
  /** The part that is being read, and whether a dot joins it to the last one. */
  private part = ''
  private isAfterDot = false
  private previous = ''
  /** Inside a string, a name or a comment: the text that ends it, and the latest characters. */
  private closer = ''
  private recent = ''
  private isQuotedName = false
  private allowsEscapes = false
  /** A comment that MySQL runs begins with a version number. */
  private isInVersion = false

  constructor(
    private readonly dialect: Dialect,
    private readonly listener: WordListener,
  ) {}

  /** `text` has one character for each byte. */
  feed(text: string): void {
    for (let at = 0; at < text.length; at++) {
      const character = text.charAt(at)
      if (this.closer === '') this.inCode(character)
      else this.inQuotes(character)
    }
  }

  end(): void {
    this.endPart()
    this.endWord()
    this.listener.endStatement()
  }

  private inQuotes(character: string): void {
    if (this.allowsEscapes && (this.previous === '\\' || character === '\\')) {
      this.previous = this.previous === '\\' ? '' : '\\'
      return
    }
    this.isInVersion = character === '!' && this.dialect === 'mysql' && this.closer === '*/' && /^M?$/.test(this.recent)
    this.recent = this.closer.length === 1 ? character : (this.recent + character).slice(-this.closer.length)
    if (this.recent === this.closer || this.isInVersion) {
      this.closer = this.previous = ''
      this.endPart()
    } else if (this.isQuotedName && this.part.length < LONGEST_WORD) this.part += /\s/.test(character) ? QUOTED : character
  }

  private inCode(character: string): void {
    const { previous } = this
    const isMysql = this.dialect === 'mysql'
    if ((this.isInVersion &&= character >= '0' && character <= '9')) return
    // In MySQL two dashes begin a comment only before a space, as `1--1` is a number.
    if (previous === '--' && character <= ' ') return this.open(character === '\n' ? '' : '\n')
    this.previous = isMysql && character === '-' && previous.endsWith('-') ? '--' : character
    if (character === '$' && !isMysql && /^\$(?:[A-Za-z_]\w*)?$/.test(this.part)) return this.open(`${this.part}$`)
    // MySQL's variables and host names follow an `@`, which keeps them from passing for names.
    if (WORD_CHARACTER.test(character) || (isMysql && character === '@')) {
      if (this.part.length < LONGEST_WORD) this.part += character
      return
    }
    const hasEscapes = isMysql || this.part === 'E' || this.part === 'e'
    this.endPart()
    if (character === (isMysql ? '`' : '"')) this.open(character, true)
    else if (character === '.') this.isAfterDot = this.parts.length > 0
    else if (character === ';') this.end()
    else if (character > ' ') {
      this.endWord()
      if (character === "'" || character === '"') this.open(character, false, hasEscapes)
      else if (isMysql ? character === '#' : previous + character === '--') this.open('\n')
      else if (previous + character === '/*') this.open('*/')
    }
  }

  private open(closer: string, isQuotedName = false, allowsEscapes = false): void {
    Object.assign(this, { closer, isQuotedName, allowsEscapes, recent: '', previous: '', part: isQuotedName ? QUOTED : '' })
  }

  private endPart(): void {
    if (this.part === '') return
    if (!this.isAfterDot) this.endWord()
    if (this.parts.length < MOST_PARTS) this.parts.push(this.part)
    this.part = ''
    this.isAfterDot = false
  }

  private endWord(): void {
    if (this.parts.length > 0) this.listener.word(this.isAfterDot ? [...this.parts, ''] : this.parts)
    this.parts = []
    this.isAfterDot = false
  }
}
