// With no kernel layer nothing sees what git writes. So a git command is judged when it is spawned, by what it is sure to change.
// Whatever is not certain is let through, and listed as unseen.
import { shellScript } from '../../launch/escapes.js'
import { simpleCommands } from '../../launch/shell-words.js'
import { CREATE_FLAGS, type Attempt } from '../../policy/attempt.js'
import { resolve } from '../../policy/resolve.js'
import type { Environment } from '../../protocol/environment.js'
import { isFolder, lstat } from '../../system/disk.js'
import { changesIndex, gitFolders, ONLY_LOOKS, operandsOf } from '../../system/git.js'
import { windows } from '../../system/intrinsics.js'
import { path } from '../../system/modules.js'
import { parsePairs } from '../../system/pairs.js'
import { absolute, basename, isAbsolute, isWithin, join, upwards } from '../../system/paths.js'
import type { Launch, Layer } from '../layer.js'

/** These change their repository whatever their options are, short of a dry run. */
const CHANGING = `add am checkout cherry-pick commit fetch gc init merge mv pull read-tree rebase repack reset restore revert rm switch update-index update-ref`
/** These change it only when one of the listed words follows. */
const CHANGING_WITH: Record<string, RegExp> = {
  remote: /^(?:add|remove|rm|rename|set-url)$/,
  stash: /^(?:push|pop|apply|drop|clear|save|-.+)$/,
  notes: /^(?:add|append|copy|remove)$/,
  submodule: /^(?:add|deinit)$/,
  worktree: /^(?:add|remove|move|prune)$/,
  branch: /^(?:[^-]|-[dDmM]$)/,
  tag: /^(?:[^-]|-[ad]$)/,
}
/** The options of `init` and `clone` whose value may be the next word. */
const NEW_REPOSITORY_VALUE_OPTION =
  /^(?:-[bocju]|--(?:(?:initial-)?branch|origin|config|depth|template|reference.*|filter|jobs|\w+-format|separate-git-dir|shallow-(?:since|exclude)|upload-pack|server-option|bundle-uri|revision))$/
const CONFIG_VALUE_OPTION = /^(?:--file|-f|--type|--default|--comment|--blob)$/

export const gitLayer: Layer = {
  name: 'hook',
  sees: 'git',
  attempts: gitAttempts,
  probe: { title: 'git', code: "cp.spawnSync('git', ['config', '--file', file, 'a.b', 'c'])" },
}

function gitAttempts({ file, args, env, cwd }: Launch): Attempt[] {
  if (![file, ...args].some(arg => arg.includes('git'))) return []
  const script = shellScript(file, args)
  const commands = script === undefined ? [[file, ...args.slice(1)]] : simpleCommands(script).commands
  const attempts: Attempt[] = []
  // After another command, a folder may be a repository of its own that isn't there yet.
  let mayHaveChanged = false
  let folder = absolute(cwd)
  for (const words of commands) {
    const start = Math.max(
      0,
      words.findIndex(word => !/^\w+=/.test(word)),
    )
    const [program = '', ...rest] = words.slice(start)
    if (program === 'cd' && rest.length === 1 && !/^[~-]/.test(rest[0] ?? '')) folder = absolute(folder, rest[0] ?? '')
    else if (!/^git(?:\.exe)?$/i.test(basename(program))) {
      // This one may change the variables, or end the line.
      if (!/^(?:mkdir|touch|echo|true)$/.test(program)) break
    } else {
      const variables = { ...env, ...parsePairs(words.slice(0, start)) }
      const changed = changedBy(rest, folder, variables, mayHaveChanged)
      for (const path of [changed, foreignIndex(rest, variables, changed)].filter(one => one !== undefined))
        attempts.push({ op: 'git', path, ...(isFolder(lstat(path)) ? { effect: 'change' } : { effect: 'open', flags: CREATE_FLAGS }) })
      mayHaveChanged ||= rest.some(word => ['init', 'clone', 'worktree'].includes(word))
    }
  }
  return attempts
}

/** A git hook passes on GIT_INDEX_FILE, which makes a command in one repository replace the index of another. */
function foreignIndex(args: string[], { GIT_INDEX_FILE: file = '' }: Environment, repository: string | undefined): string | undefined {
  return isAbsolute(file) && changesIndex(args) && !(repository !== undefined && isWithin(file, repository)) ? file : undefined
}

