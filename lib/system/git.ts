import { realEnv } from './builtins.js'
import { bytesOf, decodePath } from './bytes.js'
import { isFile, lstat, readOwnFile, readText, realpath, writeWholeFile } from './disk.js'
import { absolute, isWithin, join } from './paths.js'
import { runProgram } from './programs.js'

export const splitAtNul = (output: Buffer): string[] => decodePath(output).split('\0').filter(Boolean)
export const joinWithNul = (paths: string[]): Buffer => bytesOf(paths.join('\0'))

/** Runs git in a folder and gives what it prints, split at each NUL. Undefined if git is missing or fails. */
export function askGit(cwd: string, args: string[], input?: Buffer): string[] | undefined {
  // A GIT_DIR that leaked from a git hook would point at another repository.
  const env = Object.fromEntries(Object.entries(realEnv).filter(([name]) => !/^GIT_(?:DIR|WORK_TREE|INDEX_FILE|COMMON_DIR)$/.test(name)))
  const result = runProgram('git', args, { cwd, env, input })
  // Several of git's commands exit 1 to say that they found nothing.
  return result?.status === 0 || result?.status === 1 ? splitAtNul(result.stdout) : undefined
}

/**
 * Like `askGit`, for a process under test. It gives git's bytes, and runs git by the PATH that the run began with and no other variable.
 * git does not check who owns a folder that it is given by name, so this also works on a checkout that is mounted in a container.
 */
export function askGitWithCleanEnv(top: string, searchPath: string | undefined, args: string[], input?: Buffer): Buffer | undefined {
  // The file system monitor is turned off, since one that the run has started may be waiting for this very process.
  const options = [`--git-dir=${gitFolders(top)[0]}`, '--work-tree=.', '-c', 'core.fsmonitor=']
  const result = runProgram('git', [...options, ...args], { cwd: top, env: { PATH: searchPath, GIT_NO_LAZY_FETCH: '1' }, input })
  // A stub of `spawnSync` starts no process.
  return result?.status === 0 && result.pid ? result.stdout : undefined
}

/** The processes of a run leave git's answer for each other in `file`, so that it is asked once. */
export function sharedAnswer(file: string | undefined, ask: () => Buffer | undefined): Buffer | undefined {
  const shared = file === undefined ? undefined : readOwnFile(file)
  const answer = shared ?? ask()
  if (answer && !shared && file !== undefined) writeWholeFile(file, () => answer)
  return answer
}

/** These arguments list what git ignores. A folder in which all is ignored stands for what it holds. */
export const LIST_IGNORED = ['ls-files', '--others', '--ignored', '--exclude-standard', '--directory', '-z']
/** These pick what git ignores from its input. One path in a submodule would make git refuse them all, unless it leaves the index alone. */
export const PICK_IGNORED = ['check-ignore', '--no-index', '--stdin', '-z']

/** The files that set up git for a checkout, and the folders of its hooks. */
export function gitSetUp(top: string | undefined, homes: string[]): { files: string[]; hookFolders: string[] } {
  const folders = gitFolders(top).map(folder => realpath(folder) ?? folder)
  const files = [...folders.map(folder => join(folder, 'config')), ...homes.map(home => join(home, '.gitconfig'))]
  return { files, hookFolders: folders.map(folder => join(folder, 'hooks')) }
}

/** Those of the paths that git ignores and does not track. Undefined if git can't tell. */
export function gitIgnored(top: string, paths: string[]): string[] | undefined {
  const inside = paths.filter(path => isWithin(path, top))
  if (inside.length === 0) return []
  const ignored = askGit(top, PICK_IGNORED, joinWithNul(inside))
  if (!ignored?.length) return ignored
  const tracked = new Set(askGit(top, ['ls-files', '--cached', '--ignored', '--exclude-standard', '-z'])?.map(name => absolute(top, name)))
  return ignored.filter(path => !tracked.has(path))
}

/** A checkout's own git folder and, for a worktree, the one that it shares. */
export function gitFolders(top: string | undefined): string[] {
  if (top === undefined) return []
  const marker = join(top, '.git')
  const pointer = isFile(lstat(marker)) ? /^gitdir: *(.*?)\r?$/m.exec(readText(marker) ?? '')?.[1] : undefined
  if (pointer === undefined) return [marker]
  const own = absolute(top, pointer)
  const shared = readText(join(own, 'commondir'))?.trim()
  return shared ? [own, absolute(own, shared)] : [own]
}

/** With one of these, a command only looks. Refreshing the index is what `git status` does too. */
const ONLY_LOOKS = /^(?:--dry-run|--help|-h|--list|-l|--contains|--points-at|--merged|--no-merged|--(?:really-)?refresh)$/
const STAGING = /^(?:add|rm|mv|reset|restore|checkout|switch|commit|read-tree|update-index)$/

/** The arguments that are neither an option nor the value of one. `takesValue` matches the options whose value is the next word. */
export function operandsOf(args: string[], takesValue: RegExp): string[] {
  return args.filter((arg, index) => !arg.startsWith('-') && !takesValue.test(args[index - 1] ?? ''))
}

/** Whether git, given these arguments, changes what is staged. */
export function changesIndex(args: string[]): boolean {
  const [command, file] = operandsOf(args, /^(?:-[Cc]|--git-dir|--work-tree)$/)
  if (command === 'update-index' && file !== undefined) return true
  return STAGING.test(command ?? '') && !args.some(arg => ONLY_LOOKS.test(arg) || (/^-[a-z]*n[a-z]*$/i.test(arg) && command !== 'commit'))
}
