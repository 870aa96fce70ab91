// Detects which test runner is running in this process. It needs no set-up, and costs almost nothing where there is no runner.
import type * as AsyncHooks from 'node:async_hooks'
import type * as Vm from 'node:vm'
import { INTERNAL_MODULES } from '../../../system/internals/bindings.js'
import { isLoaded, whenLoaded } from '../../../system/internals/loads.js'
import { apply, builtin, realEnv } from '../../../system/builtins.js'
import { beforeCall } from '../../../system/patch.js'
import { watchAva } from './ava.js'
import type { TestContext } from './context.js'
import { watchJest } from './jest.js'
import { watchMocha } from './mocha.js'
import { watchResources, whileImporting } from './resources.js'
import { watchVitest } from './vitest.js'

/** `script` is the one that this process or thread was started with. */
export function detectRunners(script: string, context: TestContext): void {
  context.fallback = stack => whileImporting(context, stack)

  // jest and vitest compile every module themselves, and by then their globals are in place.
  const vm = builtin<typeof Vm>('vm')
  const watchGlobalOf = (name: string, globalOf: (args: unknown[]) => unknown): void =>
    beforeCall(vm, name, args => {
      const global = globalOf(args)
      if (typeof global === 'object' && global !== null) watchGlobal(global, context)
    })
  watchGlobalOf('compileFunction', args => (args[2] as Vm.CompileFunctionOptions | undefined)?.parsingContext)
  beforeCall(vm, 'createContext', () => realEnv.JEST_WORKER_ID !== undefined && watchScripts(vm, context))
  if (realEnv.VITEST !== undefined) {
    watchGlobalOf('runInThisContext', () => globalThis)
    watchGlobalOf('runInContext', args => args[1])
  }

  const hasStarted = isLoaded(INTERNAL_MODULES.testRunner)
  whenLoaded(INTERNAL_MODULES.testRunner, () => watchResources(context, hasStarted))
  // tap is detected by the async hook that it creates.
  whenLoaded('async_hooks', () => beforeCall(builtin<typeof AsyncHooks>('async_hooks'), 'createHook', () => watchResources(context)))
  if (/[\\/]_?mocha(?:\.c?js)?$|[\\/]mocha[\\/]lib[\\/]/.test(script)) watchMocha(context)
  if (/[\\/]ava[\\/]lib[\\/]worker[\\/]base\.js$/.test(script)) watchAva(script, context)
}

/** Before version 30, jest runs each module as a script. Its state is under a symbol, which shows only on the global object inside the context. */
function watchScripts(vm: typeof Vm, context: TestContext): void {
  const globals = new WeakMap<object, object>()
  const { runInContext } = vm.Script.prototype
  beforeCall(vm.Script.prototype, 'runInContext', ([outer]) => {
    if (typeof outer !== 'object' || outer === null || !vm.isContext(outer)) return
    if (!globals.has(outer)) globals.set(outer, apply(runInContext, new vm.Script('this'), [outer]) as object)
    watchJest(globals.get(outer) ?? outer, context)
  })
}

export const watchGlobal = (global: object, context: TestContext): boolean => watchJest(global, context) || watchVitest(global, context)
