// Splits SQL into statements as it streams past, and says what each does. It keeps only a statement's first words, and never a string.
import type { UrlSubject } from '../policy/urls.js'
import { asUtf8, Input } from './reader.js'

export interface Statement {
  verb: string
  action: Exclude<UrlSubject['action'], 'connect'>
  /** The database that the statement names, if it does. */
  database?: string
}

type Dialect = 'postgres' | 'mysql'

const FIRST_WORDS = 14
const LONGEST_WORD = 256
/** This character marks the start of a quoted name, and replaces each space in the name. */
const QUOTED = '\x01'

const WORD_CHARACTER = /[\w$\x80-\uffff]/
const SESSION =
  /^(?:SET(?! (?:GLOBAL|PERSIST))|RESET|BEGIN|START TRANSACTION|COMMIT|END|ROLLBACK|SAVEPOINT|RELEASE|DISCARD|DEALLOCATE|(?:UN)?LISTEN|CLOSE)\b/i
const READS = /^(?:SELECT|WITH|SHOW|EXPLAIN|DESC|DESCRIBE|VALUES|TABLE|FETCH|DECLARE|PREPARE|EXECUTE)$/
const CHANGES = /^(?:INSERT|UPDATE|DELETE|MERGE|INTO)$/i
const ON_DATABASE = /^(?:(CREATE|DROP|ALTER|CREATE OR REPLACE) (DATABASE|SCHEMA)(?: IF(?: NOT)? EXISTS)?|USE) (\S+)/i
/** In MySQL a table may be named with its database. */
const ON_OTHER_TABLE =
  /^(?:TRUNCATE(?: TABLE)?|(?:DROP|ALTER|CREATE|RENAME) TABLE(?: IF(?: NOT)? EXISTS)?|DELETE FROM|(?:INSERT|REPLACE)(?: IGNORE)? INTO|UPDATE) (\S+) \./i

/** Every statement in which `describe` finds a database matches this. In MySQL that includes a dot, except in a lone SELECT. */
const MAY_NAME_DATABASE = { postgres: /database/i, mysql: /database|schema|\buse\b|^(?![\0-\x20]*select [^;]*$)[^.]*\./i }

/** Takes a quick look at the next `length` bytes of SQL. If it returns false they name no database, and need not be split. */
export function mayNameDatabase(dialect: Dialect, input: Input, length: number): boolean {
  return input.held < length || MAY_NAME_DATABASE[dialect].test(input.text(length))
}

export class StatementSplitter {
  private words: string[] = []
  private word = ''
  private previous = ''
  private lastWord = ''
  private changes = false
  /** Inside a string, a name or a comment: the text that ends it, and the latest characters. */
  private closer = ''
  private recent = ''
  private isQuotedName = false
  private allowsEscapes = false

  constructor(
    private readonly dialect: Dialect,
    private readonly onStatement: (statement: Statement) => void,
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
    this.endWord()
    // A comment that MySQL runs begins with a version number.
    const words = this.words.slice(Number(/^\d/.test(this.words[0] ?? '')))
    if (words.length > 0) this.onStatement(this.describe(words))
    this.words = []
    this.changes = false
  }

  private inQuotes(character: string): void {
    if (this.allowsEscapes && (this.previous === '\\' || character === '\\')) {
      this.previous = this.previous === '\\' ? '' : '\\'
      return
    }
    const isRunByMysql = this.dialect === 'mysql' && this.closer === '*/' && this.recent === '' && character === '!'
    this.recent = this.closer.length === 1 ? character : (this.recent + character).slice(-this.closer.length)
    if (this.recent === this.closer || isRunByMysql) {
      this.closer = this.previous = ''
      this.endWord()
    } else if (this.isQuotedName && this.word.length < LONGEST_WORD) this.word += /\s/.test(character) ? QUOTED : character
  }

  private inCode(character: string): void {
    const { previous } = this
    const isMysql = this.dialect === 'mysql'
    this.previous = character
    if (character === '$' && !isMysql && /^\$(?:[A-Za-z_]\w*)?$/.test(this.word)) return this.open(`${this.word}$`)
    if (WORD_CHARACTER.test(character)) {
      if (this.word.length < LONGEST_WORD) this.word += character
      return
    }
    const hasEscapes = isMysql || this.word === 'E' || this.word === 'e'
    this.endWord()
    if (character === ';') this.end()
    else if (character === (isMysql ? '`' : '"')) this.open(character, true)
    else if (character === "'" || character === '"') this.open(character, false, hasEscapes)
    else if (previous + character === '--' || (isMysql && character === '#')) this.open('\n')
    else if (previous + character === '/*') this.open('*/')
    else if (character === '.' && this.words.length < FIRST_WORDS) this.words.push('.')
  }

  private open(closer: string, isQuotedName = false, allowsEscapes = false): void {
    Object.assign(this, { closer, isQuotedName, allowsEscapes, recent: '', previous: '', word: isQuotedName ? QUOTED : '' })
  }

  private endWord(): void {
    const { word } = this
    if (word === '') return
    // `FOR UPDATE` only locks.
    if (CHANGES.test(word) && !/^(?:FOR|KEY)$/i.test(this.lastWord)) this.changes = true
    if (this.words.length < FIRST_WORDS) this.words.push(word)
    this.lastWord = word
    this.word = ''
  }

  private describe(words: string[]): Statement {
    const head = words.join(' ')
    const isMysql = this.dialect === 'mysql'
    const verb = /^[a-z]{1,16}$/i.test(words[0] ?? '') ? (words[0] ?? '').toUpperCase() : 'SQL'
    const nameOf = (word: string): string => {
      if (word.startsWith(QUOTED)) return asUtf8(word.slice(1).replaceAll(QUOTED, ' '))
      return asUtf8(isMysql ? word : word.replace(/[A-Z]/g, letter => letter.toLowerCase()))
    }
    const [, how, kind, named] = ON_DATABASE.exec(head) ?? []
    if (named !== undefined && (isMysql || kind?.toUpperCase() === 'DATABASE'))
      return { verb, action: how?.toUpperCase() === 'CREATE' ? 'create' : 'change', database: nameOf(named) }
    const owner = isMysql ? ON_OTHER_TABLE.exec(head)?.[1] : undefined
    if (owner !== undefined) return { verb, action: 'change', database: nameOf(owner) }
    return { verb, action: SESSION.test(head) || (READS.test(verb) && (!this.changes || verb === 'SHOW')) ? 'read' : 'change' }
  }
}
