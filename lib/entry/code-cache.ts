// Compiling writefence is most of what it costs a process. So the first one that can leaves V8's compiled code in the package's
// dist/writefence-cache/ for all later ones. Every process parses this file, so it imports next to nothing.
import type * as Fs from 'node:fs'
import type * as Vm from 'node:vm'
import { addressIn, decodeAddress } from '../protocol/address.js'
import type { Bundle } from '../system/compiled-code.js'

/** A hash of the bundles, put in by the build. V8 itself tells two sources apart only by their length. */
declare const BUILD: string

const { closeSync, fstatSync, openSync, readFileSync, readSync } = require('fs') as typeof Fs
const { Script } = require('vm') as typeof Vm

/** Far above any cache's size. The part that is not read into takes no memory. */
const ROOM = 2 << 20

/** Runs dist/NAME.js and gives its exports. The file is one function expression, which scripts/build.mjs writes. */
export function loadCached(name: string): unknown {
  // Compiled code holds its file's path, for stack traces.
  const cacheName = `${name}-${BUILD}-${hashOf(__dirname)}-${process.version}-${process.arch}${optionsTag()}`
  const inPackage = `${__dirname}/writefence-cache/${cacheName}`
  const { NODE_OPTIONS } = process.env
  // Where the package is read-only, the processes of one run still share a cache.
  const inRunFolder = (): string[] => {
    const folder = decodeAddress(addressIn(NODE_OPTIONS))?.folder
    return folder === undefined ? [] : [`${folder}/${cacheName}`]
  }
  const cachedData = read(inPackage, false) ?? inRunFolder().map(file => read(file, true))[0]
  const filename = `${__dirname}/${name}.js`
  const script = new Script(readFileSync(filename, 'utf8'), { __proto__: null, filename, cachedData } as Vm.ScriptOptions)
  const keptSteps = cachedData && !script.cachedDataRejected ? (cachedData[cachedData.length - 1] ?? 0) : 0
  const bundle: Bundle = { script, keptSteps, cacheFiles: () => [inPackage, ...inRunFolder()] }
  const module = { exports: {} }
  ;(script.runInThisContext() as (...args: unknown[]) => void)(module, require, __dirname, global, bundle)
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

/** A file in the temp folder has to be this user's own: once a run has ended, another user could make a folder of its name. */
function read(file: string, inTemp: boolean): Buffer | undefined {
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
