// Before jest 30 no event handler can be added from outside. But jest-circus keeps its state on each test file's global object,
// and the same events can be inferred from how it changes that state.
import type { Members } from '../../../system/builtins.js'
import type { Callable } from '../../../system/patch.js'
import { defineAccessor } from './context.js'

export interface Block {
  name: string
  parent?: Block
  children?: Block[]
  hooks?: Hook[]
}

export interface Hook {
  fn: Callable
  type: string
}

export interface JestTest extends Block {
  fn?: Callable
  errors: unknown[]
}

export interface JestEvent {
  name: string
  test?: JestTest
  hook?: Hook
}

export interface JestState {
  rootDescribeBlock: Block
  unhandledErrors: unknown[]
}

export function stateOn(global: object): JestState | undefined {
  const key = Object.getOwnPropertySymbols(global).find(symbol => symbol.description === 'JEST_STATE_SYMBOL')
  const state = key && ((global as Members)[key] as JestState | undefined)
  return state && 'currentlyRunningTest' in state && 'hasStarted' in state ? state : undefined
}

const withDescendants = (block: Block): Block[] => [block, ...(block.children ?? []).flatMap(withDescendants)]

export function followState(state: JestState, onEvent: (event: JestEvent, state: Pick<JestState, 'unhandledErrors'>) => void): void {
  const { unhandledErrors } = state
  const emit = (event: JestEvent): void => onEvent(event, { unhandledErrors })
  let hasStarted = false
  let current: JestTest | null = null

  const start = (value: boolean): void => {
    hasStarted = value
    emit({ name: 'run_start' })
    // Concurrent tests are called before jest marks any of them as running.
    for (const block of withDescendants(state.rootDescribeBlock)) {
      if ('errors' in block) for (const name of ['test_start', 'test_fn_start']) emit({ name, test: block as JestTest })
      for (const hook of block.hooks ?? []) emit({ name: 'hook_start', hook })
    }
  }
  const setCurrent = (test: JestTest | null): void => {
    if (current) emit({ name: test ? 'test_skip' : 'test_done', test: current })
    current = test
    if (!test) return
    emit({ name: 'test_started', test })
    for (let block = test.parent; block; block = block.parent)
      for (const hook of block.hooks ?? []) if (hook.type.endsWith('Each')) emit({ name: 'hook_start', hook })
  }
  const getErrors = (): unknown[] => {
    // The file's result is made from this list, after its last hook.
    if (hasStarted) emit({ name: 'run_finish' })
    return unhandledErrors
  }
  defineAccessor(state, 'hasStarted', () => hasStarted, start)
  defineAccessor(state, 'currentlyRunningTest', () => current, setCurrent)
  defineAccessor(state, 'unhandledErrors', getErrors, (errors: unknown[]) => unhandledErrors.splice(0, Infinity, ...errors))
}
