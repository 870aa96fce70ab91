// Proposes rules: `deny` for what looks like live state, and `disposable` for outputs.
import { outputKind } from '../ownership/outputs.js'
import { isFolder, list, lstat } from '../system/disk.js'
import { askGit } from '../system/git.js'
import { basename, dirname, isWithin, join, shorten, upwards } from '../system/paths.js'
import { DATABASE, holdsLiveData, looksLikeOutput, STATE, STATE_FOLDER } from './contents.js'
import { ruleForPath } from './escape.js'
import type { Settings } from './settings.js'

const NOT_STATE =
  /^(?:\.git|\.idea|\.vscode|\.husky|vendor|venv|.*\.egg-info|(?:package-lock|npm-shrinkwrap)\.json|pnpm-lock\.yaml|writefence\..*)$/
const DEPTH = 4
const BOUND = 5000

/** Git-ignored state files, databases and the folders that hold them. Without git to ask, only what is plainly state by its name. */
export function proposeDeny({ launch: { cwd, homes }, workspace }: Settings, outputs: string[]): string[] {
  if (homes.some(home => isWithin(home, cwd))) return []
  const isCandidate = (path: string): boolean =>
    !isKnownOutput(path, cwd) &&
    !outputs.some(output => isWithin(path, output) || (isWithin(output, path) && !holdsLiveData(path, cwd))) &&
    !path
      .slice(cwd.length)
      .split(/[\\/]/)
      .some(name => NOT_STATE.test(name))
  let visited = 0
  const filesIn = (folder: string, depth: number): string[] =>
    (depth === 0 ? [] : list(folder).map(name => join(folder, name)))
      .filter(path => visited++ < BOUND && isCandidate(path))
      .flatMap(path => (isFolder(lstat(path)) ? filesIn(path, depth - 1) : path))
  const looksLive = (path: string): boolean => {
    if (!isFolder(lstat(path))) return DATABASE.test(path) || STATE.test(path)
    return STATE_FOLDER.test(basename(path)) || filesIn(path, 2).some(looksLive)
  }
  const found =
    workspace.gitTop === undefined
      ? filesIn(cwd, DEPTH).filter(path => DATABASE.test(path) || (/^state\.\w+$/.test(basename(path)) && STATE.test(path)))
      : ignoredPaths(cwd).filter(path => isCandidate(path) && looksLive(path) && !looksLikeOutput(path, cwd))
  return found.map(path => ruleFor(path, cwd)).sort()
}

const isKnownOutput = (path: string, cwd: string): boolean =>
  outputKind(path, cwd, folder => lstat(join(folder, 'package.json')) !== undefined) !== undefined

const ruleFor = (path: string, cwd: string): string => ruleForPath(shorten(path, cwd)).replace(/^(?=[~!])/, './')

/** The files that git ignores at or below a folder. A folder stands for what it holds if it is ignored itself. */
export function ignoredPaths(cwd: string): string[] {
  const names = askGit(cwd, ['ls-files', '--others', '--ignored', '--exclude-standard', '--directory', '-z']) ?? []
  const paths = names
    .map(name => join(cwd, name.replace(/\/$/, '')))
    .filter(path => !isKnownOutput(path, cwd))
    .slice(0, BOUND)
  // git also lists a folder that merely has nothing but ignored files in it. Those files are the narrower rule.
  const parents = new Set(names.flatMap(name => upwards(dirname(join(cwd, name)))))
  return paths.filter(path => !parents.has(path))
}

/** Rules for outputs that are not free anyway. One that each package of a monorepo's folder has becomes a glob. */
export function proposeDisposable(paths: string[], { launch: { cwd }, workspace: { members } }: Settings): string[] {
  const needed = new Set(paths.filter(path => !isKnownOutput(path, cwd) && !paths.some(other => other !== path && isWithin(path, other))))
  const rules = [...needed].map(path => {
    const member = members.findLast(folder => isWithin(path, folder) && isWithin(dirname(folder), cwd)) ?? ''
    const siblings = members.filter(folder => dirname(folder) === dirname(member))
    const isShared = siblings.length > 1 && siblings.every(folder => needed.has(folder + path.slice(member.length)))
    return isShared ? `${ruleFor(dirname(member), cwd)}/*/${ruleForPath(shorten(path, member))}` : ruleFor(path, cwd)
  })
  return [...new Set(rules)].sort()
}
