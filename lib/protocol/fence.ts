// What the hook shares with the entry points and the library, which may come from another installed copy.
import { fs, noPrototype, type Members } from '../system/builtins.js'
import { stop } from '../system/output.js'
import { PROTOCOL_VERSION, VersionMismatch } from './token.js'

/** Fails tests in their runner's own output. Each method gives the error to fail with, if there is one. */
export interface TestFailures {
  afterTest(testId: string): Error | undefined
  /** Every `testId` of the file begins with `fileId`. */
  afterFile(fileId: string): Error | undefined
  /** The runner is about to end this worker, in a way that may run no exit handler. The error is for writes since the last file. */
  beforeWorkerEnds(): Error | undefined
}

export interface Fence {
  version: number
  token: string
  /** This thread began the innermost run. */
  isRoot: boolean
  /** Moves the thread into the runs of a new token, as their root. `onActivity` is called before each spawn and each record. */
  becomeRoot(token: string, onActivity: () => void): void
  /** Looks for a test runner in a context that was set up before the hook. With a `failures`, guilty tests are failed from now on. Returns whether it is jest's or vitest's. */
  watchTests(global: object, failures?: TestFailures): boolean
}

// The fence is kept on the fs module and not on a global, because jest gives each test file its own globals and `process`.
const KEY = Symbol.for('writefence.fence')
const KEY_OF_FIRST_RELEASE = Symbol.for('writefence.fence.v1')

const published = (key: symbol): unknown => (fs as unknown as Members)[key]

/** Whether any version's hook is on in this thread. */
export const hasFence = (): boolean => published(KEY_OF_FIRST_RELEASE) !== undefined

/** Throws if the hook is that of a version which this one can't work with. */
export function installedFence(): Fence | undefined {
  const fence = published(KEY) as Fence | undefined
  if (!hasFence() || fence?.version === PROTOCOL_VERSION) return fence
  throw new VersionMismatch(fence ? `protocol ${fence.version}` : '0.1.0')
}

export function publishFence(fence: Fence): void {
  Object.defineProperty(fs, KEY, noPrototype({ value: fence }))
  // Release 0.1.0 sees that a hook is on, and leaves it alone. To begin a run of its own it reads the token, and is stopped with the reason.
  const refuse = (): never => stop(new VersionMismatch('0.1.0').message)
  const token = new Proxy({}, noPrototype({ get: refuse }))
  Object.defineProperty(fs, KEY_OF_FIRST_RELEASE, noPrototype({ value: { token, isRoot: false, lead: refuse } }))
}

export const unsupported = (runner: string): string =>
  `its adapter can't follow this version or set-up of ${runner}, so a guilty test would pass. See docs/compatibility.md for those that it can, or take the adapter out and use \`writefence run\`.`
