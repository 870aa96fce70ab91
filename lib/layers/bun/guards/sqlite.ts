// bun:sqlite opens its files from native code.
import type { Members } from '../../../system/builtins.js'
import { beforeCall, patch, patchClass, type Callable } from '../../../system/patch.js'
import type { Guard, Host } from '../../node/host.js'
import { guardStatements, openDatabase } from '../../node/sqlite-statements.js'

export const bunSqliteGuard: Guard = { install: guardSqlite }

function guardSqlite(host: Host): void {
  const sqlite = require('bun:sqlite') as Members & { Database: Callable }
  const prototype = sqlite.Database.prototype as object
  const checkSql = guardStatements(host, prototype)
  const open = ([name, options]: unknown[], build: () => object): object => {
    const { readonly, readwrite } = (options ?? {}) as Members
    // The options may also be SQLite's own flags, of which 2 asks for writing.
    const readOnly = typeof options === 'number' ? (options & 2) === 0 : Boolean(readonly) || readwrite === false
    return openDatabase(host, { location: typeof name === 'string' ? name.trim() : undefined, readOnly }, build)
  }
  patch(sqlite.Database, 'open', original => {
    return (...args) => open(args, () => original(...args) as object)
  })
  patchClass(sqlite, 'Database', (args, build) => open(args, () => build(args)))
  sqlite.default = sqlite.Database
  for (const name of ['run', 'exec'])
    beforeCall(prototype, name, ([sql, ...parameters], database) => checkSql(database, sql, parameters.flat()))
}
