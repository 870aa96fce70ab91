// Wrappers of the public fs functions. Trees are judged here, whole, before Node touches their first entry.
// Everything else is wrapped only as a fallback, where the binding is refused or has members that we don't know.
import { ALL_FREE } from '../../../../engine/enforcer.js'
import { isOnPath, WRITE_FLAGS, type Attempt } from '../../../../policy/attempt.js'
import { apply, fs, nextTick, noPrototype } from '../../../../system/builtins.js'
import { fsBinding, INTERNAL_MODULES } from '../../../../system/internals/bindings.js'
import { whenLoaded } from '../../../../system/internals/loads.js'
import { patch, type Callable } from '../../../../system/patch.js'
import { changeOpen, hasFilter, PUBLIC_READS, PUBLIC_TREES, PUBLIC_WRITES, type Describe } from '../../fs-table.js'
import type { Host } from '../../host.js'
import { rejected, whenSettled } from '../../results.js'
import { isMocked, reportingCallback, reportTo, type AfterCall } from './binding.js'
import type { TreeOperations } from './trees.js'

type Form = 'sync' | 'callback' | 'promise'
type Wrap = (describe: Describe, form: Form, refuses?: boolean) => (original: Callable) => Callable

export function guardPublic(host: Host, trees: TreeOperations, isFallback: boolean): void {
  const table = noPrototype({ ...PUBLIC_TREES, ...(isFallback && PUBLIC_WRITES) })
  const wrap: Wrap = (describe, form, refuses = isFallback) => publicWrapper(host, trees, describe, form, refuses)
  for (const [name, describe] of Object.entries(table)) {
    patch(fs, name, wrap(describe, 'callback'))
    patch(fs, `${name}Sync`, wrap(describe, 'sync'))
  }
  for (const [name, describe] of Object.entries(PUBLIC_READS)) {
    patch(fs, name, wrap(describe, 'promise', true))
    patch(fs, `${name}Sync`, wrap(describe, 'sync', true))
  }
  whenLoaded(INTERNAL_MODULES.promises, () => {
    // A mere read can load this module, after a test has replaced the array iterator. `for…in` does not use that.
    for (const name in table) {
      const wrapPromise = wrap(table[name] as Describe, 'promise')
      patch(fs.promises, name, original => wrapPromise(name === 'open' ? withGuardedHandles(wrap, original) : original))
    }
  })
}

/**
 * Unless it `refuses` by itself, the wrapper only notes that a tree's operation has begun, and a refusal comes
 * from the first native write inside it. So bad options still get Node's error, and a call that a stub
 * or a mock keeps from the disk is no violation.
 */
function publicWrapper(host: Host, trees: TreeOperations, describe: Describe, form: Form, refuses: boolean): ReturnType<Wrap> {
  return original =>
    function (...args) {
      const attempt = isMocked(fsBinding, 'open') ? undefined : describe(args, this)
      const callback = args.at(-1) as Callable
      if (!attempt || isPlainRead(attempt, host) || (form === 'callback' && typeof callback !== 'function'))
        return apply(original, this, args)
      const filtered = attempt.effect === 'copyTree' && hasFilter(args)
      const tree = isOnPath(attempt) ? trees.begin(attempt, filtered) : undefined
      const answer = refuses && !filtered ? trees.submit(attempt) : ALL_FREE
      const after: AfterCall = (failed, result) => {
        if (tree) trees.end(tree, failed)
        reportTo(answer.pending)(failed, result)
      }
      try {
        if (!tree && !answer.refusal && !answer.pending) return apply(original, this, args)
        if (!answer.refusal) return callAndReport(form, given => apply(original, this, given), args, after)
      } finally {
        if (tree) tree.isRunning = false
      }
      after(true)
      if (form === 'sync') throw answer.refusal
      return form === 'promise' ? rejected(answer.refusal) : nextTick(callback, answer.refusal)
    }
}

const isPlainRead = (attempt: Attempt, host: Host): boolean =>
  attempt.effect === 'open' && ((attempt.flags ?? 0) & WRITE_FLAGS) === 0 && !host.enforcer.watches.reads

/** Makes the call, and then tells `after` how it has ended. */
function callAndReport(form: Form, call: (args: unknown[]) => unknown, args: unknown[], after: AfterCall): unknown {
  let result: unknown
  let threw = true
  try {
    result = call(form === 'callback' ? args.with(-1, reportingCallback(args.at(-1) as Callable, after)) : args)
    threw = false
  } finally {
    if (threw || form === 'sync') after(threw, result)
  }
  return form === 'promise' ? reportingPromise(result, after) : result
}

/** The caller gets a promise of its own, so that a rejection which it ignores is still reported as unhandled. */
async function reportingPromise(promise: unknown, after: AfterCall): Promise<unknown> {
  await whenSettled(promise, after)
  return promise
}

/** FileHandle isn't exported, so its methods are reached through the first one that is opened. */
function withGuardedHandles(wrap: Wrap, open: Callable): Callable {
  return async function (...args) {
    const handle = (await apply(open, this, args)) as object
    for (const [name, op] of Object.entries({ chmod: 'fchmod', chown: 'fchown', utimes: 'futime' })) {
      const describe: Describe = (args, self) => changeOpen(op)([(self as { fd: number }).fd, ...args])
      patch(Object.getPrototypeOf(handle) as object, name, wrap(describe, 'promise'))
    }
    return handle
  }
}
