// Node writes heap snapshots and diagnostic reports from its native code.
import { CREATE_FLAGS, type PathAttempt } from '../../../policy/attempt.js'
import { builtin, noPrototype } from '../../../system/builtins.js'
import { toPath } from '../../../system/bytes.js'
import { INTERNAL_MODULES } from '../../../system/internals/bindings.js'
import { whenLoaded } from '../../../system/internals/loads.js'
import { beforeCall } from '../../../system/patch.js'
import { join } from '../../../system/paths.js'
import type { Guard } from '../host.js'

type OutputFile = Partial<Pick<PathAttempt, 'path' | 'unnamed'>>

export const diagnosticsGuard: Guard = {
  install({ submitOrThrow, enforcer }) {
    const guard = (owner: object, op: string, fileOf: (argument: unknown) => OutputFile): void =>
      beforeCall(owner, op, args => {
        const { path, unnamed } = noPrototype(fileOf(args[0]))
        if (unnamed) enforcer.expectNativeCode()
        if (path !== undefined) submitOrThrow({ op, effect: 'open', path, unnamed, flags: CREATE_FLAGS })
      })
    whenLoaded('v8', () => guard(builtin('v8'), 'writeHeapSnapshot', heapSnapshotFile))
    whenLoaded(INTERNAL_MODULES.report, () => guard(process.report, 'writeReport', reportFile))
  },
}

const heapSnapshotFile = (file: unknown): OutputFile =>
  file === undefined ? { path: 'Heap.heapsnapshot', unnamed: true } : { path: toPath(file) }

function reportFile(file: unknown): OutputFile {
  const { directory, filename } = process.report
  const name = (typeof file === 'string' ? toPath(file) : undefined) || filename
  if (name === 'stdout' || name === 'stderr') return {}
  const path = name || 'report.json'
  return { path: directory ? join(directory, path) : path, unnamed: name ? undefined : true }
}
