// Bun's own calls that write a file or use a Unix socket without going through `fs` or `net`.
import { CREATE_FLAGS, type Attempt, type Effect } from '../../policy/attempt.js'
import { toPath } from '../../system/bytes.js'
import { apply, type Members } from '../../system/intrinsics.js'
import { constants } from '../../system/modules.js'
import { beforeCall, patch, patchClass, type Callable } from '../../system/patch.js'
import { rejected } from '../node/fs-binding.js'
import { open } from '../node/fs-table.js'
import type { Interceptor } from '../node/interceptor.js'
import { describeDatabase, guardStatements, type Opening } from '../node/sqlite.js'

/** A path, or a `Bun.file` that was made from one. A descriptor was judged when it was opened, and a bucket is not on the disk. */
function pathOf(target: unknown): string | undefined {
  const path = toPath(target instanceof Blob && !('bucket' in target) ? Reflect.get(target, 'name') : target)
  return path?.startsWith('s3://') ? undefined : path
}

const write = (target: unknown): Attempt | undefined => open(pathOf(target), CREATE_FLAGS)

/** The writes that a spawn makes when its output is sent to a `Bun.file`. */
export const outputAttempts = (outputs: unknown[]): Attempt[] => outputs.flatMap(output => (output instanceof Blob && write(output)) || [])

function onPath(op: string, effect: Effect, path: string | undefined): Attempt | undefined {
  return path ? { op, effect, path } : undefined
}

const socketOf = (options: unknown): string | undefined => toPath((options as { unix?: unknown } | undefined)?.unix)

export function guardBunFiles(bun: Members, interceptor: Interceptor): void {
  const rejecting = (owner: object, name: string, describe: (args: unknown[], self: unknown) => Attempt | undefined): void =>
    patch(owner, name, original => {
      return function (...args) {
        const attempt = describe(args, this)
        const error = attempt && interceptor.check(attempt)
        return error ? rejected(error) : apply(original, this, args)
      }
    })

  rejecting(bun, 'write', ([target]) => write(target))
  rejecting(Blob.prototype, 'write', (_, file) => write(file))
  for (const name of ['delete', 'unlink']) rejecting(Blob.prototype, name, (_, file) => onPath('unlink', 'remove', pathOf(file)))
  beforeCall(Blob.prototype, 'writer', (_, file) => interceptor.demand(write(file)))
  beforeCall(bun, 'mmap', ([path, options]) => {
    if ((options as { shared?: unknown } | undefined)?.shared !== false) interceptor.demand(open(path, constants.O_RDWR))
  })
  rejecting(bun, 'connect', ([options]) => onPath('connect', 'connect', socketOf(options)))
  rejecting(globalThis, 'fetch', ([, options]) => onPath('connect', 'connect', socketOf(options)))
  for (const name of ['listen', 'serve'])
    beforeCall(bun, name, ([options]) => interceptor.demand(onPath('listen', 'create', socketOf(options))))
}

export function guardBunSqlite(interceptor: Interceptor): void {
  const sqlite = require('bun:sqlite') as Members & { Database: Callable }
  const openings = new WeakMap<object, Opening>()
  const prototype = sqlite.Database.prototype as object
  const checkSql = guardStatements(interceptor, prototype, openings)
  const opening = ([name, options]: unknown[], build: () => object): object => {
    const { readonly, readwrite } = (options ?? {}) as Members
    // The options may also be SQLite's own flags, of which 2 asks for writing.
    const readOnly = typeof options === 'number' ? (options & 2) === 0 : Boolean(readonly) || readwrite === false
    const found = { location: typeof name === 'string' ? name.trim() : undefined, readOnly }
    interceptor.demand(describeDatabase(found))
    const database = build()
    openings.set(database, found)
    return database
  }
  patch(
    sqlite.Database,
    'open',
    original =>
      (...args) =>
        opening(args, () => original(...args) as object),
  )
  patchClass(sqlite, 'Database', (args, build) => opening(args, () => build(args)))
  sqlite.default = sqlite.Database
  for (const name of ['run', 'exec'])
    beforeCall(prototype, name, ([sql, ...parameters], database) => checkSql(database, sql, parameters.flat()))
}
