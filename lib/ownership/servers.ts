// Tells which servers and databases are the run's own.
import { appendEvent, followEvents } from '../journal/events.js'
import { resolve } from '../policy/resolve.js'
import { isAddress, isLoopback, type Peer } from '../policy/urls.js'
import type { RunHeader, RunStart } from '../protocol/run.js'
import { list, readlink } from '../system/disk.js'
import { isOfThisMachine, listeningPorts } from '../system/listeners.js'
import { allProcesses, processState, startedBefore } from '../system/processes.js'
import { isOlderThan } from './age.js'

/** The root calls this before the run can have started a server. It takes some milliseconds, so an idle root never does. */
export function noteListeners(run: RunHeader): void {
  const ports = run.network === 'ignore' ? undefined : listeningPorts()
  if (ports) appendEvent(run, { type: 'listeners', ports: [...ports.keys()] })
}

export class Servers {
  private readonly ownPorts = new Set<number>()
  private readonly createdDatabases = new Set<string>()
  private olderPorts: number[] | undefined
  private readonly readLedger: (() => void) | undefined

  /** Outside a run there is no `run`, and nothing is its own. */
  constructor(
    private readonly start: RunStart,
    run: RunHeader | undefined,
  ) {
    if (!run) return
    this.readLedger = followEvents(run, 'ledger', event => {
      if (event.type === 'listeners') this.olderPorts ??= event.ports
      if (event.type === 'database-created') this.createdDatabases.add(event.url)
    })
  }

  wasCreated(url: string): boolean {
    this.readLedger?.()
    return this.createdDatabases.has(url)
  }

  isOwn({ host, port = 0, address = host, socket, isOwn, isPending }: Peer): boolean {
    const { start } = this
    if (isOwn) return true
    const entry = socket === undefined ? undefined : resolve(socket, true).entry
    if (socket !== undefined) return entry !== undefined && !isOlderThan(entry, start)
    if (!(isLoopback(address) || (isAddress(address) && isOfThisMachine(address)))) return false
    if (this.ownPorts.has(port)) return true
    this.readLedger?.()
    const before = this.olderPorts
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
