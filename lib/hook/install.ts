import { redirectVariables, RUN_VARIABLE, TRAIL_VARIABLE } from '../inherit/environment.js'
import { publishFence, type Fence } from '../inherit/fence.js'
import { fsBinding } from '../system/calls.js'
import { realEnv } from '../system/intrinsics.js'
import { guardBinding } from './fs-binding.js'
import { guardPublic } from './fs-public.js'
import { unclassified } from './fs-table.js'
import { Gate } from './gate.js'
import { guardSpawns } from './spawns.js'
import { guardThreads, type Inheritance } from './threads.js'
import { guardOtherWriters } from './writers.js'

/** Fences this thread. `preloaded` says that the hook came by our own `--require`. */
export function installHook({ token, trail }: Inheritance, preloaded: boolean): Fence {
  const gate = new Gate(token, trail, preloaded)
  if (fsBinding) guardBinding(fsBinding, gate)
  const fallback = !fsBinding || unclassified(fsBinding).length > 0
  guardPublic(gate, fallback)
  guardOtherWriters(gate)
  guardSpawns(gate)
  guardThreads(gate, preloaded)

  // A spawn puts these back. Meanwhile the program's environment is as near to its own as it can be.
  delete realEnv[RUN_VARIABLE]
  delete realEnv[TRAIL_VARIABLE]
  Object.assign(
    realEnv,
    redirectVariables(
      realEnv,
      gate.runs.list.map(run => run.header),
    ),
  )

  const fence: Fence = {
    token,
    isRoot: false,
    lead(next) {
      fence.isRoot = true
      if (next === fence.token) return
      fence.token = next
      gate.runs = gate.runsOf(next)
      // The new run may watch reads.
      guardPublic(gate, fallback)
    },
  }
  publishFence(fence)
  return fence
}
