// bun:sqlite opens its files from native code.
import type { Members } from '../../../system/builtins.js'
import { beforeCall, patch, patchClass, type Callable } from '../../../system/patch.js'
import type { Guard, Host } from '../../node/host.js'
import { guardStatements } from '../../node/sqlite-statements.js'
import { attemptOnDatabase, type Opening } from '../../sql.js'

export const bunSqliteGuard: Guard = { install: guardSqlite }

function guardSqlite(host: Host): void {
  const sqlite = require('bun:sqlite') as Members & { Database: Callable }
  const openings = new WeakMap<object, Opening>()
  const prototype = sqlite.Database.prototype as object
  const checkSql = guardStatements(host, prototype, openings)
  const opening = ([name, options]: unknown[], build: () => object): object => {
    const { readonly, readwrite } = (options ?? {}) as Members
    // The options may also be SQLite's own flags, of which 2 asks for writing.
    const readOnly = typeof options === 'number' ? (options & 2) === 0 : Boolean(readonly) || readwrite === false
    const found = { location: typeof name === 'string' ? name.trim() : undefined, readOnly }
    host.submitOrThrow(attemptOnDatabase(found))
    const database = build()
    openings.set(database, found)
    return database
  }
  patch(sqlite.Database, 'open', original => {
    return (...args) => opening(args, () => original(...args) as object)
  })
  patchClass(sqlite, 'Database', (args, build) => opening(args, () => build(args)))
  sqlite.default = sqlite.Database
  for (const name of ['run', 'exec'])
    beforeCall(prototype, name, ([sql, ...parameters], database) => checkSql(database, sql, parameters.flat()))
}
