import { decodePath, encodePath } from './bytes.js'
import { isFile, lstat, readText } from './disk.js'
import { realEnv } from './builtins.js'
import { absolute, isWithin, join } from './paths.js'
import { runProgram } from './programs.js'

/** Runs git in a folder and gives what it prints, split at each NUL. Undefined if git is missing or fails. */
export function askGit(cwd: string, args: string[], input?: Buffer): string[] | undefined {
  // A GIT_DIR that leaked from a git hook would point at another repository.
  const env = Object.fromEntries(Object.entries(realEnv).filter(([name]) => !/^GIT_(?:DIR|WORK_TREE|INDEX_FILE|COMMON_DIR)$/.test(name)))
  const result = runProgram('git', args, { cwd, env, input })
  // Several of git's commands exit 1 to say that they found nothing.
  return result?.status === 0 || result?.status === 1 ? decodePath(result.stdout).split('\0').filter(Boolean) : undefined
}

/** Those of the paths that git ignores. Undefined if git can't tell. */
export function gitIgnored(top: string, paths: string[]): string[] | undefined {
  const inside = paths.filter(path => isWithin(path, top))
  if (inside.length === 0) return []
  // One path in a submodule would make git refuse them all, unless it leaves the index alone. Tracked files are then taken out.
  const ignored = askGit(top, ['check-ignore', '--no-index', '--stdin', '-z'], Buffer.from(encodePath(inside.join('\0'))))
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
  const [command] = operandsOf(args, /^(?:-[Cc]|--git-dir|--work-tree)$/)
  return STAGING.test(command ?? '') && !args.some(arg => ONLY_LOOKS.test(arg) || (/^-[a-z]*n[a-z]*$/i.test(arg) && command !== 'commit'))
}
