// The servers that this thread has started. Most suites talk to nothing else, and such traffic needs no reading.
import type * as Net from 'node:net'
import { isLoopback } from '../../../../policy/urls.js'

const MAX_REMEMBERED = 200

export class OwnServers {
  /** The servers on which this thread has called `listen`, oldest first. */
  private servers: Net.Server[] = []

  add(server: Net.Server): void {
    if (this.servers.length % MAX_REMEMBERED === MAX_REMEMBERED - 1)
      this.servers = this.servers.filter((old, index, all) => old.listening || index > all.length - MAX_REMEMBERED / 2)
    this.servers.push(server)
  }

  /** A write to one of this thread's servers comes here, so that case calls no built-in that a test can replace. */
  has(address: string, port: number | undefined): boolean {
    if (port === undefined || !(address === '127.0.0.1' || address === '::1' || isLoopback(address))) return false
    for (let at = this.servers.length - 1; at >= 0; at--) {
      const server = this.servers[at] as Net.Server
      const own = server.listening ? server.address() : null
      if (typeof own !== 'object' || own?.port !== port) continue
      if (own.address === address || own.address === '::' || own.address === '0.0.0.0') return true
    }
    return false
  }
}
