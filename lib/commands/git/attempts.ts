// With no kernel layer nothing sees what git writes. So a git command is judged before it starts: unless it is known
// to change nothing, it is a write to its repository.
import { absoluteIfKnown, programOfCommand, type ShellCommand } from '../shell-commands.js'
import type { PathAttempt, PathEffect } from '../../policy/attempt.js'
import { resolve } from '../../policy/resolve.js'
import type { Environment } from '../../protocol/environment.js'
import { noPrototype, windows } from '../../system/builtins.js'
import { lstat } from '../../system/disk.js'
import { changesIndex, operandsOf } from '../../system/git.js'
import { basename, dirname, isAbsolute, isWithin, join } from '../../system/paths.js'
import { changesNothing } from './harmless.js'
import { findGitFolder, globalConfig, localRemote, type PriorCommands } from './repository.js'

const GLOBAL_WITH_VALUE = /^(?:-[Cc]|--git-dir|--work-tree|--namespace|--config-env|--attr-source)$/
const GLOBAL_FLAG =
  /^(?:-[pP]|--paginate|--bare|--no-(?:pager|optional-locks|replace-objects|lazy-fetch|advice)|--(?:literal|glob|noglob|icase)-pathspecs)$/
const ONLY_PRINTS = /^(?:-[vh]|--version|--help|--(?:exec|html|man|info)-path|--list-cmds=.*)$/
/** The options of `init`, `clone`, `push` and `worktree add` whose value may be the next word. */
const WITH_VALUE =
  /^(?:-[bBocj]|--(?:(?:initial-)?branch|origin|config|depth|template|reference.*|filter|jobs|\w+-format|separate-git-dir|shallow-(?:since|exclude)|upload-pack|server-option|bundle-uri|revision|reason))$/
const CHANGES_WORK_TREE =
  /^(?:am|apply|checkout|checkout-index|cherry-pick|clean|merge|mv|pull|rebase|reset|restore|revert|rm|stash|switch)$/

/** One git command, with its own options taken apart. */
interface Invocation {
  command: string
  args: string[]
  cwd: string | undefined
  env: Environment
  hasUnknownOption: boolean
}

