// node:sqlite opens its files from C. A database is judged when it is opened, attached or made the target of a copy.
import { LEVELS } from '../journal/record.js'
import { CREATE_FLAGS, type Attempt } from '../policy/attempt.js'
import { apply, builtin, type Members } from '../system/intrinsics.js'
import { patch, patchClass, type Callable } from '../system/patch.js'
import { spawnSites } from './callers.js'
import { rejected } from './fs-binding.js'
import { toPath } from './fs-table.js'
import { type Gate } from './gate.js'
import { databaseFile, fileExpressions } from './sql.js'

interface Database {
  prepare(sql: string): { get(...parameters: unknown[]): Members }
}

interface Opening {
  location: unknown
  readOnly: boolean
}

const STATEMENT_METHODS = ['run', 'get', 'all', 'iterate']

export function guardSqlite(gate: Gate): void {
  const sqlite = builtin<Members>('sqlite')
  const { prototype } = sqlite.DatabaseSync as typeof Object
  const prepare = Reflect.get(prototype, 'prepare') as Database['prepare']
  const openings = new WeakMap<object, Opening>()

  /** SQLite works out a file's name itself, from the statement's own expression and parameters. */
  function checkSql(database: object, sql: unknown, parameters: unknown[]): void {
    for (const { expression, attaches } of fileExpressions(sql)) {
      let location: unknown
      try {
        location = apply(prepare, database, [`SELECT (${expression}) AS file`]).get(...parameters).file
      } catch {
        const msg = "node:sqlite was given a file's name that could not be worked out beforehand, so it was not checked"
        gate.runs.note({ level: LEVELS.warn, event: 'notice', layer: 'hook', spawnedAt: spawnSites(), msg }, run => !run.kernel)
      }
      gate.demand(describe({ location, readOnly: attaches && openings.get(database)?.readOnly === true }))
    }
  }

  const before = (owner: object, name: string, check: (self: object, args: unknown[]) => void): void =>
    patch(owner, name, original => {
      return function (...args) {
        check(this as object, args)
        return apply(original, this, args)
      }
    })

  const after = (name: string, guard: (result: object, database: object, args: unknown[]) => void): void =>
    patch(prototype, name, original => {
      return function (...args) {
        const result = apply(original, this, args) as object
        guard(result, this as object, args)
        return result
      }
    })

  patchClass(sqlite, 'DatabaseSync', (args, build) => {
    const options = args[1] as { open?: unknown; readOnly?: unknown } | undefined
    const opening = { location: args[0], readOnly: options?.readOnly === true }
    if (options?.open !== false) gate.demand(describe(opening))
    const database = build(args)
    openings.set(database, opening)
    return database
  })
  before(prototype, 'open', database => gate.demand(describe(openings.get(database))))
  before(prototype, 'exec', (database, [sql]) => checkSql(database, sql, []))
  after('prepare', (statement, database, [sql]) => {
    if (fileExpressions(sql).length === 0) return
    for (const name of STATEMENT_METHODS) before(statement, name, (_, parameters) => checkSql(database, sql, parameters))
  })
  after('createTagStore', (store, database) => {
    for (const name of STATEMENT_METHODS)
      before(store, name, (_, [parts, ...values]) => checkSql(database, Array.isArray(parts) && parts.join('?'), values))
  })
  patch(sqlite, 'backup', (original): Callable => {
    return function (...args) {
      const attempt = describe({ location: args[1], readOnly: false })
      const error = attempt && gate.check(attempt)
      return error ? rejected(error) : apply(original, this, args)
    }
  })
}

function describe(opening: Opening | undefined): Attempt | undefined {
  const file = opening && databaseFile(toPath(opening.location) ?? '')
  const search = (opening?.location as Partial<URL> | null | undefined)?.search
  const readOnly = opening?.readOnly || file?.readOnly || (typeof search === 'string' && databaseFile(`file:x${search}`)?.readOnly)
  return file && { op: 'sqlite', effect: 'open', path: file.path, flags: readOnly ? 0 : CREATE_FLAGS }
}
