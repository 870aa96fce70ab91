import { whenLoaded } from '../../../../system/internals/loads.js'
import type { Guard } from '../../host.js'
import { guardConnections } from './connections.js'
import { guardRequests } from './requests.js'
import { Traffic } from './traffic.js'

/** For a runtime whose own HTTP clients don't go through `net`, and that has guards of its own for those. */
export const connectionGuard: Guard = {
  install: host => whenLoaded('net', () => guardConnections(host, new Traffic(host))),
}

export const networkGuard: Guard = {
  install(host) {
    const traffic = new Traffic(host)
    whenLoaded('net', () => guardConnections(host, traffic))
    guardRequests(host, traffic)
  },
}
