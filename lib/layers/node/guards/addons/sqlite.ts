// better-sqlite3 and sqlite3 open their files from C, like node:sqlite.
import { apply, execPath, nextTick, type Members } from '../../../../system/builtins.js'
import { beforeCall, guardCall, patchClass, type Callable } from '../../../../system/patch.js'
import { basename } from '../../../../system/paths.js'
import { attemptOnDatabase, fileExpressions } from '../../../sql.js'
import type { Host } from '../../host.js'
import { guardStatements, openDatabase, warnOfUnknownFile } from '../../sqlite-statements.js'

const SQLITE_OPEN_READWRITE = 2
/** No database can be opened here, on any system. */
const UNOPENABLE_PATH = `${execPath}/nowhere`

/** `file` is the addon's path. A bundler may have moved it out of its package, and then its exports have to tell. */
export function guardSqliteAddon(host: Host, file: string, addon: Members): void {
  const name = /.*node_modules[\\/]((?:@[^\\/]+[\\/])?[^\\/]+)/.exec(file)?.[1] ?? basename(file)
  const hasMethods = (...methods: string[]): boolean =>
    typeof addon.Database === 'function' && methods.every(method => method in (addon.Database as typeof Object).prototype)
  const isBetterSqlite = /better[-_]sqlite3/.test(name) || 'setErrorConstructor' in addon || 'StatementIterator' in addon
  if (isBetterSqlite && hasMethods('prepare', 'exec', 'backup')) guardBetterSqlite(host, addon)
  else if (hasMethods('exec') && addon.OPEN_READWRITE === SQLITE_OPEN_READWRITE && typeof addon.Statement === 'function')
    guardSqlite3(host, addon)
  else if (/sqlite|libsql/i.test(name))
    host.enforcer.warn(
      `writefence does not know this version of ${name}, so the databases that it opens are not checked`,
      host.enforcer.runsWithoutKernelLayer,
    )
}

function guardBetterSqlite(host: Host, addon: Members): void {
  const { prototype } = addon.Database as typeof Object
  // Its native `prepare` also takes the JavaScript database, and whether the statement is a pragma or an EXPLAIN.
  const checkSql = guardStatements(host, prototype, [{}, false, false])
  patchClass(addon, 'Database', (args, build) => openDatabase(host, { location: args[0], readOnly: args[3] === true }, () => build(args)))
  beforeCall(prototype, 'exec', ([sql], database) => checkSql(database, sql, []))
  beforeCall(prototype, 'backup', ([, , location]) => host.submitOrThrow(attemptOnDatabase({ location, readOnly: false })))
}

/** The sqlite3 package passes an error to the callback, or emits it if there is none. */
function guardSqlite3(host: Host, addon: Members): void {
  const check = (location: unknown, readOnly = false): Error | undefined => host.submit(attemptOnDatabase({ location, readOnly })).refusal
  const deliver = (error: Error, args: unknown[], emitter: object): unknown => {
    const callback = args.find(arg => typeof arg === 'function')
    return callback ? apply(callback, emitter, [error]) : (emitter as { emit: Callable }).emit('error', error)
  }
  // The object is made as usual, for a file that can't be opened, and its error is replaced by ours.
  const guardOpening = (name: string, position: number, refusalOf: (args: unknown[]) => Error | undefined): void =>
    patchClass(addon, name, (args, build) => {
      const error = refusalOf(args)
      if (!error) return build(args)
      const kept = args.with(position, UNOPENABLE_PATH).filter(arg => arg !== undefined && typeof arg !== 'function')
      const made: object = build([...kept, () => deliver(error, args, made)])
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
      if (location === undefined) warnOfUnknownFile(host)
      const error = location === undefined ? undefined : check(location)
      if (error) return error
    }
    return undefined
  }
  const guardRunning = (owner: unknown, name: string, refusalOf: (args: unknown[], self: Members) => Error | undefined): void =>
    guardCall((owner as typeof Object).prototype, name, refusalOf, (error, args, self: object) => {
      nextTick(() => deliver(error, args, self))
      return self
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
