// Finds the file that a command's first word names, and tells an installed program from a test's own stand-in.
import { resolve } from '../policy/resolve.js'
import type { Environment } from '../protocol/environment.js'
import type { RunStart } from '../protocol/run.js'
import { path, windows } from '../system/builtins.js'
import { isFile, lstat } from '../system/disk.js'
import { isWithin, join } from '../system/paths.js'
import { pathOf } from './file-programs.js'

export type Places = Pick<RunStart, 'workspace' | 'tempFolders'>

/** The real path of the program. Undefined if there is none, so that the command will fail by itself. */
export function locate(name: string, env: Environment, cwd: string | undefined): string | undefined {
  const searchPath = windows ? env[Object.keys(env).find(key => key.toUpperCase() === 'PATH') ?? ''] : env.PATH
  const names = /[\\/]/.test(name) ? [name] : (searchPath ?? '/usr/bin:/bin').split(path.delimiter).map(folder => join(folder || '.', name))
  for (const candidate of names.flatMap(one => (windows ? ['', '.exe', '.com', '.cmd', '.bat'].map(ending => one + ending) : one))) {
    const file = pathOf(candidate, cwd)
    const found = file !== undefined && lstat(file) ? resolve(file, true) : undefined
    if (found && isFile(found.entry) && (windows || found.entry.mode & 0o111)) return found.path
  }
  return undefined
}

/** A package may bring the real thing along, as `open` does with xdg-open. */
export function isInstalled(file: string, { workspace, tempFolders }: Places): boolean {
  const place = [workspace ?? [], tempFolders].flat().find(folder => isWithin(file, folder))
  return place === undefined || /[\\/]node_modules[\\/](?!\.bin[\\/])/.test(file.slice(place.length))
}
