// Leaves V8's compiled code for later processes. entry/bundle.ts reads it.
import type * as Vm from 'node:vm'
import { encodePath } from './bytes.js'
import { withOpen } from './disk.js'
import { calls } from './internals/calls.js'
import { pid } from './intrinsics.js'
import { constants } from './modules.js'

/** One of the bundles in dist, as this thread has compiled it. */
export interface Bundle {
  script: Vm.Script
  /** What its cache's place depends on. All of a thread's bundles have the same. */
  start: { tag: string; nodeOptions: string | undefined }
  /** Where its compiled code may be kept, the best place first. */
  places: () => string[]
  /** A bit for each of the `STEPS` whose code is kept already. */
  kept: number
}

/** Each bundle that entry/bundle.ts runs is told of itself. */
declare const thisBundle: Bundle | undefined

/** V8 compiles a function at its first call. So each of these steps adds code that is worth keeping. */
const STEPS = {
  started: 1,
  wrote: 2,
  made: 4,
  removed: 8,
  'spawned Node': 16,
  'spawned another program': 32,
  sent: 64,
  'ended a busy run': 128,
}

export const loadedBundles: Bundle[] = typeof thisBundle === 'object' ? [thisBundle] : []
let taken = 0

/** Keeps the code that has run so far, unless a process that took the same step has done so. */
export function keepCompiledCode(step: keyof typeof STEPS): void {
  if (taken & STEPS[step]) return
  taken |= STEPS[step]
  for (const bundle of loadedBundles) {
    if (bundle.kept & STEPS[step]) continue
    bundle.kept |= taken
    bundle.places().some(file => save(file, bundle))
  }
}

/** Returns whether it could. The cache only saves time, so a failure is nobody's concern. The rename keeps anyone from reading half of it. */
function save(file: string, { script, kept }: Bundle): boolean {
  const draft = `${file}-${pid}`
  const write = (fd: number): boolean => {
    // V8 ignores what follows its own data.
    const bytes = Buffer.concat([script.createCachedData(), Buffer.of(kept)])
    return calls.write(fd, bytes) === bytes.length
  }
  try {
    const isWhole = withOpen(draft, constants.O_WRONLY | constants.O_CREAT | constants.O_EXCL, write, 0o644)
    if (isWhole) calls.rename(encodePath(draft), encodePath(file))
    else calls.unlink(encodePath(draft))
    return isWhole
  } catch {
    return false
  }
}
