// Node's own writers that go around fs.
import type * as Net from 'node:net'
import { CREATE_FLAGS, type Attempt, type PathAttempt } from '../../policy/attempt.js'
import { toPath } from '../../system/bytes.js'
import { INTERNAL_METHODS, INTERNAL_MODULES } from '../../system/internals/bindings.js'
import { whenLoaded } from '../../system/internals/loads.js'
import { apply, builtin, isBun, nextTick, nodeMajor, windows, type Members } from '../../system/intrinsics.js'
import { afterCall, patch, patchClass } from '../../system/patch.js'
import { join } from '../../system/paths.js'
import { guardConnections } from './connections.js'
import type { Interceptor } from './interceptor.js'
import { guardRequests } from './requests.js'
import { guardSqliteAddon } from './sqlite-addons.js'
import { guardSqlite } from './sqlite.js'

export function guardOtherWriters(interceptor: Interceptor): void {
  whenLoaded('v8', () => guardFileWriter(interceptor, builtin('v8'), 'writeHeapSnapshot', heapSnapshotFile))
  whenLoaded(INTERNAL_MODULES.report, () => guardFileWriter(interceptor, process.report, 'writeReport', reportFile))
  // An addon, and these modules, write from native code.
  const expectUnseen = (): void => interceptor.enforcer.expectUnseen()
  afterCall(process, 'dlopen', (_, [module]) => {
    expectUnseen()
    interceptor.beforeServers()
    guardSqliteAddon(interceptor, (module as { exports?: Members }).exports)
  })
  for (const id of isBun ? [] : ['wasi', 'ffi', 'internal/webstorage']) whenLoaded(id, expectUnseen)
  whenLoaded('net', () => {
    if (!windows) guardSockets(interceptor)
    guardConnections(interceptor)
  })
  if (!isBun) guardRequests(interceptor)
  if (nodeMajor >= 22) whenLoaded('sqlite', () => builtin('sqlite') !== undefined && guardSqlite(interceptor))
}

type Target = Partial<Pick<PathAttempt, 'path' | 'unnamed'>>

function guardFileWriter(interceptor: Interceptor, owner: object, op: string, targetOf: (file: unknown) => Target): void {
  patch(owner, op, original => {
    return function (...args) {
      const { path, unnamed } = targetOf(args[0])
      if (unnamed) interceptor.enforcer.expectUnseen()
      if (path !== undefined) interceptor.demand({ op, effect: 'open', path, unnamed, flags: CREATE_FLAGS })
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
export function guardSockets(interceptor: Interceptor): void {
  const net = builtin<typeof Net>('net')
  const check = ([address, port]: unknown[]): Error | undefined => {
    const path = port === -1 ? toPath(address) : undefined
    const attempt: Attempt | undefined = path === undefined ? undefined : { op: 'listen', effect: 'create', path }
    return attempt && interceptor.check(attempt)
  }
  patch(net.Server.prototype, INTERNAL_METHODS.listen, original => {
    return function (...args) {
      const error = check(args)
      return error ? nextTick(() => (this as Net.Server).emit('error', error)) : apply(original, this, args)
    }
  })
  // From Node 26 on, a socket can be bound before any server listens on it.
  patchClass(net, 'BoundSocket', (args, build) => {
    const error = check([(args[0] as { path?: unknown } | undefined)?.path, -1])
    if (error) throw error
    return build(args)
  })
  // A cluster's primary binds through this one, which answers with an errno.
  patch(net, INTERNAL_METHODS.bindForCluster, original => {
    return function (...args) {
      return (check(args) as NodeJS.ErrnoException | undefined)?.errno ?? apply(original, this, args)
    }
  })
}
