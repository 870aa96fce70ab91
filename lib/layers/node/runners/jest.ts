// jest-circus 30 keeps its event handlers in a list on each test file's global object, where one more can be added.
import type { TestInfo } from '../../../protocol/spawn-chain.js'
import { quietly, sendSignal, type Members } from '../../../system/builtins.js'
import { printError } from '../../../system/output.js'
import { titleOf, type TestContext } from './context.js'
import { followState, stateOn, type JestEvent, type JestState, type JestTest } from './jest-state.js'

const HANDLERS = Symbol.for('EVENT_HANDLERS')
const watched = new WeakSet<object>()

/** Returns whether this is the global object of a jest that can be followed. */
export function watchJest(global: object, context: TestContext): boolean {
  const handlers = (global as Members)[HANDLERS]
  const state = Array.isArray(handlers) ? undefined : stateOn(global)
  const stateOrHandlers = Array.isArray(handlers) ? handlers : state
  if (!stateOrHandlers) return false
  if (watched.has(stateOrHandlers)) return true
  watched.add(stateOrHandlers)
  failLateWrites(context)
  context.nextFile()
  const { fileId } = context
  const importing = context.outsideTests('import')
  context.fallback = () => importing

  const infoOf = (test: JestTest, phase?: 'hook'): TestInfo => ({ test: titleOf(test), phase, testId: context.idOf(test) })
  const running = new Set<JestTest>()

  const onEvent = ({ name, test, hook }: JestEvent, { unhandledErrors }: Pick<JestState, 'unhandledErrors'>): void => {
    if (name === 'run_start') context.fallback = undefined
    if (name === 'test_start' && test) context.idOf(test)
    if (name === 'test_fn_start' && test?.fn) test.fn = context.wrap(test.fn, () => infoOf(test))
    if (name === 'hook_start' && hook) {
      // Concurrent tests share their hooks, so an each-hook names its test only while one test is running.
      const [only] = running.size === 1 && hook.type.endsWith('Each') ? running : []
      hook.fn = context.wrap(hook.fn, () => (only ? infoOf(only, 'hook') : { ...importing, phase: 'hook' }))
    }
    if (name === 'test_started' && test) running.add(test)
    if (name === 'test_skip' && test) running.delete(test)
    if (name === 'test_done' && test && running.delete(test)) addError(test.errors, context.endTest(context.idOf(test)))
    if (name === 'run_finish') addError(unhandledErrors, context.failures?.afterFile(fileId))
  }
  // Our handler goes ahead of those that report a test's result.
  if (state) followState(state, onEvent)
  else (handlers as unknown[]).splice(1, 0, onEvent)
  return true
}

let failsLateWrites = false

/** jest never looks at how a worker exits. So after its last file, a worker can fail the run only by ending jest. */
function failLateWrites(context: TestContext): void {
  if (failsLateWrites || !process.send) return
  failsLateWrites = true
  process.on('exit', () => {
    const error = context.failures?.beforeWorkerEnds()
    if (!error || !process.connected) return
    printError(`${error.message}\nNo test is left to fail, so jest is ended.\n`)
    quietly(() => sendSignal(process.ppid, 'SIGTERM'))
  })
}

function addError(errors: unknown[], error: Error | undefined): void {
  if (error) errors.push(error)
}
