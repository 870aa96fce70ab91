// Says what each statement of some SQL does, and which databases it names.
import { Qualifiers } from './qualifiers.js'
import { asUtf8, type Input, type Use } from './reader.js'
import { QUOTED, WordSplitter, type Dialect } from './sql-words.js'

export interface Statement {
  verb: string
  action: 'read' | 'change' | 'create'
  /** The databases that it names. */
  databases: string[]
  /** What else it is about: the connection's own database, or the whole server. */
  scope: 'current' | 'server' | undefined
  /** Its first words, with a space between them. */
  head: string
}

const FIRST_WORDS = 32

const SESSION =
  /^(?:SET(?! STATEMENT)|RESET|BEGIN|START TRANSACTION|COMMIT|END|ROLLBACK|SAVEPOINT|RELEASE|DISCARD|DEALLOCATE|(?:UN)?LISTEN|CLOSE)\b/i
const READS = /^(?:SELECT|WITH|SHOW|EXPLAIN|DESC|DESCRIBE|VALUES|TABLE|FETCH|DECLARE|PREPARE|EXECUTE)$/
/** MySQL runs SQL that is given as a string, and so is not read. */
export const RUNS_STRING = /^(?:PREPARE|EXECUTE IMMEDIATE)\b/i
const CHANGES = /^(?:INSERT|UPDATE|DELETE|MERGE|INTO)$/i
const WHOLE_SERVER = {
  postgres: /^ALTER SYSTEM\b/i,
  mysql: /^(?:SHUTDOWN|RESTART|RESET (?:MASTER|BINARY|REPLICA|SLAVE|PERSIST)|SET PASSWORD|SET (?:@@|.+ )?(?:GLOBAL|PERSIST(?:_ONLY)?))\b/i,
}
/** The names that follow the word DATABASE. In MySQL, ALTER DATABASE may leave its name out. */
const ON_DATABASE = {
  postgres:
    /^(?:(?:CREATE|DROP|ALTER|COMMENT ON|ALTER \S+ \S+ IN) DATABASE(?: IF EXISTS)? (\S+)|(?:GRANT|REVOKE) .*?ON DATABASE (.+?) (?:TO|FROM) )/i,
  mysql:
    /^(?:USE|(?:CREATE(?: OR REPLACE)?|DROP|ALTER) (?:DATABASE|SCHEMA)(?: IF(?: NOT)? EXISTS)?) (?!(?:DEFAULT|CHARACTER|CHARSET|COLLATE) )(\S+)/i,
}

/** Every statement that reaches beyond its connection's database matches this. In MySQL a dot may, except in a lone SELECT. */
const MAY_REACH_BEYOND = {
  postgres: /database|system/i,
  mysql:
    /database|schema|global|persist|sql_notes|\b(?:use|prepare|immediate|password|shutdown|restart|reset)\b|^(?![\0-\x20]*select [^;]*$)[^.]*\./i,
}

/** Takes a quick look at the next `length` bytes of SQL. If it returns false they stay within their database, and need not be split. */
export function mayReachBeyond(dialect: Dialect, input: Input, length: number): boolean {
  return input.held < length || MAY_REACH_BEYOND[dialect].test(input.text(length))
}

/** What a statement uses, on a connection to the database `current`. */
export function usesOf(scheme: Dialect, { verb, action, databases, scope }: Statement, current: string): Use[] {
  const named = databases.map((name): Use => ({ scheme, name, action, verb, mayBeAbsent: true }))
  // On a connection with no database, a name with no qualifier can only be an alias.
  if (scope === undefined || (named.length > 0 && current === '')) return named
  return [...named, { scheme, name: scope === 'server' ? undefined : current, action, verb }]
}

export function splitStatements(dialect: Dialect, onStatement: (statement: Statement) => void): WordSplitter {
  let current: StatementSoFar | undefined
  return new WordSplitter(dialect, {
    word: parts => (current ??= new StatementSoFar(dialect, parts[0] ?? '')).take(parts),
    endStatement() {
      if (current) onStatement(current.describe())
      current = undefined
    },
  })
}

class StatementSoFar {
  private readonly verb: string
  private readonly words: string[] = []
  private readonly qualifiers: Qualifiers | undefined
  private lastWord = ''
  private changes = false

  constructor(
    private readonly dialect: Dialect,
    first: string,
  ) {
    this.verb = /^[a-z]{1,16}$/i.test(first) ? first.toUpperCase() : 'SQL'
    // In PostgreSQL a qualifier is a schema, and no statement can change a table of another database.
    this.qualifiers = dialect === 'mysql' ? new Qualifiers(this.verb) : undefined
  }

  take(parts: string[]): void {
    const word = parts.join('.')
    // `FOR UPDATE` only locks.
    if (CHANGES.test(word) && !/^(?:FOR|KEY)$/i.test(this.lastWord)) this.changes = true
    if (this.words.length < FIRST_WORDS) this.words.push(word)
    this.lastWord = word
    this.qualifiers?.take(parts, parts.map(this.nameOf))
  }

  describe(): Statement {
    const { verb } = this
    const head = this.words.join(' ')
    const [, one, several] = ON_DATABASE[this.dialect].exec(head) ?? []
    const named = (one ?? several)?.split(' ').map(this.nameOf)
    if (WHOLE_SERVER[this.dialect].test(head)) return { verb, action: 'change', databases: [], scope: 'server', head }
    if (named) {
      const action = verb === 'USE' ? 'read' : /^CREATE (?!OR )/i.test(head) ? 'create' : 'change'
      return { verb, action, databases: named, scope: undefined, head }
    }
    const mayChange = (this.changes && verb !== 'SHOW') || (this.dialect === 'mysql' && RUNS_STRING.test(head))
    const isRead = SESSION.test(head) || (READS.test(verb) && !mayChange)
    const databases = isRead || verb === 'SELECT' ? [] : (this.qualifiers?.databases ?? [])
    const scope = databases.length === 0 || this.qualifiers?.hasPlainTable ? 'current' : undefined
    return { verb, action: isRead ? 'read' : 'change', databases, scope, head }
  }

  private readonly nameOf = (word: string): string => {
    const name = word.startsWith(QUOTED) ? word.slice(1).replaceAll(QUOTED, ' ') : word
    const folded = this.dialect === 'postgres' && name === word ? name.replace(/[A-Z]/g, letter => letter.toLowerCase()) : name
    return /[\x80-\xff]/.test(folded) ? asUtf8(folded) : folded
  }
}
