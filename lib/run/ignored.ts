import type * as ChildProcess from 'node:child_process'
import { absolute, isWithin } from '../policy/paths.js'
import { decodePath, encodePath } from '../system/bytes.js'
import { builtin, realEnv } from '../system/intrinsics.js'

const TIMEOUT_MS = 10_000

/** Runs git in a checkout and gives the paths that it prints. None if there is no git. */
export function askGit(top: string, args: string[], input?: Buffer): string[] {
  // A GIT_DIR that leaked from a git hook would point at another repository.
  const env = Object.fromEntries(Object.entries(realEnv).filter(([name]) => !/^GIT_(?:DIR|WORK_TREE|INDEX_FILE|COMMON_DIR)$/.test(name)))
  try {
    const { stdout } = builtin<typeof ChildProcess>('child_process').spawnSync('git', args, {
      cwd: top,
      env,
      input,
      timeout: TIMEOUT_MS,
      maxBuffer: Infinity,
    })
    return decodePath(stdout).split('\0').filter(Boolean)
  } catch {
    return []
  }
}

export function gitIgnored(top: string, paths: string[]): string[] {
  const inside = paths.filter(path => isWithin(path, top))
  if (inside.length === 0) return []
  // One path in a submodule would make git refuse them all, unless it leaves the index alone. Tracked files are then taken out.
  const ignored = askGit(top, ['check-ignore', '--no-index', '--stdin', '-z'], Buffer.from(encodePath(inside.join('\0'))))
  if (ignored.length === 0) return []
  const tracked = new Set(askGit(top, ['ls-files', '--cached', '--ignored', '--exclude-standard', '-z']).map(name => absolute(top, name)))
  return ignored.filter(path => !tracked.has(path))
}
