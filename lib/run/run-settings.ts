// Takes from the settings and the machine what every process needs in order to judge an attempt.
import { isMainThread } from '../layers/node/inheritance.js'
import { bornAt } from '../ownership/age.js'
import type { RunSettings } from '../protocol/run.js'
import { pathVariables } from '../settings/free-paths.js'
import type { Settings } from '../settings/settings.js'
import { fs, pid, quietly, realEnv } from '../system/builtins.js'
import { calls } from '../system/internals/calls.js'
import { childrenOf, pidNamespaceOf, processState } from '../system/processes.js'
import { tempFoldersIn } from './folder.js'
import { memoryFile } from './remember.js'

const MS_PER_TICK = 10

/** Sets the times of a new file of the run's own, to see what that does to its birth. */
export function lowersBirth(fd: number): boolean {
  const { ctimeMs } = calls.fstat(fd)
  const earlier = ctimeMs / 1000 - 60
  quietly(() => fs.futimesSync(fd, earlier, earlier))
  return bornAt(calls.fstat(fd)) < ctimeMs - 30_000
}

/** `started` is the time now. A runner's worker counts from the runner's own start, since what the runner has made belongs to the same tests. */
export function runSettingsOf(settings: Settings, started: number, isWorker = false, lowers = false): RunSettings {
  const { launch, defaults, reads, workspace } = settings
  const own = processState(pid)
  const first = (isWorker && isMainThread() ? processState(process.ppid) : undefined) ?? own
  const earlier = isWorker ? process.uptime() * 1000 + ((own?.ticks ?? 0) - (first?.ticks ?? 0)) * MS_PER_TICK : 0
  const { root, gitTop } = workspace
  return {
    launch: { homes: launch.homes, variables: defaults ? pathVariables(launch.env) : {} },
    defaults,
    reads,
    network: settings.network,
    programs: settings.programs,
    start: {
      started: started - earlier,
      workspace: root,
      tempFolders: tempFoldersIn(launch.env),
      gitTop,
      searchPath: gitTop && realEnv.PATH,
      isWorker,
      memory: memoryFile(settings),
      lowersBirth: lowers,
      first: first && { pid: first.pid, ticks: first.ticks, namespace: pidNamespaceOf('self') },
      olderChildren: own && childrenOf(pid),
    },
  }
}