/** Gives a function that takes the commands of one line in turn. It judges every branch, since git's damage is hard to undo. */
export function gitReader(): (command: ShellCommand) => PathAttempt[] {
  const prior: PriorCommands = { repositories: [], folders: [], ranUnknown: false }
  return command => {
    const program = programOfCommand(command).toLowerCase()
    if (program === 'mkdir') prior.folders.push(...command.words.slice(1).flatMap(word => absoluteIfKnown(word, command.cwd) ?? []))
    else prior.ranUnknown ||= !/^(?:git|touch|echo|printf|cat|ls|test|\[|)$/.test(program)
    const invocation = program === 'git' ? invocationOf(command) : undefined
    return invocation ? attemptsOf(invocation, prior) : []
  }
}

/** Whether a git that is running in `cwd` rewrites files and then moves a ref, so that a late refusal would leave it half done. */
export function changesFilesAndRefs(words: string[], cwd: string): boolean {
  const { command = '', args = [] } = (programOfCommand({ words }) === 'git' && invocationOf({ words, cwd, env: {} })) || {}
  const onlyNamesFiles =
    /^(?:checkout|reset)$/.test(command) && (args.includes('--') || operandsOf(args, WITH_VALUE).some(name => lstat(join(cwd, name))))
  return (
    /^(?:am|bisect|checkout|cherry-pick|merge|pull|rebase|reset|revert|stash|switch)$/.test(command) &&
    !onlyNamesFiles &&
    !changesNothing(command, args)
  )
}

function invocationOf({ words, cwd, env: given }: Pick<ShellCommand, 'words' | 'cwd' | 'env'>): Invocation | undefined {
  const env = noPrototype({ ...given })
  let [at, hasUnknownOption] = [1, false]
  for (; words[at]?.startsWith('-'); at++) {
    if (ONLY_PRINTS.test(words[at] ?? '')) return undefined
    const [option = '', attached] = (words[at] ?? '').split(/=(.*)/s)
    const value = GLOBAL_WITH_VALUE.test(option) ? (attached ?? words[++at] ?? '') : undefined
    if (option === '-C') cwd = absoluteIfKnown(value ?? '', cwd)
    if (option === '--git-dir') env.GIT_DIR = value
    if (option === '--work-tree') env.GIT_WORK_TREE = value
    hasUnknownOption ||= value === undefined && !GLOBAL_FLAG.test(option)
  }
  const [command, ...args] = words.slice(at)
  return command === undefined ? undefined : { command, args, cwd, env, hasUnknownOption }
}

function attemptsOf(invocation: Invocation, prior: PriorCommands): PathAttempt[] {
  const { command, args, cwd, env } = invocation
  const writeTo = (effect: PathEffect, name: string | undefined): PathAttempt[] => {
    const path = name === undefined ? undefined : absoluteIfKnown(name, cwd)
    return path === undefined ? [] : [{ op: 'git', effect, path }]
  }
  if (!invocation.hasUnknownOption && changesNothing(command, args)) return writeTo('open', outputOf(invocation))
  const operands = operandsOf(args, WITH_VALUE)
  // `git init` makes a repository in the current folder, unless it is given another.
  if (command === 'clone' || (command === 'init' && !env.GIT_DIR)) {
    const named = command === 'init' ? (operands[0] ?? '.') : (operands[1] ?? basename(operands[0] ?? '').replace(/\.git$/, ''))
    const folder = named === '' || operands.length > 2 ? undefined : absoluteIfKnown(named, cwd)
    if (folder === undefined) return []
    if (!lstat(join(folder, '.git'))) prior.repositories.push(resolve(folder, true).path)
    return writeTo('repository', lstat(folder) && !args.includes('--bare') ? join(folder, '.git') : folder)
  }
  const found = env.GIT_DIR ? absoluteIfKnown(env.GIT_DIR, cwd) : cwd && findGitFolder(cwd, env, prior)
  const repository = found !== undefined && lstat(found) ? resolve(found, true).path : undefined
  if (command === 'config') return writeTo('open', configFile(invocation, repository))
  // A git hook passes on GIT_INDEX_FILE, which makes a command in one repository replace the index of another.
  const index = env.GIT_INDEX_FILE ?? ''
  const isForeignIndex = isAbsolute(index) && changesIndex([command, ...args]) && !(repository !== undefined && isWithin(index, repository))
  const isOwnWorkTree = repository !== undefined && absoluteIfKnown(env.GIT_WORK_TREE ?? '', cwd) === dirname(repository)
  const isLfsSetUp = command === 'lfs' && /^(?:un)?install$/.test(args[0] ?? '') && !args.some(arg => /^--(?:local|worktree)$/.test(arg))
  return [
    ...writeTo('repository', repository),
    ...writeTo('open', isForeignIndex ? index : isLfsSetUp ? globalConfig(env) : undefined),
    ...writeTo('removeTree', CHANGES_WORK_TREE.test(command) && !isOwnWorkTree ? env.GIT_WORK_TREE : undefined),
    ...writeTo('repository', command === 'push' && cwd !== undefined ? localRemote(operands[0] ?? 'origin', repository, cwd) : undefined),
    ...writeTo('repository', command === 'worktree' && operands[0] === 'add' ? operands[1] : undefined),
  ]
}

/** The value of the first option that matches, as the next word or after `=`. */
function valueOf(args: string[], option: RegExp): string | undefined {
  const at = args.findIndex(arg => option.test(arg.split('=', 1).join()))
  return at < 0 ? undefined : (args[at]?.split(/=(.*)/s)[1] ?? args[at + 1])
}

/** The file that a command which only reads is told to write its output to. */
function outputOf({ command, args }: Invocation): string | undefined {
  if (command === 'bundle') return args[0] === 'create' ? operandsOf(args, WITH_VALUE)[1] : undefined
  return valueOf(args, command === 'archive' || command === 'format-patch' ? /^(?:-o|--output(?:-directory)?)$/ : /^--output$/)
}

function configFile({ args, env }: Invocation, repository: string | undefined): string | undefined {
  if (args.includes('--system')) return env.GIT_CONFIG_SYSTEM ?? (windows ? undefined : '/etc/gitconfig')
  if (args.includes('--global')) return globalConfig(env)
  return valueOf(args, /^(?:-f|--file)$/) ?? (env.GIT_CONFIG || (repository && join(repository, 'config')))
}
