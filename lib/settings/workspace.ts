import type Yaml from 'js-yaml'
import type Micromatch from 'micromatch'
import { absolute, isWithin, join, relative, upwards } from '../policy/paths.js'
import { resolve } from '../policy/resolve.js'
import { isFolder, list, lstat, readText } from '../system/disk.js'
import { SetupError } from './error.js'
import { readManifest } from './files.js'

export interface Workspace {
  /** None if the run starts in home, or above it. */
  root: string | undefined
  /** From the run's folder up to the root. */
  chain: string[]
  members: string[]
  /** The nearest package, and the top level of the git checkout. */
  package: string | undefined
  gitTop: string | undefined
}

const DEEPEST_MEMBER = 8

export function findWorkspace(cwd: string, homes: string[]): Workspace {
  const folders = upwards(cwd).filter(folder => folder !== '/' && !homes.some(home => isWithin(home, folder)))
  const gitTop = folders.find(folder => lstat(join(folder, '.git')))
  const packages = folders.filter(folder => lstat(join(folder, 'package.json')))
  const describe = (root: string | undefined, members: string[]): Workspace => ({
    root,
    chain: root === undefined ? [cwd] : folders.slice(0, folders.indexOf(root) + 1),
    members,
    package: packages.find(folder => root !== undefined && isWithin(folder, root)),
    gitTop,
  })
  for (const folder of folders) {
    const globs = memberGlobs(folder, packages.includes(folder))
    if (globs) return describe(folder, findMembers(folder, globs))
  }
  return describe(gitTop ?? packages[0] ?? folders[0], [])
}

function memberGlobs(folder: string, isPackage: boolean): string[] | undefined {
  const pnpm = join(folder, 'pnpm-workspace.yaml')
  const declared = lstat(pnpm) ? (readYaml(pnpm) ?? {}) : isPackage ? readManifest(folder, 'workspaces', folder) : undefined
  if (declared === undefined) return undefined
  const globs = Array.isArray(declared) ? declared : (declared as { packages?: unknown } | null)?.packages
  return Array.isArray(globs) ? globs.filter(glob => typeof glob === 'string') : []
}

function readYaml(file: string): unknown {
  try {
    return (require('js-yaml') as typeof Yaml).load(readText(file) ?? '')
  } catch (error) {
    throw new SetupError(file, `it can't be read, so the packages' rules can't be found: ${(error as Error).message.split('\n', 1).join()}`)
  }
}

function findMembers(root: string, globs: string[]): string[] {
  const clean = (glob: string): string => glob.replace(/^!?(?:\.\/)?/, '').replace(/\/+$/, '')
  const excluded = globs.filter(glob => glob.startsWith('!')).map(clean)
  const included = globs.filter(glob => !glob.startsWith('!')).map(clean)
  const found = included
    .flatMap(glob => (glob.includes('{') ? micromatch().braces(glob, { expand: true }) : glob))
    .flatMap(glob => expand(root, glob.split('/'), 0))
  const kept = found.filter(folder => excluded.length === 0 || !micromatch().isMatch(relative(root, folder), excluded))
  return [...new Set(kept.map(folder => resolve(folder, true).path))]
}

const micromatch = (): typeof Micromatch => require('micromatch') as typeof Micromatch

function expand(folder: string, [name, ...rest]: string[], depth: number): string[] {
  if (name === undefined) return lstat(join(folder, 'package.json')) ? [folder] : []
  if (!/[*?[(]/.test(name)) return expand(absolute(folder, name), rest, depth)
  const children = list(folder).filter(child => child !== 'node_modules' && !child.startsWith('.'))
  if (name !== '**')
    return children
      .filter(child => name === '*' || micromatch().isMatch(child, name))
      .flatMap(child => expand(join(folder, child), rest, depth))
  const deeper = depth < DEEPEST_MEMBER ? children.map(child => join(folder, child)).filter(child => isFolder(lstat(child))) : []
  return [...expand(folder, rest, depth), ...deeper.flatMap(child => expand(child, [name, ...rest], depth + 1))]
}
