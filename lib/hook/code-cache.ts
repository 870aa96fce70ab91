// Compiling the hook is most of what it costs a child. So one child leaves V8's compiled code in the run's folder
// for the rest: the second, since many runs have only one. This file is all that each child parses, so it imports next to nothing.
import type * as Fs from 'node:fs'
import type * as Vm from 'node:vm'

const fs = require('fs') as typeof Fs
const { Script } = require('vm') as typeof Vm
const { closeSync, fstatSync, openSync, readFileSync, readSync, renameSync, writeFileSync } = fs

/** Calls `rehearse`, and keeps all that has been compiled by then. */
export type SaveCode = (rehearse: () => void) => void

export interface Loaded<Exports> {
  exports: Exports
  /** Only the child that is to fill the cache gets one. */
  save?: SaveCode
}

/** `file` is one function expression that takes `module`, `require` and `__dirname`. `build` tells its versions apart, as V8 can't. */
export function loadCached<Exports>(file: string, build: string): Loaded<Exports> {
  const cache = attempt(() => `${runFolder()}/code-${build}-${process.version}-${process.arch}`)
  const found = cache === undefined ? undefined : attempt(() => readOwn(cache))
  const cachedData = found?.length ? found : undefined
  const script = new Script(readFileSync(file, 'utf8'), { filename: file, cachedData })
  const module = { exports: {} as Exports }
  ;(script.runInThisContext() as (...args: unknown[]) => void)(module, require, __dirname)
  if (cache === undefined || (cachedData && !script.cachedDataRejected)) return module
  if (found) return { ...module, save: rehearse => attempt(() => fill(cache, script, rehearse)) }
  // The first child leaves an empty file, as a sign to the second.
  attempt(() => closeSync(openSync(cache, 'wx', 0o600)))
  return module
}

/** By way of a rename, so that nobody reads half of it. */
function fill(cache: string, script: Vm.Script, rehearse: () => void): void {
  rehearse()
  const draft = `${cache}-${process.pid}`
  writeFileSync(draft, script.createCachedData(), { flag: 'wx', mode: 0o600 })
  renameSync(draft, cache)
}

function runFolder(): string {
  // The header of the token's last run. See lib/inherit/token.ts.
  const options = process.env.NODE_OPTIONS ?? ''
  const start = options.lastIndexOf('~', options.indexOf('/../hook.cjs')) + 1
  const header = options.slice(start, options.indexOf('.', start))
  return (JSON.parse(Buffer.from(header, 'base64').toString()) as { folder: string }).folder
}

/** Once a run has ended, another user could make a folder of the same name. */
function readOwn(file: string): Buffer | undefined {
  const fd = openSync(file, 'r')
  try {
    const { uid, size } = fstatSync(fd)
    const bytes = Buffer.allocUnsafe(size)
    return uid === (process.geteuid?.() ?? uid) && readSync(fd, bytes, 0, size, 0) === size ? bytes : undefined
  } finally {
    closeSync(fd)
  }
}

/** The cache only saves time, so its failures are nobody's concern. */
function attempt<Result>(action: () => Result): Result | undefined {
  try {
    return action()
  } catch {
    return undefined
  }
}
