// The servers that this thread knows to be the run's own. Most suites talk to nothing else, and such traffic needs no reading.
import type * as Net from 'node:net'
import { isLoopback } from '../../../../policy/urls.js'

const MAX_REMEMBERED = 200

export class OwnServers {
  /** The servers on which this thread has called `listen`, oldest first. */
  private servers: Net.Server[] = []
  /** The ports on which, as the engine has found, other processes of the run are listening. */
  readonly ports = new Set<number | undefined>()

  add(server: Net.Server): void {
    if (this.servers.length % MAX_REMEMBERED === MAX_REMEMBERED - 1)
      this.servers = this.servers.filter((old, index, all) => old.listening || index > all.length - MAX_REMEMBERED / 2)
    this.servers.push(server)
  }

  has(address: string, port: number | undefined): boolean {
    const matches = (server: Net.Server): boolean => {
      const own = server.listening ? server.address() : null
      return typeof own === 'object' && own !== null && own.port === port && [address, '::', '0.0.0.0'].includes(own.address)
    }
    return port !== undefined && isLoopback(address) && (this.ports.has(port) || this.servers.findLast(matches) !== undefined)
  }
}
