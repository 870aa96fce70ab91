import type * as Fs from 'node:fs'
import type * as Vm from 'node:vm'
import type * as Root from './root.js'
import type { Mode } from '../protocol/run.js'

/** Loads the root's code and enters a run. Kept tiny, since `--import` scans an entry point's whole text. */
export function register(mode?: Mode, isAdapter = false): void {
  if (parseInt(process.versions.node, 10) < 20) {
    console.error(`writefence: it needs Node 20 or later, and this is ${process.version}.`)
    process.exit(2)
  }
  const { readFileSync } = require('node:fs') as typeof Fs
  // In jest's sandbox `process` and `require` are stand-ins, and a fence built on them would guard nothing.
  const sandboxed = !(readFileSync instanceof Function)
  const load = sandboxed ? realRequire() : require
  ;(load('./root.cjs') as typeof Root).enter({ mode, global: globalThis, env: process.env, isAdapter })
}

function realRequire(): NodeJS.Require {
  const real = (require('node:vm') as typeof Vm).runInThisContext('process') as NodeJS.Process
  return real.getBuiltinModule('node:module').createRequire(__filename)
}
