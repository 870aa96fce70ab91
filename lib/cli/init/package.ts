// What `init` and `doctor` read from a project's package.json and the files beside it.
import { readManifest } from '../../settings/files.js'
import type { Workspace } from '../../settings/workspace.js'
import { list, lstat, readText } from '../../system/disk.js'
import { join } from '../../system/paths.js'
import type { Scripts } from './scripts.js'

const LOCK_FILES = { 'pnpm-lock.yaml': 'pnpm', 'pnpm-workspace.yaml': 'pnpm', 'yarn.lock': 'yarn', 'bun.lock': 'bun', 'bun.lockb': 'bun' }

/** The texts under one key of a folder's package.json. */
export function textsIn(folder: string, key: 'scripts' | 'dependencies' | 'devDependencies'): Scripts {
  const entries = Object.entries({ ...(readManifest(folder, key, folder) as object | undefined) })
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => typeof entry[1] === 'string'))
}

export const dependenciesOf = (folder: string): string[] =>
  Object.keys({ ...textsIn(folder, 'dependencies'), ...textsIn(folder, 'devDependencies') })

export function managerOf({ chain }: Workspace): string {
  const named = chain.map(folder => /^(?:npm|pnpm|yarn|bun)(?=@)/.exec(String(readManifest(folder, 'packageManager', folder)))?.[0])
  const byLockFile = Object.entries(LOCK_FILES).find(([name]) => chain.some(folder => lstat(join(folder, name))))?.[1]
  return named.find(Boolean) ?? byLockFile ?? 'npm'
}

export function usesPytest(cwd: string): boolean {
  const names = ['.', 'test', 'tests'].flatMap(folder => list(join(cwd, folder)))
  const mentions = (file: string): boolean => readText(join(cwd, file))?.includes('pytest') === true
  return (
    names.some(name => /^(?:pytest\.ini|conftest\.py|test_.*\.py|.*_test\.py)$/.test(name)) ||
    ['pyproject.toml', 'setup.cfg', 'tox.ini'].some(mentions)
  )
}

/** Whether the runner's settings have several projects. Those get no set-up file from the top level. */
export function hasProjects(cwd: string, runner: string): boolean {
  const files = list(cwd).filter(name =>
    new RegExp(`^(?:${runner}${runner === 'vitest' ? '|vite' : ''})\\.(?:config|workspace|projects)\\.`).test(name),
  )
  const texts = [
    ...files.map(name => (name.includes('.config.') ? readText(join(cwd, name)) : 'projects:')),
    JSON.stringify(readManifest(cwd, runner, cwd)),
  ]
  return texts.some(text => /\b(?:projects|workspace)["']?\s*[:,]/.test(text ?? ''))
}
