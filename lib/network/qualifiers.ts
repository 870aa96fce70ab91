// In MySQL, `a.b` is a table in the database `a`, or a column of the table `a`. This tells the two apart within one statement.

/** Past this many different names, a further table may be taken for a database. */
const MOST_NAMES = 2000
/** These statements have no columns. */
const ON_WHOLE_TABLES = ['DROP', 'TRUNCATE', 'RENAME']
/** A trigger's rows, and the schemas that can only be read. */
const NO_DATABASE = ['new', 'old', 'information_schema', 'performance_schema']

export class Qualifiers {
  /** Each name so far that may be a table's or an alias, in lower case. */
  private readonly tables = new Set<string>()
  /** Each qualifier that was no table when it came, and whether it may still turn out to be one. */
  private readonly found = new Map<string, boolean>()
  /** A list of columns comes before its tables. */
  private mayComeLater = false
  private hasSelect = false

  constructor(private readonly verb: string) {}

  get databases(): string[] {
    return [...this.found].flatMap(([name, mayBeTable]) => (mayBeTable && this.tables.has(name.toLowerCase()) ? [] : name))
  }

  /** `isKeyword` says that a lone word was not quoted. */
  take(parts: string[], isKeyword: boolean): void {
    const [first = '', second] = parts
    const lower = first.toLowerCase()
    if (second !== undefined && !/^\d+$/.test(first) && !/^\d+$/.test(second) && !first.includes('@')) {
      const isCertain = parts.length > 2 || ON_WHOLE_TABLES.includes(this.verb)
      const isDatabase = isCertain || !(this.tables.has(lower) || NO_DATABASE.includes(lower))
      if (isDatabase && this.found.size < MOST_NAMES)
        this.found.set(first, !isCertain && this.mayComeLater && this.found.get(first) !== false)
    } else if (isKeyword) {
      this.hasSelect ||= lower === 'select'
      this.mayComeLater = this.hasSelect || lower === 'delete' || (this.mayComeLater && lower !== 'using' && lower !== 'from')
    }
    if (this.tables.size < MOST_NAMES && !/^\d/.test(second ?? first)) this.tables.add((second ?? first).toLowerCase())
  }
}
