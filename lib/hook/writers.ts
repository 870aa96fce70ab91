// Node's own writers that go around fs.
import type * as Net from 'node:net'
import { CREATE_FLAGS, type Attempt } from '../policy/attempt.js'
import { join } from '../policy/paths.js'
import { apply, builtin, nodeMajor, windows } from '../system/intrinsics.js'
import { patch } from '../system/patch.js'
import { toPath } from './fs-table.js'
import { type Gate } from './gate.js'
import { whenLoaded } from './loads.js'
import { guardSqlite } from './sqlite.js'

const { nextTick } = process

export function guardOtherWriters(gate: Gate): void {
  whenLoaded('v8', () =>
    guardFileWriter(gate, builtin('v8'), 'writeHeapSnapshot', ([file]) => (file === undefined ? 'Heap.heapsnapshot' : toPath(file))),
  )
  whenLoaded('internal/process/report', () => guardFileWriter(gate, process.report, 'writeReport', reportPath))
  if (!windows) whenLoaded('net', () => guardSockets(gate))
  if (nodeMajor >= 22) whenLoaded('sqlite', () => builtin('sqlite') !== undefined && guardSqlite(gate))
}

function guardFileWriter(gate: Gate, owner: object, op: string, pathOf: (args: unknown[]) => string | undefined): void {
  patch(owner, op, original => {
    return function (...args) {
      const path = pathOf(args)
      if (path !== undefined) gate.demand({ op, effect: 'open', path, flags: CREATE_FLAGS })
      return apply(original, this, args)
    }
  })
}

function reportPath([file]: unknown[]): string | undefined {
  const { directory, filename } = process.report
  const name = (typeof file === 'string' ? toPath(file) : undefined) || filename || 'report.json'
  if (name === 'stdout' || name === 'stderr') return undefined
  return directory ? join(directory, name) : name
}

/** Listening on a Unix socket makes a file. Node marks such an address with a port of -1. */
function guardSockets(gate: Gate): void {
  const net = builtin<typeof Net>('net')
  const check = ([address, port]: unknown[]): Error | undefined => {
    const path = port === -1 ? toPath(address) : undefined
    const attempt: Attempt | undefined = path === undefined ? undefined : { op: 'listen', effect: 'create', path }
    return attempt && gate.check(attempt)
  }
  patch(net.Server.prototype, '_listen2', original => {
    return function (...args) {
      const error = check(args)
      return error ? nextTick(() => (this as Net.Server).emit('error', error)) : apply(original, this, args)
    }
  })
  // A cluster's primary binds through this one, which answers with an errno.
  patch(net, '_createServerHandle', original => {
    return function (...args) {
      return (check(args) as NodeJS.ErrnoException | undefined)?.errno ?? apply(original, this, args)
    }
  })
}
