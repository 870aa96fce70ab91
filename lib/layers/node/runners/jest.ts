// jest-circus 30 keeps its event handlers in a list on each test file's global object, where one more can be added.
import type { TestInfo } from '../../../protocol/spawn-chain.js'
import type { Members } from '../../../system/intrinsics.js'
import type { Callable } from '../../../system/patch.js'
import { namesUpFrom, titleFrom, type TestContext } from './context.js'

interface Block {
  name: string
  parent?: Block
}

interface JestTest extends Block {
  fn?: Callable
  errors: unknown[]
}

interface JestEvent {
  name: string
  test?: JestTest
  hook?: { fn: Callable; type: string }
}

const HANDLERS = Symbol.for('EVENT_HANDLERS')
const watched = new WeakSet<object>()

/** Returns whether this is the global object of a jest that can be followed. */
export function watchJest(global: object, context: TestContext): boolean {
  const handlers = (global as Members)[HANDLERS]
  if (!Array.isArray(handlers)) return false
  if (watched.has(handlers)) return true
  watched.add(handlers)
  context.nextFile()
  const { fileId } = context
  const importing = context.outsideTests('import')
  context.otherwise = () => importing

  const infoOf = (test: JestTest, phase?: 'hook'): TestInfo => ({
    test: titleFrom(
      namesUpFrom<Block>(
        test,
        block => block.parent,
        block => block.parent && block.name,
      ),
    ),
    phase,
    testId: context.idOf(test),
  })

  const onEvent = ({ name, test, hook }: JestEvent, state: { unhandledErrors: unknown[] }): void => {
    if (name === 'run_start') context.otherwise = undefined
    if (name === 'test_start' && test) context.idOf(test)
    if (name === 'test_fn_start' && test?.fn) test.fn = context.wrap(test.fn, () => infoOf(test))
    if (name === 'hook_start' && hook) {
      // Concurrent tests share their hooks, so an each-hook names its test only while one test is running.
      const [only] = running.size === 1 && hook.type.endsWith('Each') ? running : []
      hook.fn = context.wrap(hook.fn, () => (only ? infoOf(only, 'hook') : { ...importing, phase: 'hook' }))
    }
    if (name === 'test_started' && test) running.add(test)
    if (name === 'test_done' && test && running.delete(test)) addError(test.errors, context.failures?.afterTest(context.idOf(test)))
    if (name === 'run_finish') addError(state.unhandledErrors, context.failures?.afterFile(fileId))
  }
  const running = new Set<JestTest>()
  // It goes ahead of the handlers that report a test's result.
  handlers.splice(1, 0, onEvent)
  return true
}

function addError(errors: unknown[], error: Error | undefined): void {
  if (error) errors.push(error)
}
