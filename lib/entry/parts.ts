// Loads a part of the hook when it is first needed. By then a test may have stubbed anything, and so the part
// is given the built-in functions that this bundle took at the start.
import * as token from '../protocol/token.js'
import { loadedBundles, type Bundle } from '../system/compiled-code.js'
import { readOwnFile, withOpen } from '../system/disk.js'
import { runBundle } from './bundle.js'
import * as bindings from '../system/internals/bindings.js'
import * as systemCalls from '../system/internals/calls.js'
import * as intrinsics from '../system/intrinsics.js'
import * as modules from '../system/modules.js'
import * as paths from '../system/paths.js'

/** The globals that scripts/build.mjs keeps at the top of each bundle. */
declare const keptGlobals: object

const { calls } = systemCalls

/** scripts/build.mjs leaves out of a part whatever this file imports with `* as`. */
const SHARED: Record<string, object> = { bindings, systemCalls, intrinsics, modules, paths, token }

/**
 * Gives a function that runs dist/NAME.js once, and gives its exports. The file's bytes are taken now, and only left
 * undecoded: later the process may be out of descriptors or of rights, or the package may be gone.
 */
export function part<Exports>(name: string): () => Exports {
  const bytes = readWhole(`${__dirname}/${name}.js`)
  let exports: Exports | undefined
  const load = (): Exports => {
    const { start } = loadedBundles[0] as Bundle
    // A module's exports are getters, and a copy is quicker to use.
    const copies = new Map(Object.entries(SHARED).map(([id, module]) => [id, { ...module }]))
    const loaded = runBundle({
      name,
      source: bytes.toString(),
      start,
      read: readCache,
      require: id => copies.get(id),
      global: keptGlobals,
    })
    loadedBundles.push(loaded.bundle)
    return loaded.exports as Exports
  }
  return () => (exports ??= load())
}

/** `readBytes` reads in pieces and joins them, which would cost every child about half a millisecond. */
function readWhole(file: string): Buffer {
  return withOpen(file, modules.constants.O_RDONLY, fd => {
    // The native call aborts the process if it is given no room at all, as it would be for an empty file.
    const bytes = Buffer.allocUnsafeSlow(calls.fstat(fd).size + 1)
    return bytes.subarray(0, calls.read(fd, bytes, 0))
  })
}

function readCache(file: string, inTemp: boolean): Buffer | undefined {
  try {
    return inTemp ? readOwnFile(file) : readWhole(file)
  } catch {
    return undefined
  }
}
