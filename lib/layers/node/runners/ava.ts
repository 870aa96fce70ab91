// ava runs each file in a worker that starts from lib/worker/base.js. There, tests and hooks alike are instances of lib/test.js.
import { apply, url } from '../../../system/builtins.js'
import type { Callable } from '../../../system/patch.js'
import { dirname, join } from '../../../system/paths.js'
import { whenSettled } from '../results.js'
import { beforeMethod, titleFrom, type TestContext } from './context.js'

interface AvaTest {
  title: string
  metadata: { type: string }
  fn: Callable
}

export function watchAva(script: string, context: TestContext): void {
  const prepare = (test: AvaTest, run: Callable): Callable => {
    const testId = context.idOf(test)
    context.fallback = undefined
    test.fn = context.wrap(test.fn, () =>
      test.metadata.type === 'test' ? { test: titleFrom([test.title]), testId } : context.outsideTests('hook'),
    )
    return (...args) => {
      const result = apply(run, test, args)
      void whenSettled(result, () => context.endTest(testId))
      return result
    }
  }
  context.fallback = () => context.outsideTests('import')
  // The worker imports this module itself, so it is ready before any test file is.
  const { importModule } = require('./import.cjs') as { importModule: (url: string) => Promise<{ default: { prototype: object } }> }
  importModule(url().pathToFileURL(join(dirname(dirname(script)), 'test.js')).href)
    .then(module => beforeMethod(module.default.prototype, 'run', prepare))
    // In a version that is laid out differently, records name only the file and the line.
    .catch(() => (context.fallback = undefined))
}
