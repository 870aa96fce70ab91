// Bun's own calls that write a file or use a Unix socket without going through `fs` or `net`.
import { attemptOnRequest, fetchArguments } from '../../../network/attempts.js'
import type { Attempt, PathEffect } from '../../../policy/attempt.js'
import { apply, constants, type Members } from '../../../system/builtins.js'
import { toPath } from '../../../system/bytes.js'
import { beforeCall, guardCall, patch, type Callable } from '../../../system/patch.js'
import { absolute, basename, join } from '../../../system/paths.js'
import { captureStack } from '../../node/callers.js'
import { open } from '../../node/fs-table.js'
import type { Guard, Host } from '../../node/host.js'
import { rejected } from '../../node/results.js'
import { attemptToWrite, pathOfBunFile } from '../bun-file.js'

function onPath(op: string, effect: PathEffect, path: string | undefined): Attempt | undefined {
  return path ? { op, effect, path } : undefined
}

const socketOf = (options: unknown): string | undefined => toPath((options as { unix?: unknown } | undefined)?.unix)

export const bunFileGuard: Guard = { install: guardFiles }

function guardFiles(host: Host): void {
  const bun = (globalThis as Members).Bun as Members
  const guardAsync = (owner: object, name: string, describe: (args: unknown[], self: unknown) => Attempt | undefined): void =>
    guardCall(owner, name, (args, self) => host.submit(describe(args, self)).refusal, rejected)

  guardAsync(bun, 'write', ([target]) => attemptToWrite(target))
  guardAsync(Blob.prototype, 'write', (_, file) => attemptToWrite(file))
  for (const name of ['delete', 'unlink']) guardAsync(Blob.prototype, name, (_, file) => onPath('unlink', 'remove', pathOfBunFile(file)))
  const { Archive, Image } = bun as Record<string, typeof Object | undefined>
  for (const owner of [Archive, Image?.prototype]) if (owner) guardAsync(owner, 'write', ([target]) => attemptToWrite(target))
  if (Archive) guardManyWrites(host, Archive.prototype, 'extract', filesOfArchive)
  guardManyWrites(host, bun, 'build', filesOfBuild)
  beforeCall(Blob.prototype, 'writer', (_, file) => host.submitOrThrow(attemptToWrite(file)))
  beforeCall(bun, 'mmap', ([path, options]) => {
    if ((options as { shared?: unknown } | undefined)?.shared !== false) host.submitOrThrow(open(path, constants.O_RDWR))
  })
  guardAsync(bun, 'connect', ([options]) => onPath('connect', 'connect', socketOf(options)))
  for (const owner of [globalThis, bun])
    guardAsync(owner, 'fetch', args => onPath('connect', 'connect', socketOf(args[1])) ?? attemptOnRequest(...fetchArguments(args)))
  for (const name of ['listen', 'serve'])
    beforeCall(bun, name, ([options]) => host.submitOrThrow(onPath('listen', 'create', socketOf(options))))
}

/** The folder that a call fills, and how to learn the names of the files that it will put there. */
interface OutputFolder {
  folder: string
  files(): Promise<string[]>
}

function filesOfArchive([target, options]: unknown[], archive: unknown): OutputFolder | undefined {
  const folder = toPath(target)
  const list = (archive as { files(glob: unknown): Promise<Map<string, unknown>> }).files.bind(archive)
  return folder ? { folder, files: async () => [...(await list((options as Members | undefined)?.glob)).keys()] } : undefined
}

/** A build without `outdir` stays in memory, and gives the same names. */
function filesOfBuild([given]: unknown[], bun: unknown, build: Callable): OutputFolder | undefined {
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
  host: Host,
  owner: object,
  name: string,
  describe: (args: unknown[], self: unknown, original: Callable) => OutputFolder | undefined,
): void {
  patch(owner, name, original => {
    return function (...args) {
      const output = describe(args, this, original)
      if (!output) return apply(original, this, args)
      const callStack = captureStack()
      const judgeEach = async (): Promise<unknown> => {
        for (const file of await output.files()) host.submitOrThrow(attemptToWrite(absolute(output.folder, file)), { callStack })
        return apply(original, this, args)
      }
      // Finding the names does the call's work twice, so it is skipped for a folder that holds nothing protected.
      const isFree = (attempt: Attempt): boolean => host.enforcer.preview(attempt).length === 0
      const probes: Attempt[] = [
        { op: 'open', effect: 'removeTree', path: output.folder },
        { op: 'open', effect: 'open', path: join(output.folder, 'index.js') },
      ]
      return probes.every(isFree) && !(args[0] as Members).compile && !(args[0] as Members).metafile
        ? apply(original, this, args)
        : judgeEach()
    }
  })
}
