import { whenLoaded } from '../../../../system/internals/loads.js'
import type { Guard } from '../../host.js'
import { guardConnections } from './connections.js'
import { guardRequests } from './requests.js'
import { watchSrvRecords } from './srv-records.js'
import { Traffic } from './traffic.js'

/** Guards only `net`. It is for Bun, whose HTTP clients don't go through `net` and have their own guards. */
export const connectionGuard: Guard = {
  install: host => whenLoaded('net', () => guardConnections(host, new Traffic(host))),
}

export const networkGuard: Guard = {
  install(host) {
    const traffic = new Traffic(host)
    whenLoaded('net', () => guardConnections(host, traffic))
    whenLoaded('internal/dns/promises', () => watchSrvRecords(traffic))
    guardRequests(host, traffic)
  },
}
