// Every form of every fs function ends in the native binding, however early a reference to it was taken.
import { ALL_FREE } from '../../../../engine/enforcer.js'
import type { PendingCall } from '../../../../ownership/history.js'
import { CREATE_FLAGS, WRITE_FLAGS, type Attempt } from '../../../../policy/attempt.js'
import { apply, captureStackTrace, fs, type Members } from '../../../../system/builtins.js'
import { toPath } from '../../../../system/bytes.js'
import { deliveryOf } from '../../../../system/internals/bindings.js'
import { guardCall, patch, patchClass, type Callable } from '../../../../system/patch.js'
import { BINDING_OPENS, BINDING_WRITES, describeCpDirJob, fileFlags, open, type Describe } from '../../fs-table.js'
import type { Host } from '../../host.js'
import { rejected, whenSettled } from '../../results.js'
import type { TreeOperations } from './trees.js'

export function guardBinding(binding: Members, host: Host, trees: TreeOperations): void {
  const access = binding.access as Callable

  const guard = (name: string, describe: Describe, isOpen: boolean): void =>
    patch(binding, name, original => {
      return function guarded(...args) {
        let unfinished: PendingCall | undefined
        try {
          const plainRead = isOpen && ((args[1] as number) & WRITE_FLAGS) === 0 && !host.enforcer.watches.reads
          const answer = plainRead || isMocked(binding, name) ? ALL_FREE : trees.submit(describe(args), ArrayBuffer.isView(args[0]))
          if (answer.refusal) return refuse(answer.refusal, args.at(-1) as FsRequest)
          if (!answer.pending) return apply(original, this, args)
          const request = args.at(-1) as FsRequest
          const [after, delivery] = [reportTo(answer.pending), deliveryOf(binding, request)]
          if (delivery === 'callback') request.oncomplete = reportingCallback(request.oncomplete, after)
          // The call is made from this frame, so that an error's stack can be cut here.
          unfinished = delivery === 'sync' ? answer.pending : undefined
          const result = apply(original, this, args)
          if (delivery === 'sync') after(false, result)
          if (delivery === 'promise') void whenSettled(result, after)
          return result
        } catch (error) {
          unfinished?.end(true)
          return rethrow(error, guarded)
        }
      }
    })

  /** Throwing from an asynchronous call would crash the process, so the error is delivered as the result would have been. */
  function refuse(error: Error, request: FsRequest): unknown {
    const delivery = deliveryOf(binding, request)
    if (delivery === 'promise') return rejected(error)
    if (delivery === 'sync') throw error
    // A harmless real request gives the callback its usual turn and async context, even if the timers are fakes.
    const { oncomplete } = request
    request.oncomplete = () => apply(oncomplete, request, [error])
    return apply(access, binding, ['/', 0, request])
  }

  for (const name of BINDING_OPENS) guard(name, args => open(args[0], args[1]), true)
  for (const [name, describe] of Object.entries(BINDING_WRITES)) guard(name, describe, false)
  if (binding.WriteFileJob) guardJobs(binding, host, trees)
}

export type AfterCall = (failed: boolean, result?: unknown) => void

/** Of a call's result, only the name of a folder that `mkdtemp` has made matters. */
export function reportTo(pending: PendingCall | undefined): AfterCall {
  return (failed, result) => pending?.end(failed, toPath(result) ?? toPath((result as { path?: unknown } | undefined)?.path))
}

interface FsRequest {
  oncomplete: Callable
}

/** Wraps a Node-style callback, so that `after` hears the outcome first. */
export function reportingCallback(callback: Callable, after: AfterCall): Callable {
  return function (...results) {
    after(Boolean(results[0]), results[1])
    return apply(callback, this, results)
  }
}

/** A write that mock-fs is about to take never reaches the disk. This matters if it was loaded first, and so runs after us. */
export function isMocked(binding: Members | undefined, name: string): boolean {
  return (binding?._mockedBinding as Members | undefined)?.[name] !== undefined
}

/** Takes our frame off the stack, or test reporters would blame us for the program's own ENOENT. */
function rethrow(error: unknown, wrapper: Callable): never {
  if (typeof error === 'object' && error !== null) captureStackTrace(error, wrapper)
  // Node shows the line that threw above an uncaught error, unless that line holds this text.
  throw [error, 'node-do-not-add-exception-line'][0]
}

/** Node 26 reads, writes and copies in jobs. `run` reports a refusal by returning it. */
function guardJobs(binding: Members, host: Host, trees: TreeOperations): void {
  const guardRun = (job: unknown, describe: (path: unknown) => Attempt | undefined): void => {
    const refusalOf = (args: unknown[]): Error | undefined => trees.submit(describe(args[0])).refusal
    guardCall((job as typeof Object).prototype, 'run', refusalOf, error => error)
  }

  // A job hides its flags, and `readFile` accepts write flags too. So they are noted beforehand, for the `run` that follows at once.
  let readFlags = 0
  patch(fs, 'readFile', original => {
    return function (...args) {
      readFlags = fileFlags(args[1], 'r') ?? 0
      try {
        return apply(original, this, args)
      } finally {
        readFlags = 0
      }
    }
  })
  guardRun(binding.ReadFileJob, path => {
    const flags = readFlags
    readFlags = 0
    return flags & WRITE_FLAGS || host.enforcer.watches.reads ? open(path, flags) : undefined
  })
  patchClass(binding, 'ReadFileJob', (args, build) => {
    readFlags = args[1] as number
    return build(args)
  })
  guardRun(binding.WriteFileJob, path => open(path, CREATE_FLAGS))
  patchClass(binding, 'CpDirJob', (args, build) => {
    const { refusal } = trees.submit(describeCpDirJob(args))
    if (refusal) throw refusal
    return build(args)
  })
}
