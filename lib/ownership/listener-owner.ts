// Tells who started a server that began to listen during the run. Only Linux shows that, and in doubt the server is the run's own.
import type { ServerOwner } from '../policy/services.js'
import type { RunHeader } from '../protocol/run.js'
import { holdsRun } from '../protocol/token.js'
import { readText } from '../system/disk.js'
import { allProcesses, lineage, openPaths, processState, startedBefore } from '../system/processes.js'

/** These programs listen on the ports that containers publish, or are the parents of containers' processes. */
const CONTAINER_ENGINE = /^(?:docker|com\.docker|containerd|conmon|podman|rootless|slirp4netns|pasta|passt|gvproxy|vpnkit)/

/** What /proc shows of one process. */
export interface ProcessFacts {
  name: string
  isOlder: boolean
  /** It is the run's first process, or has the run in its environment. */
  isOfRun: boolean
  isAboveRun: boolean
  /** Its environment can be read, and has not been overwritten with a title, as Redis's is. */
  showsEnvironment: boolean
}

/** `members` are the process that listens and its ancestors, without the system's first. There are none if it is another user's. */
export function ownerAmong(members: ProcessFacts[], hasKernelLayer: boolean): ServerOwner {
  if (members.some(({ isOfRun }) => isOfRun)) return 'own'
  if (members.length === 0 || members.some(({ name }) => CONTAINER_ENGINE.test(name))) return 'container'
  // The kernel layer's supervisor adopts the run's orphans, so all of its processes descend from it.
  if (hasKernelLayer) return 'outsider'
  // A daemon of the run's is handed to the first process, to the user's service manager, or to some process above the run.
  const older = members.find(({ isOlder }) => isOlder)
  const isCertain = older && older.name !== 'systemd' && (!older.isAboveRun || members.some(one => !one.isOlder && one.showsEnvironment))
  return isCertain ? 'outsider' : 'own'
}

/** The process that holds a socket, and its ancestors. */
export function processesBehind(inode: string, { id, start: { first } }: RunHeader): ProcessFacts[] {
  const holds = (pid: number): boolean => openPaths(pid).includes(`socket:[${inode}]`)
  // The newest processes are the likeliest.
  const holder = allProcesses()
    .sort((a, b) => b - a)
    .find(holds)
  if (holder === undefined || !first) return []
  const aboveRun = lineage(first.pid, 1)
  return lineage(holder, 1).map(pid => {
    const environment = readText(`/proc/${pid}/environ`) ?? ''
    return {
      name: readText(`/proc/${pid}/comm`)?.trim() ?? '',
      isOlder: startedBefore(processState(pid) ?? first, first),
      isOfRun: pid === first.pid || holdsRun(environment, id),
      isAboveRun: aboveRun.includes(pid),
      showsEnvironment: /(?:^|\0)PATH=/.test(environment),
    }
  })
}
