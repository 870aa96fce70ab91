// Finds the repository and the settings files that git would use.
import { resolve } from '../../policy/resolve.js'
import type { Environment } from '../../protocol/environment.js'
import { path, windows } from '../../system/builtins.js'
import { list, lstat, readText } from '../../system/disk.js'
import { gitFolders } from '../../system/git.js'
import { absolute, isWithin, join, upwards } from '../../system/paths.js'

/** What earlier commands of the same line will have done by the time git runs. */
export interface PriorCommands {
  repositories: string[]
  folders: string[]
  /** A program has run that may have made a repository in a folder that is missing or empty now. */
  ranUnknown: boolean
}

export const isBareRepository = (folder: string): boolean => ['HEAD', 'objects', 'refs'].every(name => lstat(join(folder, name)))

/** The git folder that git would find from `cwd`. Undefined if there is none, or if it is one that the line has yet to make. */
export function findGitFolder(cwd: string, env: Environment, prior: PriorCommands): string | undefined {
  const { path: start, entry } = resolve(cwd, true)
  if ((!entry && !prior.folders.some(folder => isWithin(folder, cwd))) || (prior.ranUnknown && list(start).length === 0)) return undefined
  const ceilings = env.GIT_CEILING_DIRECTORIES?.split(path.delimiter).map(folder => resolve(folder || '/', true).path) ?? []
  const device = upwards(start).map(lstat).find(Boolean)?.dev
  for (const folder of upwards(start)) {
    if (prior.repositories.includes(folder) || (folder !== start && ceilings.includes(folder))) return undefined
    if ((lstat(folder)?.dev ?? device) !== device && !env.GIT_DISCOVERY_ACROSS_FILESYSTEM) return undefined
    if (lstat(join(folder, '.git'))) return gitFolders(folder)[0]
    if (isBareRepository(folder)) return folder
  }
  return undefined
}

/** https://git-scm.com/docs/git-config#Documentation/git-config.txt---global */
export function globalConfig(env: Environment): string | undefined {
  const home = env.HOME ?? (windows ? env.USERPROFILE : undefined)
  if (env.GIT_CONFIG_GLOBAL !== undefined || !home) return env.GIT_CONFIG_GLOBAL || undefined
  const [usual, xdg] = [join(home, '.gitconfig'), absolute(env.XDG_CONFIG_HOME || join(home, '.config'), 'git/config')]
  return !lstat(usual) && lstat(xdg) ? xdg : usual
}

/** The git folder that a push goes to, if it is on this machine. `remote` is a name, a path or a URL. */
export function localRemote(remote: string, gitFolder: string | undefined, cwd: string): string | undefined {
  const sections = (gitFolder === undefined ? '' : (readText(join(gitFolder, 'config')) ?? '')).split(/^\s*(?=\[)/m)
  const section = sections.find(text => text.startsWith(`[remote "${remote}"]`)) ?? ''
  const url = /^\s*pushurl\s*=\s*(.*)/m.exec(section)?.[1] ?? /^\s*url\s*=\s*(.*)/m.exec(section)?.[1] ?? remote
  const folder = absolute(cwd, url.replace(/^file:\/\//, ''))
  return lstat(join(folder, '.git')) ? gitFolders(folder)[0] : isBareRepository(folder) ? folder : undefined
}
