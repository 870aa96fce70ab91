// Runs one of the bundles in dist, with the compiled code that an earlier process has left. Every process parses this file,
// so it imports next to nothing.
import type * as Vm from 'node:vm'
import { addressIn, decodeAddress } from '../protocol/address.js'
import type { Bundle } from '../system/compiled-code.js'

export interface Loading {
  name: string
  source: string
  start: Bundle['start']
  /** Gives a cache's bytes. `inTemp` asks for a file of this user's own: after a run, another user could make a folder of its name. */
  read: (file: string, inTemp: boolean) => Buffer | undefined
  /** What the bundle gets for `require` and for `global`. */
  require: (id: string) => unknown
  global: object
}

const { Script } = require('vm') as typeof Vm

/** The source is one function expression, which scripts/build.mjs writes. */
export function runBundle({ name, source, start, read, require, global }: Loading): { bundle: Bundle; exports: unknown } {
  const shared = `${__dirname}/writefence-cache/${name}-${start.tag}`
  // Where the package is read-only, the processes of one run still share a cache.
  const ofRun = (): string[] => {
    const folder = decodeAddress(addressIn(start.nodeOptions))?.folder
    return folder === undefined ? [] : [`${folder}/${name}-${start.tag}`]
  }
  const cachedData = read(shared, false) ?? ofRun().map(file => read(file, true))[0]
  const script = new Script(source, { __proto__: null, filename: `${__dirname}/${name}.js`, cachedData } as Vm.ScriptOptions)
  const kept = cachedData && !script.cachedDataRejected ? (cachedData[cachedData.length - 1] ?? 0) : 0
  const bundle: Bundle = { script, start, kept, places: () => [shared, ...ofRun()] }
  const module = { exports: {} }
  ;(script.runInThisContext() as (...args: unknown[]) => void)(module, require, __dirname, global, bundle)
  return { bundle, exports: module.exports }
}
