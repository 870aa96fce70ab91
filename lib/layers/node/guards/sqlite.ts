// node:sqlite opens its files from C. A database is judged when it is opened, attached or made the target of a copy.
import { builtin, nodeMajor, noPrototype, type Members } from '../../../system/builtins.js'
import { whenLoaded } from '../../../system/internals/loads.js'
import { afterCall, beforeCall, guardCall, patchClass } from '../../../system/patch.js'
import { attemptOnDatabase } from '../../sql.js'
import type { Guard, Host } from '../host.js'
import { rejected } from '../results.js'
import { guardStatements, openDatabase, openings, STATEMENT_METHODS } from '../sqlite-statements.js'

export const sqliteGuard: Guard = {
  install(host) {
    if (nodeMajor >= 22) whenLoaded('sqlite', () => builtin('sqlite') !== undefined && guardSqlite(host))
  },
}

function guardSqlite(host: Host): void {
  const sqlite = builtin<Members>('sqlite')
  // DatabaseSync is being renamed Database, and for a while may have both names.
  const names = ['DatabaseSync', 'Database'].filter(name => typeof sqlite[name] === 'function')
  const [className] = names
  if (className === undefined)
    return host.enforcer.warn("this Node's node:sqlite has no class that writefence knows, so the hook can't see its writes")
  const { prototype } = sqlite[className] as typeof Object
  const checkSql = guardStatements(host, prototype)

  patchClass(sqlite, className, (args, build) => {
    const options = args[1] as { open?: unknown; readOnly?: unknown } | undefined
    const opening = { location: args[0], readOnly: options?.readOnly === true }
    return openDatabase(host, opening, () => build(args), options?.open === false)
  })
  for (const alias of names) Reflect.defineProperty(sqlite, alias, noPrototype({ value: sqlite[className] }))
  beforeCall(prototype, 'open', (_, database) => host.submitOrThrow(attemptOnDatabase(openings.get(database))))
  beforeCall(prototype, 'exec', ([sql], database) => checkSql(database, sql, []))
  afterCall(prototype, 'createTagStore', (store, _, database) => {
    for (const name of STATEMENT_METHODS)
      beforeCall(store, name, ([parts, ...values]) => checkSql(database, Array.isArray(parts) && parts.join('?'), values))
  })
  guardCall(sqlite, 'backup', args => host.submit(attemptOnDatabase({ location: args[1], readOnly: false })).refusal, rejected)
}
