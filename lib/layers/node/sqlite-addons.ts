// better-sqlite3 and sqlite3 open their files from C, like node:sqlite. Each is known by what its addon exports.
import { apply, execPath, nextTick, type Members } from '../../system/intrinsics.js'
import { beforeCall, patch, patchClass, type Callable } from '../../system/patch.js'
import { attemptOnDatabase, fileExpressions, type Opening } from '../sql.js'
import type { Interceptor } from './interceptor.js'
import { guardStatements, warnOfUnknownFile } from './sqlite.js'

const SQLITE_OPEN_READWRITE = 2
/** No database can be opened here, on any system. */
const NOWHERE = `${execPath}/nowhere`

export function guardSqliteAddon(interceptor: Interceptor, addon: Members | null | undefined): void {
  if (typeof addon?.Database !== 'function') return
  if (typeof addon.setErrorConstructor === 'function') guardBetterSqlite(interceptor, addon)
  else if (addon.OPEN_READWRITE === SQLITE_OPEN_READWRITE && typeof addon.Statement === 'function') guardNodeSqlite(interceptor, addon)
}

function guardBetterSqlite(interceptor: Interceptor, addon: Members): void {
  const { prototype } = addon.Database as typeof Object
  const openings = new WeakMap<object, Opening>()
  // Its native `prepare` also takes the JavaScript database, and whether the statement is a pragma.
  const checkSql = guardStatements(interceptor, prototype, openings, [{}, false])
  patchClass(addon, 'Database', (args, build) => {
    const opening = { location: args[0], readOnly: args[3] === true }
    interceptor.demand(attemptOnDatabase(opening))
    const database = build(args)
    openings.set(database, opening)
    return database
  })
  beforeCall(prototype, 'exec', ([sql], database) => checkSql(database, sql, []))
  beforeCall(prototype, 'backup', ([, , location]) => interceptor.demand(attemptOnDatabase({ location, readOnly: false })))
}

/** Its errors go to a callback, or else are emitted. */
function guardNodeSqlite(interceptor: Interceptor, addon: Members): void {
  const check = (location: unknown, readOnly = false): Error | undefined => {
    const attempt = attemptOnDatabase({ location, readOnly })
    return attempt && interceptor.check(attempt)
  }
  const deliver = (emitter: object, callback: unknown, error: Error): unknown =>
    typeof callback === 'function' ? apply(callback, emitter, [error]) : (emitter as { emit: Callable }).emit('error', error)
  // The object is made as usual, for a file that can't be opened, and its error is replaced by ours.
  const guardOpening = (name: string, position: number, refusalOf: (args: unknown[]) => Error | undefined): void =>
    patchClass(addon, name, (args, build) => {
      const error = refusalOf(args)
      if (!error) return build(args)
      const kept = args.with(position, NOWHERE).filter(arg => arg !== undefined && typeof arg !== 'function')
      const made: object = build([
        ...kept,
        () =>
          deliver(
            made,
            args.find(arg => typeof arg === 'function'),
            error,
          ),
      ])
      return made
    })
  guardOpening('Database', 0, ([file, mode]) => check(file, typeof mode === 'number' && (mode & SQLITE_OPEN_READWRITE) === 0))
  guardOpening('Backup', 1, ([, file, , , isDestination]) => check(file, isDestination === false))

  const refusalOfSql = (sql: unknown, parameters: unknown[]): Error | undefined => {
    for (const { expression } of fileExpressions(sql)) {
      // SQLite can't be asked here, since every answer of this package is asynchronous.
      const location = /^'(?:[^']|'')*'$/.test(expression)
        ? expression.slice(1, -1).replaceAll("''", "'")
        : parameterOf(expression, parameters)
      if (location === undefined) warnOfUnknownFile(interceptor)
      const error = location === undefined ? undefined : check(location)
      if (error) return error
    }
    return undefined
  }
  const guardRunning = (owner: unknown, name: string, refusalOf: (args: unknown[], self: Members) => Error | undefined): void =>
    patch((owner as typeof Object).prototype, name, original => {
      return function (...args) {
        const error = refusalOf(args, this as Members)
        if (!error) return apply(original, this, args)
        nextTick(() =>
          deliver(
            this as object,
            args.find(arg => typeof arg === 'function'),
            error,
          ),
        )
        return this
      }
    })
  guardRunning(addon.Database, 'exec', ([sql]) => refusalOfSql(sql, []))
  for (const name of ['run', 'get', 'all', 'each'])
    guardRunning(addon.Statement, name, (args, statement) => refusalOfSql(statement.sql, args))
}

/** The value of an expression that is a statement's first parameter, or a named one. */
function parameterOf(expression: string, [first]: unknown[]): unknown {
  if (/^\?1?$/.test(expression)) return Array.isArray(first) ? first[0] : typeof first === 'string' ? first : undefined
  return /^[:@$]\w+$/.test(expression) ? (Object(first) as Members)[expression] : undefined
}
