import { hasFence } from '../../protocol/fence.js'
import type { Members } from '../../system/intrinsics.js'
import { guardPublic } from '../node/fs-public.js'
import { takeEffect } from '../node/install.js'
import { Interceptor } from '../node/interceptor.js'
import { guardProcesses } from '../node/processes.js'
import { findInheritance } from '../node/threads.js'
import { guardOtherWriters } from '../node/writers.js'
import { guardBunFiles, guardBunSqlite } from './files.js'
import { guardBunSpawns, guardBunWorkers } from './spawns.js'

/** What our `--preload` does in every Bun below a fenced process. Our variables stay in its environment, where `Bun.$` passes them on. */
export function joinRunInBun(): void {
  const inheritance = hasFence() ? undefined : findInheritance()
  if (!inheritance) return
  const bun = (globalThis as Members).Bun as Members
  const interceptor = new Interceptor(inheritance, true)
  // Bun has no fs binding to patch, so the public functions are wrapped.
  guardPublic(interceptor, true)
  guardOtherWriters(interceptor)
  guardProcesses(interceptor)
  guardBunFiles(bun, interceptor)
  guardBunSqlite(interceptor)
  guardBunSpawns(bun, interceptor)
  guardBunWorkers(interceptor)
  takeEffect(interceptor, () => {})
}
