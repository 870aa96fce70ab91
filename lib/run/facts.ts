// Notes what a run needs in order to tell, later, what is older than it.
import type { RunFacts } from '../engine/run-judge.js'
import { isMainThread } from '../layers/node/threads.js'
import { MAX_TOP_NAMES } from '../policy/ownership.js'
import { pathVariables } from '../settings/free-paths.js'
import type { Settings } from '../settings/settings.js'
import { list } from '../system/disk.js'
import { pid } from '../system/intrinsics.js'
import { pidNamespaceOf, processState } from '../system/processes.js'

const MS_PER_TICK = 10

/** `started` is the time now. A runner's worker counts from the runner's own start, since what the runner has made belongs to the same tests. */
export function factsOf({ launch, defaults, reads, workspace }: Settings, started: number, isWorker = false): RunFacts {
  const own = processState(pid)
  const first = (isWorker && isMainThread() ? processState(process.ppid) : undefined) ?? own
  const earlier = isWorker ? process.uptime() * 1000 + ((own?.ticks ?? 0) - (first?.ticks ?? 0)) * MS_PER_TICK : 0
  const { root, gitTop } = workspace
  const names = defaults && root !== undefined && !isWorker ? list(root).slice(0, MAX_TOP_NAMES) : []
  return {
    launch: { homes: launch.homes, variables: defaults ? pathVariables(launch.env) : {} },
    defaults,
    reads,
    start: {
      started: started - earlier,
      workspace: root,
      gitTop,
      topNames: names,
      first: first && { pid: first.pid, ticks: first.ticks, namespace: pidNamespaceOf('self') },
    },
  }
}
