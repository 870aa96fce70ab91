// Tells which servers and databases are the run's own.
import { Ledger, writeLine } from '../journal/ledger.js'
import { isOlderThan, type RunStart, type Servers } from '../policy/ownership.js'
import { resolve } from '../policy/resolve.js'
import { isAddress, isLoopback, type Peer } from '../policy/urls.js'
import type { RunHeader } from '../protocol/run.js'
import { list, readlink } from '../system/disk.js'
import { isOfThisMachine, listeningPorts } from '../system/listeners.js'
import { allProcesses, processState, startedBefore } from '../system/processes.js'

/** The root calls this before the run can have started a server. It takes some milliseconds, so an idle root never does. */
export function noteListeners(run: RunHeader): void {
  const ports = run.network === 'ignore' ? undefined : listeningPorts()
  if (ports) writeLine(run, 'ledger', { type: 'listeners', ports: [...ports.keys()] })
}

export class RunServers implements Servers {
  private readonly ownPorts = new Set<number>()

  constructor(
    private readonly start: RunStart,
    private readonly ledger: Ledger | undefined,
  ) {}

  wasCreated(url: string): boolean {
    return this.ledger !== undefined && (this.ledger.created.has(url) || this.ledger.catchUp().created.has(url))
  }

  isOwn({ host, port = 0, address = host, socket, isOwn, isPending }: Peer): boolean {
    const { ledger, start } = this
    if (isOwn) return true
    const entry = socket === undefined ? undefined : resolve(socket, true).entry
    if (socket !== undefined) return entry !== undefined && !isOlderThan(entry, start)
    if (!ledger || !(isLoopback(address) || (isAddress(address) && isOfThisMachine(address)))) return false
    if (this.ownPorts.has(port)) return true
    const before = ledger.listeners ?? ledger.catchUp().listeners
    if (!before || (before.includes(port) && !start.isWorker)) return false
    const inode = listeningPorts()?.get(port)
    // A connection to a port that nobody listens on is left to meet its own error.
    if (inode === undefined) return isPending === true
    if (!before.includes(port) || this.isHeldByRunner(inode)) this.ownPorts.add(port)
    return this.ownPorts.has(port)
  }

  /** A root that is a runner's worker starts after the runner's global set-up, which may have started servers for the same tests. */
  private isHeldByRunner(inode: string): boolean {
    const { first } = this.start
    const holds = (member: number): boolean =>
      list(`/proc/${member}/fd`).some(fd => readlink(`/proc/${member}/fd/${fd}`) === `socket:[${inode}]`)
    return (
      first !== undefined &&
      allProcesses().some(member => !startedBefore(processState(member) ?? { pid: 0, ticks: 0 }, first) && holds(member))
    )
  }
}
