// node:test and tap run each test inside an AsyncResource of its own, and both have async hooks on already.
// So it is enough to remember, for each new resource, the test that it descends from.
import type * as AsyncHooks from 'node:async_hooks'
import { unsupported } from '../../../protocol/fence.js'
import type { TestInfo } from '../../../protocol/spawn-chain.js'
import { apply, builtin, realEnv, safeWeakMap } from '../../../system/builtins.js'
import { stop } from '../../../system/output.js'
import { beforeCall, unpatched, type Callable } from '../../../system/patch.js'
import { titleOf, type Describer, type Named, type TestContext } from './context.js'

interface Resource extends Named {
  /** tap's resource wraps its test. */
  test?: Resource
  fail?(error: Error): void
}

const TAP_HOOK = /@tapjs[\\/](?:before|after)(?:-each)?[\\/]/

/** The async hook runs for every read and timer of a test, which may have replaced this method. */
const { startsWith } = String.prototype

let watching = false

/** `hasStarted` says that the runner may have turned its own hook on already. */
export function watchResources(context: TestContext, hasStarted = false): void {
  if (watching) return
  watching = true
  const { createHook, executionAsyncResource } = builtin<typeof AsyncHooks>('async_hooks')
  const origins = safeWeakMap<Resource>()

  const describe: Describer = stack => {
    const resource = origins.get(executionAsyncResource())
    const test = resource?.test ?? resource
    const kind = test?.constructor.name
    const phase = TAP_HOOK.test(stack) ? 'hook' : undefined
    if (test?.parent && kind === 'Test') return { test: titleOf(test), phase, testId: context.idOf(test) }
    if (kind === 'TestHook' || phase === 'hook') return context.outsideTests('hook')
    // These two kinds represent a whole test file, in the process that only starts the files.
    if (kind === 'FileTest' || kind === 'Spawn') return undefined
    return kind === 'Suite' ? context.outsideTests('import') : whileImporting(context, stack)
  }

  const init = (_id: number, type: string, _trigger: number, resource: object): void => {
    const isTest = type !== 'PROMISE' && (type === 'Test' || apply(startsWith, type, ['tap.']))
    const origin = isTest ? resource : origins.get(executionAsyncResource())
    if (origin) origins.set(resource, origin)
    if (!isTest) return
    context.fallback = describe
    if (type === 'tap.Test') endWithTapTest(Object.getPrototypeOf(resource) as object, context)
    if (type === 'Test' && resource.constructor.name === 'Test') endWithNodeTest(Object.getPrototypeOf(resource) as object, context)
  }
  const hook = unpatched(createHook)({ init })
  const enable = unpatched((hook as { enable: Callable }).enable)
  if (hasStarted) hook.enable()
  // Hooks slow every promise, and loading a test file's ES modules takes hundreds. So ours waits until the runner needs its own.
  else beforeCall(Object.getPrototypeOf(hook) as object, 'enable', () => apply(enable, hook, []))
}

/** In a process that a runner has started for one test file, a module's top level is called by one of Node's loaders. */
export function whileImporting(context: TestContext, stack: string): TestInfo | undefined {
  const isTestFile = realEnv.NODE_TEST_CONTEXT !== undefined || realEnv.TAP_CHILD_ID !== undefined
  return isTestFile && stack.includes('node:internal/modules/') ? context.outsideTests('import') : undefined
}

/** node:test calls `postRun` when a test and its hooks are done, and reports the result after it. */
function endWithNodeTest(prototype: object, context: TestContext): void {
  if (!('postRun' in prototype) && context.failures) stop(unsupported('node:test'))
  beforeCall(prototype, 'postRun', (_, test: Resource) => {
    const error = test.parent && test.constructor.name === 'Test' ? context.endTest(context.idOf(test)) : undefined
    if (error) test.fail?.(error)
  })
}

/** tap calls `emitDestroy` on a test's resource when the test ends. */
function endWithTapTest(prototype: object, context: TestContext): void {
  beforeCall(prototype, 'emitDestroy', (_, { test }: Resource) => test && context.endTest(context.idOf(test)))
}
