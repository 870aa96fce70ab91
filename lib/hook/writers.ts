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
  whenLoaded('v8', () => guardFileWriter(gate, builtin('v8'), 'writeHeapSnapshot', heapSnapshotFile))
  whenLoaded('internal/process/report', () => guardFileWriter(gate, process.report, 'writeReport', reportFile))
  if (!windows) whenLoaded('net', () => guardSockets(gate))
  if (nodeMajor >= 22) whenLoaded('sqlite', () => builtin('sqlite') !== undefined && guardSqlite(gate))
}

type Target = Partial<Pick<Attempt, 'path' | 'unnamed'>>

function guardFileWriter(gate: Gate, owner: object, op: string, targetOf: (file: unknown) => Target): void {
  patch(owner, op, original => {
    return function (...args) {
      const { path, unnamed } = targetOf(args[0])
      if (path !== undefined) gate.demand({ op, effect: 'open', path, unnamed, flags: CREATE_FLAGS })
      return apply(original, this, args)
    }
  })
}

const heapSnapshotFile = (file: unknown): Target =>
  file === undefined ? { path: 'Heap.heapsnapshot', unnamed: true } : { path: toPath(file) }

function reportFile(file: unknown): Target {
  const { directory, filename } = process.report
  const name = (typeof file === 'string' ? toPath(file) : undefined) || filename
  if (name === 'stdout' || name === 'stderr') return {}
  const path = name || 'report.json'
  return { path: directory ? join(directory, path) : path, unnamed: name ? undefined : true }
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
