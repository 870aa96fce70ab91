// Finds the files in a project that look like live state.
import { outputKind } from '../ownership/outputs.js'
import { isFolder, list, lstat } from '../system/disk.js'
import { askGit } from '../system/git.js'
import { basename, isWithin, join, shorten } from '../system/paths.js'
import { ruleForPath } from './escape.js'
import type { Settings } from './settings.js'

const DATABASE = /\.(?:db|db3|sqlite3?|duckdb|rdb|ldb|mdb|realm|nedb)$/i
const STATE = /\.(?:json|jsonl|ndjson|ya?ml|toml|csv|dat|pkl|pickle|state|tfstate)$/i
const STATE_FOLDER = /^\.?(?:data|db|state|storage|uploads|pgdata)$/i
const NOT_STATE =
  /^(?:\.git|\.idea|\.vscode|\.husky|vendor|venv|.*\.egg-info|(?:package-lock|npm-shrinkwrap)\.json|pnpm-lock\.yaml|writefence\..*)$/
const DEPTH = 4
const BOUND = 5000

/** Git-ignored state files, databases and the folders that hold them. Without git to ask, only what is plainly state by its name. */
export function proposeRules({ launch: { cwd, homes }, workspace }: Settings): string[] {
  if (homes.some(home => isWithin(home, cwd))) return []
  const isCandidate = (path: string): boolean =>
    !outputKind(path, cwd, folder => lstat(join(folder, 'package.json')) !== undefined) &&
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
  const ignored = (): string[] =>
    (askGit(cwd, ['ls-files', '--others', '--ignored', '--exclude-standard', '--directory', '-z']) ?? []).map(name =>
      join(cwd, name.replace(/\/$/, '')),
    )
  // git also lists a folder that merely has nothing but ignored files in it. Those files are the narrower rule.
  const narrowest = (path: string, _: number, all: string[]): boolean => !all.some(other => other !== path && isWithin(other, path))
  const found =
    workspace.gitTop === undefined
      ? filesIn(cwd, DEPTH).filter(path => DATABASE.test(path) || (/^state\.\w+$/.test(basename(path)) && STATE.test(path)))
      : ignored().filter(isCandidate).slice(0, BOUND).filter(narrowest).filter(looksLive)
  return found.map(path => ruleForPath(shorten(path, cwd)).replace(/^(?=[~!])/, './')).sort()
}
