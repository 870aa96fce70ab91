// node:sqlite opens its files from C. A database is judged when it is opened, attached or made the target of a copy.
import { apply, bare, builtin, type Members } from '../../system/intrinsics.js'
import { afterCall, beforeCall, patch, patchClass, type Callable } from '../../system/patch.js'
import { attemptOnDatabase, fileExpressions, type Opening } from '../sql.js'
import { rejected } from './fs-binding.js'
import type { Interceptor } from './interceptor.js'

interface Database {
  prepare(sql: string, ...more: unknown[]): { get(...parameters: unknown[]): Members }
}

const STATEMENT_METHODS = ['run', 'get', 'all', 'iterate', 'values', 'raw']

type SqlCheck = (database: object, sql: unknown, parameters: unknown[]) => void

/** Guards the statements that a database class prepares. Gives the check, for its other ways of running SQL. */
export function guardStatements(
  interceptor: Interceptor,
  prototype: object,
  openings: WeakMap<object, Opening>,
  prepareWith: unknown[] = [],
): SqlCheck {
  const prepare = Reflect.get(prototype, 'prepare') as Database['prepare']
  // SQLite works out a file's name itself, from the statement's own expression and parameters.
  const checkSql: SqlCheck = (database, sql, parameters) => {
    for (const { expression, attaches } of fileExpressions(sql)) {
      let location: unknown
      try {
        location = apply(prepare, database, [`SELECT (${expression}) AS file`, ...prepareWith]).get(...parameters).file
      } catch {
        warnOfUnknownFile(interceptor)
      }
      interceptor.demand(attemptOnDatabase({ location, readOnly: attaches && openings.get(database)?.readOnly === true }))
    }
  }
  const guardStatement = (statement: object, [sql]: unknown[], database: object): void => {
    if (fileExpressions(sql).length === 0) return
    for (const name of STATEMENT_METHODS) beforeCall(statement, name, parameters => checkSql(database, sql, parameters))
  }
  // Only Bun's class has `query`.
  for (const name of ['prepare', 'query']) afterCall(prototype, name, guardStatement)
  return checkSql
}

export function warnOfUnknownFile({ enforcer }: Interceptor): void {
  enforcer.warn(
    "SQLite was given a file's name that could not be worked out beforehand, so it was not checked",
    enforcer.runsWithoutKernelLayer,
  )
}

export function guardSqlite(interceptor: Interceptor): void {
  const sqlite = builtin<Members>('sqlite')
  // DatabaseSync is being renamed Database, and for a while may have both names.
  const names = ['DatabaseSync', 'Database'].filter(name => typeof sqlite[name] === 'function')
  const [className] = names
  if (className === undefined)
    return interceptor.enforcer.warn("this Node's node:sqlite has no class that writefence knows, so the hook can't see its writes")
  const { prototype } = sqlite[className] as typeof Object
  const openings = new WeakMap<object, Opening>()
  const checkSql = guardStatements(interceptor, prototype, openings)

  patchClass(sqlite, className, (args, build) => {
    const options = args[1] as { open?: unknown; readOnly?: unknown } | undefined
    const opening = { location: args[0], readOnly: options?.readOnly === true }
    if (options?.open !== false) interceptor.demand(attemptOnDatabase(opening))
    const database = build(args)
    openings.set(database, opening)
    return database
  })
  for (const alias of names) Reflect.defineProperty(sqlite, alias, bare({ value: sqlite[className] }))
  beforeCall(prototype, 'open', (_, database) => interceptor.demand(attemptOnDatabase(openings.get(database))))
  beforeCall(prototype, 'exec', ([sql], database) => checkSql(database, sql, []))
  afterCall(prototype, 'createTagStore', (store, _, database) => {
    for (const name of STATEMENT_METHODS)
      beforeCall(store, name, ([parts, ...values]) => checkSql(database, Array.isArray(parts) && parts.join('?'), values))
  })
  patch(sqlite, 'backup', (original): Callable => {
    return function (...args) {
      const attempt = attemptOnDatabase({ location: args[1], readOnly: false })
      const error = attempt && interceptor.check(attempt)
      return error ? rejected(error) : apply(original, this, args)
    }
  })
}
