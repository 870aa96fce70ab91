// Leaves V8's compiled code for later processes. entry/code-cache.ts reads it.
import type * as Vm from 'node:vm'
import { writeWholeFile } from './disk.js'
import { quietly } from './builtins.js'

/** One of the bundles in dist, as this thread has compiled it. */
export interface Bundle {
  script: Vm.Script
  /** Where its compiled code may be kept, the best place first. */
  cacheFiles: () => string[]
  /** A bit for each of the `STEPS` whose code is kept already. */
  keptSteps: number
}

/** entry/code-cache.ts passes this to the bundle that it runs. */
declare const thisBundle: Bundle | undefined

/** V8 compiles a function at its first call. So each of these steps adds code that is worth keeping. */
const STEPS = ['started', 'wrote', 'made', 'removed', 'spawned Node', 'spawned another program', 'sent', 'ended a busy run'] as const

let takenSteps = 0

/** Keeps the code that has run so far, unless a process that took the same step has done so. A failure only costs time. */
export function keepCompiledCode(step: (typeof STEPS)[number]): void {
  const bit = 1 << STEPS.indexOf(step)
  takenSteps |= bit
  if (typeof thisBundle !== 'object' || thisBundle.keptSteps & bit) return
  const { script, cacheFiles } = thisBundle
  const keptSteps = (thisBundle.keptSteps |= takenSteps)
  // V8 ignores what follows its own data.
  quietly(() => cacheFiles().some(file => writeWholeFile(file, () => Buffer.concat([script.createCachedData(), Buffer.of(keptSteps)]))))
}
