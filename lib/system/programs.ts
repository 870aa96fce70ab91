// Runs the programs that writefence asks questions of, such as git.
import type * as ChildProcess from 'node:child_process'
import { builtin, quietly } from './builtins.js'
import { unfenced } from './unfenced.js'

let spawnSync: typeof ChildProcess.spawnSync | undefined

/** Tests often stub this function, so the hook calls this as soon as its module is loaded. */
export function keepSpawnSync(): typeof ChildProcess.spawnSync {
  return (spawnSync ??= builtin<typeof ChildProcess>('child_process').spawnSync)
}

const TIMEOUT_MS = 10_000

/** Runs a program to its end, outside the fence. Undefined if Node refuses to try, as under its permission model. */
export function runProgram(
  file: string,
  args: string[],
  options: Pick<ChildProcess.SpawnSyncOptions, 'cwd' | 'env' | 'input'> = {},
): ChildProcess.SpawnSyncReturns<Buffer> | undefined {
  const all = { ...options, timeout: TIMEOUT_MS, maxBuffer: Infinity, windowsHide: true }
  return quietly(() => unfenced(() => keepSpawnSync()(file, args, all)))
}
