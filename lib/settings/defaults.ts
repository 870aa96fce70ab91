// Fixes the built-in rules for this launch.
import { escapeRegex } from '../policy/match.js'
import { absolute, basename, dirname, isAbsolute, isWithin, join } from '../policy/paths.js'
import { resolve } from '../policy/resolve.js'
import { type Pattern, type Rule } from '../policy/rules.js'
import { isFile, isLink, list, lstat, readText } from '../system/disk.js'
import { platform, windows } from '../system/intrinsics.js'
import { FREE, PROTECTED_VARIABLES, USUAL_PLACES } from './builtin.js'
import { type Launch, type Settings } from './settings.js'

export function builtinRules({ launch, workspace }: Settings): Rule[] {
  const { root, gitTop } = workspace
  const tops = [...new Set([root, workspace.package, gitTop])].filter(top => top !== undefined)
  const git = gitFolders(gitTop)
  const deny = (text: string, patterns: Pattern[]): Rule => ({ effect: 'deny', text, patterns })
  const allow = (text: string, patterns: Pattern[]): Rule => ({ effect: 'allow', text, patterns })
  return [
    // A home of `/`, as some service accounts have, is nobody's data.
    deny(
      '~',
      launch.homes.filter(home => dirname(home) !== home),
    ),
    ...PROTECTED_VARIABLES.map(name => deny(`\${${name}}`, valueOf(name, launch))),
    ...linkedPackages([...workspace.chain, ...workspace.members], root ?? launch.cwd).map(([name, real]) =>
      deny(`linked package ${name}`, [real]),
    ),
    deny('.git', gitTop === undefined ? [] : [join(gitTop, '.git'), ...git]),
    deny(
      '.env*',
      tops.map(top => startingWith(top, '.env')),
    ),
    deny(
      '.npmrc',
      tops.map(top => join(top, '.npmrc')),
    ),
    { ...deny('project root', tops), only: 'remove' },
    { ...allow('workspace', root === undefined ? [] : [root]), watched: true },
    ...Object.entries(FREE).map(([name, templates]) => allow(name, templates.flatMap(template => fill(template, launch)).map(toPattern))),
    // `git status` refreshes the index by renaming a lock file onto it, in submodules too.
    allow(
      'git index',
      git.flatMap(folder => inGit(folder, 'index.lock')),
    ),
    {
      ...allow(
        'git index',
        git.flatMap(folder => inGit(folder, 'index')),
      ),
      only: 'land',
    },
    allow('__pycache__', [[absolute('/'), '(?:^|/)__pycache__$', '__pycache__', 0]]),
    allow('stdout and stderr', outputFiles()),
  ]
}

const startingWith = (folder: string, prefix: string): Pattern => [folder, `^${escapeRegex(prefix)}[^/]*$`, prefix, 1]
const toPattern = (path: string): Pattern => (path.endsWith('*') ? startingWith(dirname(path), basename(path).slice(0, -1)) : path)
const inGit = (folder: string, name: string): Pattern[] => [
  join(folder, name),
  [join(folder, 'modules'), `/${escapeRegex(name)}$`, name, 0],
]

function valueOf(name: string, { env }: Launch): string[] {
  const value = env[name]
  return value && isAbsolute(value) ? [value] : []
}

function fill(template: string, launch: Launch): string[] {
  if (template.startsWith('/')) return windows ? [] : [template]
  const slash = template.indexOf('/')
  const [head, tail] = slash < 0 ? [template, ''] : [template.slice(0, slash), template.slice(slash)]
  const usual = USUAL_PLACES[head.slice(1)] ?? {}
  const places = windows ? (usual.win32 ?? []) : [...(usual.posix ?? []), ...(platform === 'darwin' ? (usual.darwin ?? []) : [])]
  const starts = head === '~' ? launch.homes : [...valueOf(head.slice(1), launch), ...places.flatMap(place => fill(place, launch))]
  return starts.map(start => start + tail)
}

/** The checkout's own git folder and, for a worktree, the one that it shares. */
export function gitFolders(top: string | undefined): string[] {
  if (top === undefined) return []
  const marker = join(top, '.git')
  const pointer = isFile(lstat(marker)) ? /^gitdir: *(.*?)\r?$/m.exec(readText(marker) ?? '')?.[1] : undefined
  if (pointer === undefined) return [marker]
  const own = absolute(top, pointer)
  const shared = readText(join(own, 'commondir'))?.trim()
  return shared ? [own, absolute(own, shared)] : [own]
}

function linkedPackages(folders: string[], root: string): Array<[name: string, real: string]> {
  const found = new Map<string, string>()
  for (const folder of new Set(folders)) {
    const modules = join(folder, 'node_modules')
    const names = list(modules).flatMap(name => (name.startsWith('@') ? list(join(modules, name)).map(inner => `${name}/${inner}`) : name))
    for (const name of names.filter(entry => !entry.startsWith('.') && isLink(lstat(join(modules, entry))))) {
      const real = resolve(join(modules, name), true).path
      // A package manager's store may lie outside the workspace, and holds nobody's state.
      if (!isWithin(real, root) && !/[\\/](?:\.pnpm|\.store|store[\\/]v\d+)[\\/]/.test(real)) found.set(real, name)
    }
  }
  return [...found].map(([real, name]) => [name, real])
}

/** The files that the root's own output is redirected to. */
export function outputFiles(): string[] {
  if (platform !== 'linux') return []
  return [1, 2].map(fd => resolve(`/proc/self/fd/${fd}`, true)).flatMap(({ path, entry }) => (isFile(entry) ? path : []))
}
