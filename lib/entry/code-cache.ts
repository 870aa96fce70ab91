// Compiling writefence is most of what it costs a process. So the first one that can leaves V8's compiled code in the package's
// dist/writefence-cache/ for all later ones. Every process parses this file, so it imports next to nothing.
import type * as Fs from 'node:fs'
import type * as Vm from 'node:vm'
import { runBundle } from './bundle.js'

/** A hash of the bundles, put in by the build. V8 itself tells two sources apart only by their length. */
declare const BUILD: string

const { closeSync, fstatSync, openSync, readFileSync, readSync } = require('fs') as typeof Fs

/** Far above any cache's size. The part that is not read into takes no memory. */
const ROOM = 2 << 20

/** Runs dist/NAME.js and gives its exports. */
export function loadCached(name: string): unknown {
  // Compiled code holds its file's path, for stack traces.
  const tag = `${BUILD}-${hashOf(__dirname)}-${process.version}-${process.arch}${optionsTag()}`
  const start = { tag, nodeOptions: process.env.NODE_OPTIONS }
  return runBundle({ name, source: readFileSync(`${__dirname}/${name}.js`, 'utf8'), start, read, require, global }).exports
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
  return isPlain ? '' : `-${new (require('vm') as typeof Vm).Script('').createCachedData().toString('hex', 12, 16)}`
}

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
