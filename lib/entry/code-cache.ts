// Compiling writefence is most of what it costs a process. So the first one that can leaves V8's compiled code in the package's
// dist/writefence-cache/ for all later ones. Every process parses this file, so it imports next to nothing.
import type * as Fs from 'node:fs'
import type * as Vm from 'node:vm'
import { addressIn, decodeAddress } from '../protocol/address.js'

/** A hash of the bundles, put in by the build. V8 itself tells two sources apart only by their length. */
declare const BUILD: string

const fs = require('fs') as typeof Fs
const { Script } = require('vm') as typeof Vm
const { closeSync, fstatSync, openSync, readFileSync, readSync, renameSync, writeFileSync } = fs

/** Far above any cache's size. The part that is not read into takes no memory. */
const ROOM = 2 << 20

/** Runs dist/NAME.js and gives its exports. That file is one function expression, whose last parameter system/compiled-code.ts describes. */
export function loadCached(name: string): unknown {
  const filename = `${__dirname}/${name}.js`
  // Compiled code holds its file's path, for stack traces.
  const key = `${name}-${BUILD}-${hashOf(__dirname)}-${process.version}-${process.arch}${optionsTag()}`
  const shared = `${__dirname}/writefence-cache/${key}`
  let found = read(shared)
  // Where the package is read-only, the processes of one run still share a cache.
  const runFolder = found ? undefined : decodeAddress(addressIn(process.env.NODE_OPTIONS))?.folder
  if (runFolder) found = read(`${runFolder}/${key}`, true)
  const script = new Script(readFileSync(filename, 'utf8'), { filename, cachedData: found })
  // V8 ignores what follows its own data. One byte there holds the stage.
  let keptStage = found && !script.cachedDataRejected ? (found[found.length - 1] ?? 0) : 0
  const keep = (stage: number): void => {
    if (stage <= keptStage) return
    keptStage = stage
    if (!save(shared, script, stage) && runFolder) save(`${runFolder}/${key}`, script, stage)
  }
  const module = { exports: {} }
  ;(script.runInThisContext() as (...args: unknown[]) => void)(module, require, __dirname, keep)
  return module.exports
}

function hashOf(text: string): number {
  let hash = 0
  for (let at = 0; at < text.length; at++) hash = (hash * 31 + text.charCodeAt(at)) >>> 0
  return hash
}

/** V8 refuses code that was compiled under other options. Asking it for its own mark takes time, so that is done only if there are any. */
function optionsTag(): string {
  const options = `${process.execArgv.join(' ')} ${process.env.NODE_OPTIONS}`.split('--').slice(1)
  const isPlain = options.every(option => option.startsWith('require') || option.startsWith('import') || option.startsWith('test'))
  return isPlain ? '' : `-${new Script('').createCachedData().toString('hex', 12, 16)}`
}

/** Returns whether it could. The cache only saves time, so a failure is nobody's concern. The rename keeps anyone from reading half of it. */
function save(file: string, script: Vm.Script, stage: number): boolean {
  const draft = `${file}-${process.pid}`
  try {
    // This write goes through the hook, so the code that judges one is compiled in time to be saved.
    writeFileSync(draft, '', { flag: 'wx', mode: 0o644 })
    writeFileSync(draft, Buffer.concat([script.createCachedData(), Buffer.of(stage)]))
    renameSync(draft, file)
    return true
  } catch {
    return false
  }
}

/** `inTemp` asks for a file of this user's own: once a run has ended, another user could make a folder of the same name. */
function read(file: string, inTemp = false): Buffer | undefined {
  let fd: number | undefined
  try {
    fd = openSync(file, 0)
    if (inTemp && process.geteuid && fstatSync(fd).uid !== process.geteuid()) return undefined
    const bytes = Buffer.allocUnsafeSlow(ROOM)
    return bytes.subarray(0, readSync(fd, bytes, 0, ROOM, 0))
  } catch {
    return undefined
  } finally {
    if (fd !== undefined) closeSync(fd)
  }
}
