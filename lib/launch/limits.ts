import { resolve } from '../policy/resolve.js'
import type { Environment } from '../protocol/environment.js'
import { isFile, lstat, readText } from '../system/disk.js'
import { findProgram } from './find.js'

/**
 * Node raises its own limit on open files as it starts, and the command would inherit that. Node keeps no note of the old limit,
 * so the parent's stands in for it. Gives the command line that puts it back, where util-linux's `prlimit` is at hand.
 */
export function withCallersLimit(args: string[], env: Environment): string[] {
  const limitsOf = (target: number | 'self'): number[] =>
    /^Max open files +(\d+) +(\d+)/m
      .exec(readText(`/proc/${target}/limits`) ?? '')
      ?.slice(1)
      .map(Number) ?? []
  const [[parents = Infinity], [own = 0]] = [limitsOf(process.ppid), limitsOf('self')]
  const prlimit = parents < own ? ['/usr/bin/prlimit', '/bin/prlimit'].find(file => lstat(file)) : undefined
  // A command that can't be run is left to the launcher, whose message names it.
  return prlimit && isRunnable(args[0] ?? '', env) ? [prlimit, `--nofile=${parents}:`, '--', ...args] : args
}

function isRunnable(name: string, env: Environment): boolean {
  try {
    const { entry } = resolve(findProgram(name, env), true)
    return isFile(entry) && (entry.mode & 0o111) !== 0
  } catch {
    return false
  }
}
