// In mocha every test and every hook is a Runnable, whose `run` calls its function.
import { unsupported } from '../../../protocol/fence.js'
import type { TestInfo } from '../../../protocol/spawn-chain.js'
import { apply } from '../../../system/builtins.js'
import { stop } from '../../../system/output.js'
import type { Callable } from '../../../system/patch.js'
import { beforeMethod, onNextSet, titleFrom, type TestContext } from './context.js'

interface Runnable {
  type: string
  fn?: Callable
  originalTitle?: string
  title: string
  ctx?: { currentTest?: Runnable }
  titlePath(): string[]
  retriedTest?(): Runnable | undefined
}

let watching = false

/** mocha is loaded by the time it sets its globals. A `--require` script may run before or after that. */
export function watchMocha(context: TestContext): void {
  const connect = (): void => {
    const loaded = Object.entries(require.cache).find(([file]) => /[\\/]mocha[\\/]lib[\\/]mocha\.c?js$/.test(file))
    const { Runnable } = (loaded?.[1]?.exports ?? {}) as { Runnable?: { prototype: object } }
    if (!Runnable && context.failures) stop(unsupported('mocha'))
    if (!Runnable || watching) return
    watching = true
    context.fallback = () => context.outsideTests('import')
    beforeMethod<Runnable>(Runnable.prototype, 'run', (runnable, run) => prepare(runnable, run, context))
  }
  connect()
  for (const name of watching ? [] : ['it', 'test']) if (!(name in globalThis)) onNextSet(globalThis, name, connect)
}

function prepare(runnable: Runnable, run: Callable, context: TestContext): Callable | undefined {
  const isHook = runnable.type === 'hook'
  const test = !isHook ? runnable : /^"\w+ each"/.test(runnable.originalTitle ?? runnable.title) ? runnable.ctx?.currentTest : undefined
  const testId = test && context.idOf(test.retriedTest?.() ?? test)
  const describe = (): TestInfo =>
    test ? { test: titleFrom(test.titlePath()), phase: isHook ? 'hook' : undefined, testId } : context.outsideTests('hook')
  context.fallback = undefined
  if (typeof runnable.fn === 'function') runnable.fn = context.wrap(runnable.fn, describe)
  // An error from a hook would make mocha skip the innocent tests that follow.
  if (isHook) return undefined
  const end = (error: unknown): unknown => {
    const failure = context.endTest(testId ?? '')
    return error ?? failure ?? error
  }
  return done => apply(run, runnable, [(error: unknown) => (done as Callable)(end(error))])
}
