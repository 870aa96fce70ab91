import { apply, fs } from '../../../../system/builtins.js'
import { fsBinding } from '../../../../system/internals/bindings.js'
import { afterCall, patch, type Callable } from '../../../../system/patch.js'
import { captureStack, type CallStack } from '../../callers.js'
import { unclassified } from '../../fs-table.js'
import type { Guard, Host } from '../../host.js'
import { guardBinding } from './binding.js'
import { guardPublic } from './public.js'
import { TreeOperations } from './trees.js'

export const fileGuard: Guard = {
  install(host) {
    const trees = new TreeOperations(host)
    if (fsBinding) guardBinding(fsBinding, host, trees)
    guardPublic(host, trees, !fsBinding || unclassified(fsBinding).length > 0)
    rememberStreamStacks(host, trees)
  },
}

/** A stream opens its file a tick after it is made, when the line that made it has left the stack. */
function rememberStreamStacks({ enforcer }: Host, trees: TreeOperations): void {
  const stacks = new WeakMap<object, CallStack>()
  const withStack = (original: Callable): Callable =>
    function (...args) {
      trees.streamStack = stacks.get(this as object)
      try {
        return apply(original, this, args)
      } finally {
        trees.streamStack = undefined
      }
    }
  for (const name of ['WriteStream', 'ReadStream'] as const)
    afterCall(fs, `create${name}`, stream => {
      if (typeof stream !== 'object' || stream === null || (name === 'ReadStream' && !enforcer.watches.reads)) return
      stacks.set(stream, captureStack())
      patch(fs[name].prototype, '_construct', withStack)
    })
}
