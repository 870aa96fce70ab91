// A statement can open further files, with ATTACH or VACUUM INTO. The guards of all synchronous SQLite libraries share this check.
import { apply, type Members } from '../../system/builtins.js'
import { afterCall, beforeCall } from '../../system/patch.js'
import { attemptOnDatabase, fileExpressions, type Opening } from '../sql.js'
import type { Host } from './host.js'

type Prepare = (sql: string, ...more: unknown[]) => { get(...parameters: unknown[]): Members }

/** How each database was opened. */
export const openings = new WeakMap<object, Opening>()

export const STATEMENT_METHODS = ['run', 'get', 'all', 'iterate', 'values', 'raw']

type SqlCheck = (database: object, sql: unknown, parameters: unknown[]) => void

/** Checks a database's file, unless it is only opened later, and then calls `build` to make the database. */
export function openDatabase(host: Host, opening: Opening, build: () => object, opensLater = false): object {
  if (!opensLater) host.submitOrThrow(attemptOnDatabase(opening))
  const database = build()
  openings.set(database, opening)
  return database
}

/** Guards the statements that a database class prepares. It returns the check, for the class's other ways of running SQL. */
export function guardStatements(host: Host, prototype: object, prepareWith: unknown[] = []): SqlCheck {
  const prepare = Reflect.get(prototype, 'prepare') as Prepare
  // SQLite works out a file's name itself, from the statement's own expression and parameters.
  const checkSql: SqlCheck = (database, sql, parameters) => {
    for (const { expression, attaches } of fileExpressions(sql)) {
      let location: unknown
      try {
        location = apply(prepare, database, [`SELECT (${expression}) AS file`, ...prepareWith]).get(...parameters).file
      } catch {
        warnOfUnknownFile(host)
      }
      host.submitOrThrow(attemptOnDatabase({ location, readOnly: attaches && openings.get(database)?.readOnly === true }))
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

export function warnOfUnknownFile({ enforcer }: Host): void {
  enforcer.warn(
    "SQLite was given a file's name that could not be worked out beforehand, so it was not checked",
    enforcer.runsWithoutKernelLayer,
  )
}
