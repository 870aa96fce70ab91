// Tells which servers and databases are the run's own.
import { appendEvent, followEvents } from '../journal/events.js'
import { resolve } from '../policy/resolve.js'
import type { ServerOwner } from '../policy/services.js'
import { isAddress, isLoopback, type Endpoint, type Peer } from '../policy/urls.js'
import type { RunHeader, RunStart } from '../protocol/run.js'
import { now } from '../system/builtins.js'
import { isOfThisMachine, listeningPorts } from '../system/listeners.js'
import { setRecent } from '../system/recent.js'
import { isOlderThan } from './age.js'
import { ownerAmong, processesBehind } from './listener-owner.js'

/** The root calls this before the run can have started a server. It takes some milliseconds, so an idle root never does. */
export function noteListeners(run: RunHeader): void {
  const ports = run.network === 'ignore' ? undefined : listeningPorts()
  if (ports) appendEvent(run, { type: 'listeners', ports: [...ports.keys()] })
}

/** A port may change hands in a long run, but asking takes milliseconds. So an answer is kept for this long. */
const ANSWER_MS = 1000
const MAX_PORTS = 1000

export class Servers {
  private readonly owners = new Map<number, { owner: ServerOwner; inode: string; time: number }>()
  private readonly createdDatabases = new Set<string>()
  private olderPorts: number[] | undefined
  private readonly readLedger: (() => void) | undefined

  /** Outside a run there is no `run`, and nothing is its own. */
  constructor(
    private readonly start: RunStart,
    private readonly run: RunHeader | undefined,
    private readonly warn: (what: string) => void,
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

  ownerOf(peer: Peer): ServerOwner {
    const { host, port = 0, address = host, socket, target, isOwn, isPending } = peer
    if (target) return this.ownerBehind({ ...peer, target: undefined }, target)
    if (isOwn) return 'own'
    const entry = socket === undefined ? undefined : resolve(socket, true).entry
    if (socket !== undefined) return entry === undefined || isOlderThan(entry, this.start) ? 'older' : 'own'
    if (!this.run || !(isLoopback(address) || (isAddress(address) && isOfThisMachine(address)))) return 'older'
    // A connection to a port that nobody listens on is left to meet its own error.
    return this.ownerOfPort(port, this.run) ?? (isPending ? 'own' : 'older')
  }

  /** To a remote proxy, `localhost` is its own machine. A proxy of the run's own does not make what lies behind it the run's. */
  private ownerBehind(proxy: Peer, target: Endpoint): ServerOwner {
    const owner = proxy.host === 'localhost' ? this.ownerOf({ ...target, isPending: true }) : 'older'
    return owner === 'older' && this.ownerOf(proxy) !== 'older' ? 'outsider' : owner
  }

  private ownerOfPort(port: number, run: RunHeader): ServerOwner | undefined {
    const known = this.owners.get(port)
    if (known && known.owner !== 'outsider' && now() - known.time < ANSWER_MS) return known.owner
    this.readLedger?.()
    const [before, ports] = [this.olderPorts, listeningPorts()]
    if (!ports)
      this.warn("this machine's listening ports could not be listed, so a server that the run started may be taken for an older one")
    if (!before || !ports) return 'older'
    const inode = ports.get(port)
    if (inode === undefined) return undefined
    const owner = known?.inode === inode ? known.owner : this.ownerOfListener(inode, before.includes(port), run)
    return setRecent(this.owners, port, { owner, inode, time: now() }, MAX_PORTS).owner
  }

  private ownerOfListener(inode: string, wasInUse: boolean, run: RunHeader): ServerOwner {
    if (inode === '') return wasInUse ? 'older' : 'own'
    const members = processesBehind(inode, run)
    if (!wasInUse) return ownerAmong(members, run.hasKernelLayer)
    // A root that is a runner's worker starts after the runner's global set-up, which may have started servers for the same tests.
    const isOwn = members.some(({ isOfRun }) => isOfRun) || (this.start.isWorker && members[0]?.isOlder === false)
    return isOwn ? 'own' : 'older'
  }
}
