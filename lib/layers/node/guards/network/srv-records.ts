// A `mongodb+srv` URL names no server. Its driver looks up SRV records, and the hosts in those are then known by that name too.
import type * as Dns from 'node:dns'
import { apply, builtin } from '../../../../system/builtins.js'
import { patch } from '../../../../system/patch.js'
import type { Traffic } from './traffic.js'

const PREFIX = '_mongodb._tcp.'

export function watchSrvRecords(traffic: Traffic): void {
  const { promises } = builtin<typeof Dns>('dns')
  // The module's own functions are bound to the class's anew by `setServers`.
  for (const owner of [promises, promises.Resolver.prototype])
    for (const method of ['resolve', 'resolveSrv'])
      patch(owner, method, original => {
        return function (...args) {
          const [name, result] = [String(args[0]), apply(original, this, args) as Promise<Array<Partial<Dns.SrvRecord>>>]
          if (!name.startsWith(PREFIX)) return result
          return result.then(records => {
            for (const record of records) if (record.name) traffic.noteAlias(record.name, name.slice(PREFIX.length))
            return records
          })
        }
      })
}