/** The git folder or the settings file that a command changes. */
function changedBy(args: string[], start: string, env: Environment, mayHaveChanged: boolean): string | undefined {
  let [cwd, given, at] = [start, env.GIT_DIR || undefined, 0]
  for (; args[at]?.startsWith('-'); at++) {
    const [option, attached] = (args[at] ?? '').split(/=(.*)/s)
    const value = /^(?:-[Cc]|--git-dir|--work-tree|--namespace)$/.test(option ?? '') ? (attached ?? args[++at] ?? '') : undefined
    if (option === '-C') cwd = absolute(cwd, value ?? '')
    else if (option === '--git-dir') given = value
    else if (value === undefined && !/^(?:--no-pager|-P|--no-optional-locks|--literal-pathspecs)$/.test(option ?? '')) return undefined
  }
  const [command = '', ...rest] = args.slice(at)
  if (rest.some(arg => ONLY_LOOKS.test(arg)) || (['add', 'rm', 'mv'].includes(command) && rest.includes('-n'))) return undefined
  // `git init` makes a repository where it stands, unless it is told of another.
  if (command === 'clone' || (command === 'init' && given === undefined)) return newRepository(command, rest, cwd)
  const isKnown = given !== undefined || !mayHaveChanged
  const repository = (): string | undefined => (!isKnown ? undefined : given === undefined ? discover(cwd, env) : absolute(cwd, given))
  if (command === 'config') return configFile(rest, cwd, env, repository)
  const changes =
    CHANGING.split(' ').includes(command) ||
    (command === 'stash' && rest.length === 0) ||
    (command === 'symbolic-ref' && rest.length === 2 && !rest.some(arg => arg.startsWith('-'))) ||
    (Object.hasOwn(CHANGING_WITH, command) && CHANGING_WITH[command]?.test(rest[0] ?? '-'))
  const folder = changes ? repository() : undefined
  return folder !== undefined && isFolder(resolve(folder, true).entry) ? resolve(folder, true).path : undefined
}

/** The first thing that `git init` or `git clone` makes, if the command line says where. */
function newRepository(command: string, args: string[], cwd: string): string | undefined {
  const operands = operandsOf(args, NEW_REPOSITORY_VALUE_OPTION)
  if (command === 'init' ? operands.length > 1 : operands.length !== 2) return undefined
  const folder = absolute(cwd, operands.at(-1) ?? '.')
  return lstat(folder) && !args.includes('--bare') ? join(folder, '.git') : folder
}

function configFile(args: string[], cwd: string, env: Environment, repository: () => string | undefined): string | undefined {
  const operands = operandsOf(args, CONFIG_VALUE_OPTION)
  if (args.some(arg => arg.startsWith('--get')) || ['get', 'list'].includes(operands[0] ?? '')) return undefined
  if (operands.length < 2 && !args.some(arg => /^--(?:unset|remove-section)/.test(arg))) return undefined
  const named =
    args.find((_, index) => ['--file', '-f'].includes(args[index - 1] ?? '')) ?? args.find(arg => arg.startsWith('--file='))?.slice(7)
  if (named !== undefined) return absolute(cwd, named)
  if (args.includes('--system')) return env.GIT_CONFIG_SYSTEM ?? (windows ? undefined : '/etc/gitconfig')
  if (args.includes('--global')) return globalConfig(env)
  const folder = repository()
  return env.GIT_CONFIG ? absolute(cwd, env.GIT_CONFIG) : folder && join(folder, 'config')
}

/** https://git-scm.com/docs/git-config#Documentation/git-config.txt---global */
function globalConfig(env: Environment): string | undefined {
  const home = env.HOME ?? (windows ? env.USERPROFILE : undefined)
  if (env.GIT_CONFIG_GLOBAL !== undefined || !home) return env.GIT_CONFIG_GLOBAL || undefined
  const [usual, xdg] = [join(home, '.gitconfig'), absolute(env.XDG_CONFIG_HOME || join(home, '.config'), 'git/config')]
  return !lstat(usual) && lstat(xdg) ? xdg : usual
}

/** The git folder that git would find from `cwd`. */
function discover(cwd: string, env: Environment): string | undefined {
  const { path: start, entry } = resolve(cwd, true)
  const ceilings = env.GIT_CEILING_DIRECTORIES?.split(path.delimiter).map(folder => resolve(folder || '/', true).path) ?? []
  for (const folder of entry ? upwards(start) : []) {
    if ((folder !== start && ceilings.includes(folder)) || lstat(folder)?.dev !== entry?.dev) return undefined
    if (lstat(join(folder, '.git'))) return gitFolders(folder)[0]
    if (['HEAD', 'objects', 'refs'].every(name => lstat(join(folder, name)))) return folder
  }
  return undefined
}
