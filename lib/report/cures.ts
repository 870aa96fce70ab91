// Finds the settings that give the tests their own home or files, and permit nothing. `init` applies them, and the summary suggests them.
import { resolve } from '../policy/resolve.js'
import { absolute, isAbsolute, isWithin, upwards } from '../system/paths.js'
import type { Group } from './groups.js'

/** The facts about a run that change the advice. */
export interface AdviceContext {
  scratchHome: boolean
  isShadowMode: boolean
  /** The variables that held a path at launch, each with the text that would redirect it. */
  redirects: Array<{ name: string; path: string; text: string }>
  /** The run began inside a Turborepo task. */
  inTurborepo: boolean
  /** A variable that leads git to the real repository from any folder, if one was set at launch. */
  gitVariable?: string
}

/** No copy can take the place of a socket or a process. */
export const isSocketOrProcess = ({ reason }: Group): boolean => reason === 'older-socket' || reason === 'older-process'

export const denyRulesOf = (groups: Group[]): string[] => [
  ...new Set(groups.flatMap(({ reason, rule = '' }) => (reason === 'user' ? rule : []))),
]

/** `disposable` can free a database that no development env file names. */
export const mayBeDisposable = ({ kind, path, reason }: Group): boolean =>
  kind === 'network' && !/^(?:http|tcp)/.test(path) && reason !== 'env-file' && reason !== 'user'

/** Whether the path was reached from the checkout, as by `../other`. It may lie in the home, but a scratch home would not move it. */
export function climbsOut({ path, project, reason, goesUp }: Group, home: string | undefined): boolean {
  if (project === undefined || !isAbsolute(path) || (reason !== 'home' && reason !== 'outside')) return false
  const isAboveBoth = (folder: string): boolean => isWithin(path, folder) && home !== undefined && folder !== home && isWithin(folder, home)
  return goesUp === true || upwards(project).some(isAboveBoth)
}

export const isInHome = (group: Group, home: string | undefined): boolean =>
  (group.reason === 'home' || (home !== undefined && isWithin(group.path, home) && group.reason !== 'linked-package')) &&
  !climbsOut(group, home)

/** Gives the `redirect` settings that would cure some of the groups. A variable that a test sets for itself can't be redirected. */
export function redirectsFor(groups: Group[], possible: AdviceContext['redirects'] = []): Record<string, string> {
  // The XDG variables are cured by a scratch home, and git sets its own for its helpers.
  const wouldCure = ({ name, path }: AdviceContext['redirects'][number], group: Group): boolean =>
    name === group.variable &&
    !/^XDG_|APPDATA$|^GIT_/.test(name) &&
    !isSocketOrProcess(group) &&
    absolute(group.project ?? '.', group.path).startsWith(resolve(path, true).path)
  return Object.fromEntries(possible.filter(one => groups.some(group => wouldCure(one, group))).map(({ name, text }) => [name, text]))
}
