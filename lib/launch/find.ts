import { resolve } from '../policy/resolve.js'
import type { Environment } from '../protocol/environment.js'
import { isFile } from '../system/disk.js'
import { join } from '../system/paths.js'

/** The command could not be started. `status` is what a shell would exit with. */
export class StartError extends Error {
  readonly status: number

  constructor(name: string, code: string) {
    const missing = code === 'ENOENT' || code === 'ENOTDIR'
    super(missing ? `${name}: command not found` : `${name}: can't be run (${code})`)
    this.status = missing ? 127 : 126
  }
}

/** Searches PATH as `execvp` does. If only a file that can't be executed is found, it is returned, so that the user sees its error. */
export function findProgram(name: string, env: Environment): string {
  if (name.includes('/')) return name
  const folders = name === '' ? [] : (env.PATH ?? '/usr/bin:/bin').split(':')
  let unusable: string | undefined
  for (const file of folders.map(folder => join(folder || '.', name))) {
    const { entry } = resolve(file, true)
    if (isFile(entry) && entry.mode & 0o111) return file
    if (isFile(entry)) unusable ??= file
  }
  if (unusable === undefined) throw new StartError(name, 'ENOENT')
  return unusable
}
