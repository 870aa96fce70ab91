// Bun's own calls that write a file or use a Unix socket without going through `fs` or `net`.
import { attemptOnRequest } from '../../network/attempts.js'
import { CREATE_FLAGS, type Attempt, type PathEffect } from '../../policy/attempt.js'
import { toPath } from '../../system/bytes.js'
import { apply, type Members } from '../../system/intrinsics.js'
import { constants } from '../../system/modules.js'
import { beforeCall, patch, patchClass, type Callable } from '../../system/patch.js'
import { absolute, basename, join } from '../../system/paths.js'
import { captureStack } from '../node/callers.js'
import { rejected } from '../node/fs-binding.js'
import { open } from '../node/fs-table.js'
import type { Interceptor } from '../node/interceptor.js'
import { fetchTarget } from '../node/requests.js'
import { guardStatements } from '../node/sqlite.js'
import { attemptOnDatabase, type Opening } from '../sql.js'

/** A path, or a `Bun.file` that was made from one. A descriptor was judged when it was opened, and a bucket is not on the disk. */
function pathOf(target: unknown): string | undefined {
  const path = toPath(target instanceof Blob && !('bucket' in target) ? Reflect.get(target, 'name') : target)
  return path?.startsWith('s3://') ? undefined : path
}

const write = (target: unknown): Attempt | undefined => open(pathOf(target), CREATE_FLAGS)

/** The writes that a spawn makes when its output is sent to a `Bun.file`. */
export const outputAttempts = (outputs: unknown[]): Attempt[] => outputs.flatMap(output => (output instanceof Blob && write(output)) || [])

function onPath(op: string, effect: PathEffect, path: string | undefined): Attempt | undefined {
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
  const { Archive, Image } = bun as Record<string, typeof Object | undefined>
  for (const owner of [Archive, Image?.prototype]) if (owner) rejecting(owner, 'write', ([target]) => write(target))
  if (Archive) guardManyWrites(interceptor, Archive.prototype, 'extract', filesOfArchive)
  guardManyWrites(interceptor, bun, 'build', filesOfBuild)
  beforeCall(Blob.prototype, 'writer', (_, file) => interceptor.demand(write(file)))
  beforeCall(bun, 'mmap', ([path, options]) => {
    if ((options as { shared?: unknown } | undefined)?.shared !== false) interceptor.demand(open(path, constants.O_RDWR))
  })
  rejecting(bun, 'connect', ([options]) => onPath('connect', 'connect', socketOf(options)))
  for (const owner of [globalThis, bun])
    rejecting(owner, 'fetch', args => onPath('connect', 'connect', socketOf(args[1])) ?? attemptOnRequest(...fetchTarget(args)))
  for (const name of ['listen', 'serve'])
    beforeCall(bun, name, ([options]) => interceptor.demand(onPath('listen', 'create', socketOf(options))))
}

/** The folder that a call fills, and how to learn the names of the files that it will put there. */
interface Filling {
  folder: string
  files(): Promise<string[]>
}

function filesOfArchive([target, options]: unknown[], archive: unknown): Filling | undefined {
  const folder = toPath(target)
  const list = (archive as { files(glob: unknown): Promise<Map<string, unknown>> }).files.bind(archive)
  return folder ? { folder, files: async () => [...(await list((options as Members | undefined)?.glob)).keys()] } : undefined
}

/** A build without `outdir` stays in memory, and gives the same names. */
function filesOfBuild([given]: unknown[], bun: unknown, build: Callable): Filling | undefined {
  const { outdir, compile, metafile, ...options } = { ...(given as Members) }
  if (compile) {
    const entry = basename(String((options.entrypoints as unknown[] | undefined)?.[0])).replace(/\.\w+$/, '')
    return { folder: toPath(outdir) ?? '.', files: async () => [toPath((compile as Members).outfile ?? options.outfile) ?? entry] }
  }
  const extras = typeof metafile === 'string' ? [metafile] : Object.values(Object(metafile) as Record<string, string>)
  const files = async (): Promise<string[]> => {
    const { outputs } = (await apply(build, bun, [{ ...options, throw: false }])) as { outputs: Array<{ path: string }> }
    return [...outputs.map(({ path }) => path), ...extras]
  }
  return typeof outdir === 'string' && outdir !== '' ? { folder: outdir, files } : undefined
}

function guardManyWrites(
  interceptor: Interceptor,
  owner: object,
  name: string,
  describe: (args: unknown[], self: unknown, original: Callable) => Filling | undefined,
): void {
  patch(owner, name, original => {
    return function (...args) {
      const filling = describe(args, this, original)
      if (!filling) return apply(original, this, args)
      const callStack = captureStack()
      const judgeEach = async (): Promise<unknown> => {
        const files = await filling.files()
        interceptor.callStack = callStack
        try {
          for (const file of files) interceptor.demand(write(absolute(filling.folder, file)))
        } finally {
          interceptor.callStack = undefined
        }
        return apply(original, this, args)
      }
      // Finding the names does the work twice, which a folder that holds nothing protected is spared.
      const isOpen = (attempt: Attempt): boolean => interceptor.enforcer.preview(attempt).length === 0
      const probes: Attempt[] = [
        { op: 'open', effect: 'removeTree', path: filling.folder },
        { op: 'open', effect: 'open', path: join(filling.folder, 'index.js') },
      ]
      return probes.every(isOpen) && !(args[0] as Members).compile && !(args[0] as Members).metafile
        ? apply(original, this, args)
        : judgeEach()
    }
  })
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
    interceptor.demand(attemptOnDatabase(found))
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
