import type Yaml from 'js-yaml'
import type * as Tinyglobby from 'tinyglobby'
import { resolve } from '../policy/resolve.js'
import { lstat, readText } from '../system/disk.js'
import { dirname, isWithin, join, upwards } from '../system/paths.js'
import { SetupError } from './error.js'
import { readManifest } from './files.js'

export interface Workspace {
  /** It is undefined if the run starts in the home folder, or above it. */
  root: string | undefined
  /** The folders from the one that the run starts in up to the root. */
  chain: string[]
  members: string[]
  /** The nearest package, and the top level of the git checkout. */
  package: string | undefined
  gitTop: string | undefined
}

export function findWorkspace(cwd: string, homes: string[]): Workspace {
  const folders = upwards(cwd).filter(folder => folder !== '/' && !homes.some(home => isWithin(home, folder)))
  const gitTop = folders.find(folder => lstat(join(folder, '.git')))
  const packages = folders.filter(folder => lstat(join(folder, 'package.json')))
  const workspaceAt = (root: string | undefined, members: string[]): Workspace => ({
    root,
    chain: root === undefined ? [cwd] : folders.slice(0, folders.indexOf(root) + 1),
    members,
    package: packages.find(folder => root !== undefined && isWithin(folder, root)),
    gitTop,
  })
  for (const folder of folders) {
    const globs = memberGlobs(folder, packages.includes(folder))
    if (globs) return workspaceAt(folder, findMembers(folder, globs))
  }
  return workspaceAt(gitTop ?? packages[0] ?? folders[0], [])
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
  if (globs.length === 0) return []
  const { globSync } = require('tinyglobby') as typeof Tinyglobby
  const manifests = globs.map(glob => `${glob.replace(/\/+$/, '')}/package.json`)
  const found = globSync(manifests, { cwd: root, absolute: true, ignore: ['**/node_modules/**'], expandDirectories: false })
  return [...new Set(found.sort().map(manifest => resolve(dirname(manifest), true).path))]
}
