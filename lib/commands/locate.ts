// Finds the file that a command's first word names, and tells an installed program from a test's own stand-in.
import { resolve } from '../policy/resolve.js'
import type { Environment } from '../protocol/environment.js'
import type { RunStart } from '../protocol/run.js'
import { path, windows } from '../system/builtins.js'
import { isFile, lstat } from '../system/disk.js'
import { basename, isWithin, join } from '../system/paths.js'
import { pathOf } from './file-programs.js'
import { isMachineProgram } from './machine-programs.js'

export type Places = Pick<RunStart, 'workspace' | 'tempFolders'>

export interface ProgramFile {
  /** Where the search has found it. It may be a link. */
  found: string
  real: string
}

/** Undefined if there is no such program, so that the command will fail by itself. */
export function locate(name: string, env: Environment, cwd: string | undefined): ProgramFile | undefined {
  const searchPath = windows ? env[Object.keys(env).find(key => key.toUpperCase() === 'PATH') ?? ''] : env.PATH
  const names = /[\\/]/.test(name) ? [name] : (searchPath ?? '/usr/bin:/bin').split(path.delimiter).map(folder => join(folder || '.', name))
  for (const candidate of names.flatMap(one => (windows ? ['', '.exe', '.com', '.cmd', '.bat'].map(ending => one + ending) : one))) {
    const file = pathOf(candidate, cwd)
    const real = file !== undefined && lstat(file) ? resolve(file, true) : undefined
    if (file && real && isFile(real.entry) && (windows || real.entry.mode & 0o111))
      return { found: resolve(file, false).path, real: real.path }
  }
  return undefined
}

/** A test may link a name to another program, such as `true`. A package may bring the real thing along, as `open` does with xdg-open. */
export function isInstalled({ found, real }: ProgramFile, { workspace, tempFolders }: Places): boolean {
  const placeOf = (file: string): string | undefined => [workspace ?? [], tempFolders].flat().find(folder => isWithin(file, folder))
  const place = placeOf(real)
  if (place !== undefined) return /[\\/]node_modules[\\/](?!\.bin[\\/])/.test(real.slice(place.length))
  return placeOf(found) === undefined || basename(found) === basename(real) || isMachineProgram(basename(real))
}
