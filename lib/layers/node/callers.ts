import { captureStackTrace, noPrototype, quietly } from '../../system/builtins.js'
import { dirname, join } from '../../system/paths.js'
import { isDependency, spawnSitesIn } from '../../system/sites.js'

const MAX_FRAMES = 60
/** Our own frames, as they are shown in the bundles or through their source maps. This only tidies a record, and decides nothing. */
const isOwnFrame = (line: string): boolean => line.includes(join(__dirname, '')) || line.includes(join(join(dirname(__dirname), 'lib'), ''))

/** A stack that is not yet text. Taking it is cheap; reading it may load source maps. */
export interface CallStack {
  stack?: unknown
}

export function captureStack(): CallStack {
  const callStack: CallStack = noPrototype({})
  const limit = Error.stackTraceLimit
  Reflect.set(Error, 'stackTraceLimit', MAX_FRAMES)
  captureStackTrace(callStack, captureStack)
  Reflect.set(Error, 'stackTraceLimit', limit)
  return callStack
}

/** The given stack if it has a line of the user's, and otherwise the one of the moment when it is read. */
export function orCurrent(callStack: CallStack): CallStack {
  return {
    get stack() {
      return (spawnSitesIn(stackOf(callStack)).length > 0 ? callStack : captureStack()).stack
    },
  }
}

/** The stack as text, with one frame on each line and without our own. A runner's own `prepareStackTrace` may map them to the sources. */
export function stackOf(callStack: CallStack): string {
  const stack = readStack(callStack) ?? plainStack()
  return stack
    .split('\n')
    .filter(line => /^\s+at /.test(line) && !isOwnFrame(line))
    .map(line => line.trim())
    .join('\n')
}

/** Where in the user's code the current call comes from, or failing that the script that is running. */
export function spawnSites(stack = stackOf(captureStack())): string[] {
  const sites = spawnSitesIn(stack)
  // `node --test` has no script of its own. Its first argument is only the first of the test files.
  const script = process.execArgv.includes('--test') ? undefined : process.argv[1]
  return sites.length > 0 || script === undefined || isDependency(script) || !/\.[cm]?[jt]sx?$/.test(script) ? sites : [script]
}

function readStack(callStack: CallStack): string | undefined {
  const stack = quietly(() => callStack.stack)
  return typeof stack === 'string' && /^\s+at /m.test(stack) ? stack : undefined
}

function plainStack(): string {
  const prepare: unknown = Reflect.get(Error, 'prepareStackTrace')
  Reflect.set(Error, 'prepareStackTrace', undefined)
  const stack = readStack(captureStack())
  Reflect.set(Error, 'prepareStackTrace', prepare)
  return stack ?? ''
}
