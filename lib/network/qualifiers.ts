// In MySQL, `a.b` is a table in the database `a`, or a column of the table `a`. This tells the two apart within one statement.
import { QUOTED } from './sql-words.js'

/** Past this many different names, a further table may be taken for a database. */
const MOST_NAMES = 2000
/** These statements have no columns. */
const ON_WHOLE_TABLES = /^(?:DROP|TRUNCATE|RENAME)$/
/** A table follows these words, and perhaps some of the next. */
const BEFORE_TABLE = /^(?:from|join|into|update|table)$/
const MODIFIER = /^(?:drop|truncate|rename|temporary|table|view|if|not|exists|to|ignore|low_priority|select|cascade|restrict)$/
/** In these FROM comes before a column, and so does UPDATE after KEY. */
const WITH_OWN_FROM = /^(?:extract|trim|substr|substring|key)$/
const READ_ONLY_SCHEMA = /^(?:information|performance)_schema$/

export class Qualifiers {
  /** The statement has a table with no qualifier, which lies in the connection's own database. */
  hasPlainTable = false
  /** Each name so far that may be a table's or an alias, in lower case. `new` and `old` are a trigger's rows. */
  private readonly tables = new Set(['new', 'old'])
  /** Each qualifier that was no table when it came, and whether it may still turn out to be one. */
  private readonly found = new Map<string, boolean>()
  /** A list of columns comes before its tables. */
  private mayComeLater = false
  private hasSelect = false
  private isTableNext = false
  private lastKeyword = ''

  constructor(private readonly verb: string) {}

  get databases(): string[] {
    return [...this.found].flatMap(([name, mayBeTable]) => (mayBeTable && this.tables.has(name.toLowerCase()) ? [] : name))
  }

  /** `parts` are as they were written, and `names` are what they stand for. */
  take(parts: string[], [first = '', second]: string[]): void {
    // Numbers and variables have dots too.
    if (parts.some(part => !part.startsWith(QUOTED) && /^\d+$|@/.test(part))) return
    const lower = first.toLowerCase()
    const keyword = second === undefined && parts[0] === first ? lower : ''
    const isTable = (this.isTableNext && second !== '') || ON_WHOLE_TABLES.test(this.verb)
    const mayBeTable = !isTable && parts.length === 2 && (this.mayComeLater || (this.verb === 'DELETE' && second === ''))
    if (second === undefined) this.hasPlainTable ||= isTable && !MODIFIER.test(keyword)
    else if ((isTable || parts.length > 2 || !this.tables.has(lower)) && !READ_ONLY_SCHEMA.test(lower) && this.found.size < MOST_NAMES)
      this.found.set(first, mayBeTable && this.found.get(first) !== false)
    if (this.tables.size < MOST_NAMES) this.tables.add((second ?? first).toLowerCase())
    this.takeKeyword(keyword)
  }

  private takeKeyword(word: string): void {
    this.hasSelect ||= word === 'select'
    this.mayComeLater = this.hasSelect || word === 'delete' || (this.mayComeLater && word !== 'using' && word !== 'from')
    if (BEFORE_TABLE.test(word)) this.isTableNext = !WITH_OWN_FROM.test(this.lastKeyword)
    else this.isTableNext &&= word !== 'select' && MODIFIER.test(word)
    if (BEFORE_TABLE.test(word) || WITH_OWN_FROM.test(word) || word === 'select') this.lastKeyword = word
  }
}
