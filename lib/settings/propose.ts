// Proposes rules: `deny` for what looks like live state, and `disposable` for outputs.
import { isBuiltFile, outputKind } from '../ownership/outputs.js'
import { isFolder, lstat, pathsInside } from '../system/disk.js'
import { askGit, joinWithNul, LIST_IGNORED } from '../system/git.js'
import { basename, dirname, isWithin, join, shorten, upwards } from '../system/paths.js'
import { DATABASE, holdsLiveData, holdsNoFile, isBuildOutput, liveDataIn, STATE, STATE_FOLDER } from './contents.js'
import { asRelativeRule, ruleForPath } from './escape.js'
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
    (depth === 0 ? [] : pathsInside(folder))
      .filter(path => visited++ < BOUND && isCandidate(path))
      .flatMap(path => (isFolder(lstat(path)) ? filesIn(path, depth - 1) : path))
  const looksLive = (path: string): boolean => {
    if (!isFolder(lstat(path))) return DATABASE.test(path) || STATE.test(path)
    return STATE_FOLDER.test(basename(path)) || filesIn(path, 2).some(looksLive)
  }
  const found =
    workspace.gitTop === undefined
      ? filesIn(cwd, DEPTH).filter(path => DATABASE.test(path) || (/^state\.\w+$/.test(basename(path)) && STATE.test(path)))
      : ignoredPaths(cwd).filter(path => isCandidate(path) && looksLive(path) && !isBuildOutput(path, cwd))
  return [...found, ...outputs.filter(path => !isKnownOutput(path, cwd)).flatMap(liveDataIn)].map(path => ruleFor(path, cwd)).sort()
}

const isKnownOutput = (path: string, cwd: string): boolean =>
  outputKind(path, cwd, folder => lstat(join(folder, 'package.json')) !== undefined) !== undefined

export const ruleFor = (path: string, cwd: string): string => asRelativeRule(ruleForPath(shorten(path, cwd)))

/** The files that git ignores at or below a folder. A folder stands for what it holds if it is ignored itself. */
export function ignoredPaths(cwd: string): string[] {
  const names = askGit(cwd, LIST_IGNORED) ?? []
  const paths = names
    .map(name => join(cwd, name.replace(/\/$/, '')))
    .filter(path => !isKnownOutput(path, cwd))
    .slice(0, BOUND)
  // git also lists a folder that merely has nothing but ignored files in it. Those files are the narrower rule.
  const parents = new Set(names.flatMap(name => upwards(dirname(join(cwd, name)))))
  return paths.filter(path => !parents.has(path))
}

/** The folders that git does not list even as untracked, since no file lies in them. */
export const emptyFolders = (cwd: string): string[] =>
  (askGit(cwd, ['ls-files', '--others', '--exclude-standard', '--directory', '-z']) ?? [])
    .map(name => join(cwd, name.replace(/\/$/, '')))
    .filter(path => !isKnownOutput(path, cwd) && holdsNoFile(path))

/** A compiler that writes beside its sources will make other such files. So a built file stands for the pattern by which git ignores it. */
export function rulesForOutputs(paths: string[], cwd: string): string[] {
  const files = paths.filter(isBuiltFile).map(path => shorten(path, cwd))
  const fields = (files.length > 0 && askGit(cwd, ['check-ignore', '--verbose', '--stdin', '-z'], joinWithNul(files))) || []
  const isTop = lstat(join(cwd, '.git')) !== undefined
  const rules = paths.map(path => {
    const at = fields.findIndex((field, index) => index % 4 === 3 && field === shorten(path, cwd))
    const pattern = isTop && at >= 0 && fields[at - 3] === '.gitignore' ? (fields[at - 1] ?? '') : ''
    if (!/^[\w./*-]*\*[\w./*-]*$/.test(pattern) || !isBuiltFile(pattern)) return ruleFor(path, cwd)
    return pattern.includes('/') ? pattern.replace(/^\//, '') : `**/${pattern}`
  })
  return [...new Set(rules)].sort()
}

/** Rules for outputs that are not free anyway. One that each package of a monorepo's folder has becomes a glob. */
export function proposeDisposable(paths: string[], { launch: { cwd }, workspace: { members } }: Settings): string[] {
  const needed = new Set(paths.filter(path => !isKnownOutput(path, cwd) && !paths.some(other => other !== path && isWithin(path, other))))
  const shared = new Map<string, string>()
  for (const path of needed) {
    const member = members.findLast(folder => isWithin(path, folder) && isWithin(dirname(folder), cwd)) ?? ''
    const siblings = members.filter(folder => dirname(folder) === dirname(member))
    if (siblings.length > 1 && siblings.every(folder => needed.has(folder + path.slice(member.length))))
      shared.set(path, `${ruleFor(dirname(member), cwd)}/*/${ruleForPath(shorten(path, member))}`)
  }
  const others = [...needed].filter(path => !shared.has(path))
  return [...new Set([...shared.values(), ...rulesForOutputs(others, cwd)])].sort()
}
