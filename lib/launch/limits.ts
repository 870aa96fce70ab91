import { resolve } from '../policy/resolve.js'
import type { Environment } from '../protocol/environment.js'
import { isFile, lstat, readText } from '../system/disk.js'
import { quietly } from '../system/builtins.js'
import { findProgram } from './find.js'

/**
 * Node raises its own limit on open files as it starts, and the command would inherit that. Node keeps no note of the old limit,
 * so the parent's limit is used in its place. This gives the command line that sets it again, if util-linux's `prlimit` is installed.
 */
export function withCallersLimit(args: string[], env: Environment): string[] {
  const [parentLimit = Infinity, ownLimit = 0] = [openFileLimit(process.ppid), openFileLimit('self')]
  const prlimit = parentLimit < ownLimit ? ['/usr/bin/prlimit', '/bin/prlimit'].find(file => lstat(file)) : undefined
  // A command that can't be run is left to the launcher, whose message names it.
  return prlimit && isRunnable(args[0] ?? '', env) ? [prlimit, `--nofile=${parentLimit}:`, '--', ...args] : args
}

function openFileLimit(target: number | 'self'): number | undefined {
  const limit = /^Max open files +(\d+) +\d+/m.exec(readText(`/proc/${target}/limits`) ?? '')?.[1]
  return limit === undefined ? undefined : Number(limit)
}

function isRunnable(name: string, env: Environment): boolean {
  const entry = quietly(() => resolve(findProgram(name, env), true).entry)
  return isFile(entry) && (entry.mode & 0o111) !== 0
}
