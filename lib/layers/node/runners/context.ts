// Tracks which test the current code belongs to. Each other file in this folder connects one test runner to it.
// The answer follows the async context, so a timer belongs to the test that started it, whenever it fires.
import type * as AsyncHooks from 'node:async_hooks'
import type { TestFailures } from '../../../protocol/fence.js'
import type { TestInfo } from '../../../protocol/spawn-chain.js'
import { apply, builtin, hrtime, noPrototype, pid, quietly } from '../../../system/builtins.js'
import { getOrAdd } from '../../../system/maps.js'
import type { Callable } from '../../../system/patch.js'

/** A function that says which test is running. It is called only when there is something to record or to spawn. */
export type Describer = (stack: string) => TestInfo | undefined

export interface Named {
  name?: string
  parent?: Named | null
}

const LONGEST_TITLE = 1000

export const titleFrom = (names: unknown[]): string =>
  names
    .filter(name => typeof name === 'string' && name !== '')
    .join(' › ')
    .slice(0, LONGEST_TITLE)

/** The title of a test whose suites are linked by `parent`. The outermost suite stands for the file, and is left out. */
export const titleOf = (test: Named): string => titleFrom(namesOf(test))

const namesOf = ({ name, parent }: Named): unknown[] => (parent ? [...namesOf(parent), name] : [])

export class TestContext {
  failures: TestFailures | undefined
  /** Describes code that runs outside any test that `wrap` or `enter` knows of. */
  fallback: Describer | undefined
  private storage: AsyncHooks.AsyncLocalStorage<Describer> | undefined
  private readonly ids = new WeakMap<object, string>()
  private readonly originals = new WeakMap<object, Callable>()
  /** The actions to run when a test ends, by the test's id and then by their key. */
  private readonly endActions = new Map<string, Map<string, (testId: string) => void>>()
  private count = 0
  private file: string | undefined

  /** The id of the current test file. It includes the time, because threads share a pid. */
  get fileId(): string {
    return (this.file ??= `${pid}-${hrtime().join('')}.`)
  }

  nextFile(): void {
    this.file = undefined
  }

  idOf(test: object): string {
    if (!this.ids.has(test)) this.ids.set(test, this.fileId + ++this.count)
    return this.ids.get(test) ?? ''
  }

  /** Runs `action` when the test ends. It replaces an earlier action with the same `key`. */
  whenEnded(testId: string | undefined, action: (testId: string) => void, key = ''): void {
    if (testId !== undefined) getOrAdd(this.endActions, testId, () => new Map()).set(key, action)
  }

  /** Each runner calls this when a test and its hooks are done. It gives the error to fail the test with, if an adapter is on. */
  endTest(testId: string): Error | undefined {
    for (const action of this.endActions.get(testId)?.values() ?? []) action(testId)
    this.endActions.delete(testId)
    return this.failures?.afterTest(testId)
  }

  /**
   * A server's connections inherit the async context of the test that made it listen, though later tests may share the server.
   * This wraps the server's `accept` function, so that records name that test only until it ends.
   */
  whileTestRuns(accept: Callable): Callable {
    const info = this.current('')
    if (info?.test === undefined) return accept
    let known = info
    const afterwards = this.outsideTests(undefined)
    this.whenEnded(info.testId, () => (known = afterwards), `server ${++this.count}`)
    return this.wrap(accept, () => known)
  }

  /** Describes a hook or an import that belongs to no single test. */
  outsideTests(phase: TestInfo['phase']): TestInfo {
    return { phase, testId: `${this.fileId}0` }
  }

  current(stack: string): TestInfo | undefined {
    // This throws in a version of the runner that is laid out differently. The record then still has the file and the line.
    return quietly(() => (this.storage?.getStore() ?? this.fallback)?.(stack))
  }

  /** Wraps a test's function to run in its context. The wrapper keeps the function's length and kind, and adds no stack frame of ours. */
  wrap(given: Callable, describe: Describer): Callable {
    const original = this.originals.get(given) ?? given
    const storage = this.getStorage()
    const wrapper = new Proxy<Callable>(original, noPrototype({ apply: (storage.run as Callable).bind(storage, describe, apply) }))
    this.originals.set(wrapper, original)
    return wrapper
  }

  /** Puts the rest of the current async function into a context. */
  enter(describe: Describer): void {
    this.getStorage().enterWith(describe)
  }

  private getStorage(): AsyncHooks.AsyncLocalStorage<Describer> {
    return (this.storage ??= new (builtin<typeof AsyncHooks>('async_hooks').AsyncLocalStorage)())
  }
}

/** Calls `before` each time a method is looked up on an instance, which is just before it runs. It may return a replacement. */
export function beforeMethod<Instance>(
  prototype: object,
  name: string,
  before: (instance: Instance, original: Callable) => Callable | undefined,
): void {
  const descriptor = Object.getOwnPropertyDescriptor(prototype, name)
  let method = descriptor?.value as Callable | undefined
  if (typeof method !== 'function') return
  function get(this: Instance): unknown {
    return (this !== prototype && method ? before(this, method) : undefined) ?? method
  }
  function set(this: object, value: Callable): void {
    if (this === prototype) method = value
    else defineValue(this, name, value)
  }
  defineAccessor(prototype, name, get, set, descriptor?.enumerable)
}

/** Calls `action` when the property is next set, and leaves an ordinary property behind. */
export function onNextSet(owner: object, name: string, action: () => void): void {
  const before = Object.getOwnPropertyDescriptor(owner, name)
  const set = (value: unknown): void => {
    defineValue(owner, name, value)
    action()
  }
  defineAccessor(owner, name, () => before?.value, set, before !== undefined)
}

function defineValue(owner: object, name: string, value: unknown): void {
  Object.defineProperty(owner, name, noPrototype({ value, writable: true, configurable: true, enumerable: true }))
}

export function defineAccessor(owner: object, name: string, get: () => unknown, set: (value: never) => void, enumerable = true): void {
  Object.defineProperty(owner, name, noPrototype({ configurable: true, enumerable, get, set }))
}
