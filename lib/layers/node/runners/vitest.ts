// vitest keeps its worker's state on the global object, and sets `current` there as each file, suite and test begins and ends.
import { defineAccessor, onNextSet, titleFrom, type TestContext } from './context.js'

interface TaskResult {
  state: string
  errors?: unknown[]
}

interface Task {
  type: string
  name: string
  suite?: Task
  filepath?: string
  result?: TaskResult & { hooks?: Record<string, string>; attempts?: TaskResult[] }
}

interface WorkerState {
  current?: Task
  rpc: { onUnhandledError(error: unknown, type: string): unknown }
  onCleanup?(listener: () => unknown): void
}

const watched = new WeakSet<object>()

const isInHook = (task: Task | undefined): boolean => Object.values(task?.result?.hooks ?? {}).includes('run')
/** A task with a `filepath` is the file, which is no part of a title. */
const namesOf = (task?: Task): unknown[] => (task ? [...namesOf(task.suite), task.filepath === undefined && task.name] : [])
const asData = ({ name, message, stack }: Error): object => ({ name, message, stack })

/** Returns whether this is the global object of a vitest worker. */
export function watchVitest(global: object, context: TestContext): boolean {
  const state = (global as { __vitest_worker__?: WorkerState }).__vitest_worker__
  if (!state || watched.has(state)) return state !== undefined
  watched.add(state)
  const failFile = (error: Error | undefined): unknown => error && state.rpc.onUnhandledError(asData(error), 'writefence')
  state.onCleanup?.(() => failFile(context.failures?.beforeWorkerEnds()))
  const running = new Map<string | undefined, Task>()
  let { current } = state
  context.fallback = () => {
    if (isInHook(current)) return context.outsideTests('hook')
    return current?.filepath !== undefined && !current.result ? context.outsideTests('import') : undefined
  }

  const begin = (test: Task): void => {
    const testId = context.idOf(test)
    running.set(testId, test)
    context.enter(() => ({ test: titleFrom(namesOf(test)), phase: isInHook(test) ? 'hook' : undefined, testId }))
  }

  const end = (testId: string | undefined): void => {
    const { result } = running.get(testId) ?? {}
    const error = running.delete(testId) ? context.endTest(testId ?? '') : undefined
    // vitest 5 prints the errors of each attempt, and earlier versions those of the result.
    for (const outcome of [result, result?.attempts?.at(-1)])
      if (outcome && error) Object.assign(outcome, { state: 'fail', errors: [...(outcome.errors ?? []), asData(error)] })
  }

  const set = (task: Task | undefined): void => {
    current = task
    // The test's result is first set inside its own async function, so a context entered there reaches no other test.
    if (task?.type === 'test') return onNextSet(task, 'result', () => begin(task))
    if (task) return end(context.current('')?.testId)
    failFile(context.failures?.afterFile(context.fileId))
    context.nextFile()
  }
  defineAccessor(state, 'current', () => current, set)
  return true
}
