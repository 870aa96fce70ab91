import { captureStackTrace, noPrototype, quietly } from '../../system/builtins.js'
import { lstat } from '../../system/disk.js'
import { dirname, join } from '../../system/paths.js'
import { fileOf, isDependency, sitesIn, spawnSitesIn } from '../../system/sites.js'

const MAX_FRAMES = 60
/** Our own frames, as they are shown in the bundles or through their source maps. This only tidies a record, and decides nothing. */
const isOwnFrame = (line: string): boolean => line.includes(join(__dirname, '')) || line.includes(join(join(dirname(__dirname), 'lib'), ''))

/** A stack that is not yet text. Taking it is cheap; reading it may load source maps. */
export interface CallStack {
  stack?: unknown
  /** A second one from the same moment, which is read without source maps. */
  unmapped?: CallStack | undefined
}

/** From Node 22 on there is always a `prepareStackTrace`, which has this name. */
function mayBeMapped(): boolean {
  const prepare = Reflect.get(Error, 'prepareStackTrace') as { name?: string } | undefined
  return process.sourceMapsEnabled || (prepare !== undefined && prepare?.name !== 'ErrorPrepareStackTrace')
}

export function captureStack(): CallStack {
  const unmapped: CallStack | undefined = mayBeMapped() ? noPrototype({}) : undefined
  const callStack: CallStack = noPrototype({ unmapped })
  const limit = Error.stackTraceLimit
  Reflect.set(Error, 'stackTraceLimit', MAX_FRAMES)
  captureStackTrace(callStack, captureStack)
  if (unmapped) captureStackTrace(unmapped, captureStack)
  Reflect.set(Error, 'stackTraceLimit', limit)
  return callStack
}

/** The given stack if it has a line of the user's, and otherwise the one of the moment when it is read. */
export function orCurrent(callStack: CallStack): CallStack {
  return {
    get stack() {
      const given = stackOf(callStack)
      return spawnSitesIn(given).length > 0 ? given : stackOf(captureStack())
    },
  }
}

/** The stack as text, with one frame on each line and without our own. A runner's own `prepareStackTrace` may map them to the sources. */
export function stackOf(callStack: CallStack): string {
  const [mapped, unmapped] = [framesOf(callStack), unmappedFrames(callStack)]
  const frames = mapped.length === unmapped.length ? mapped.map((frame, at) => trueFrame(frame, unmapped[at] ?? frame)) : mapped
  return (frames.length > 0 ? frames : unmapped).filter(frame => !isOwnFrame(frame)).join('\n')
}

/** A dependency's source map can put its lines anywhere, even in the project. And any map may name a file that is not there. */
function trueFrame(mapped: string, unmapped: string): string {
  if (mapped === unmapped) return mapped
  const [site] = sitesIn(mapped)
  return isDependency(unmapped) || (site !== undefined && !lstat(fileOf(site))) ? unmapped : mapped
}

/** Where in the user's code the current call comes from, or failing that the script that is running. */
export function spawnSites(stack = stackOf(captureStack())): string[] {
  const sites = spawnSitesIn(stack)
  // `node --test` has no script of its own. Its first argument is only the first of the test files.
  const script = process.execArgv.includes('--test') ? undefined : process.argv[1]
  return sites.length > 0 || script === undefined || isDependency(script) || !/\.[cm]?[jt]sx?$/.test(script) ? sites : [script]
}

function framesOf(callStack: CallStack): string[] {
  const stack = quietly(() => callStack.stack)
  return typeof stack === 'string' ? (stack.match(/(?<=^[ \t]*)at .*/gm) ?? []) : []
}

function unmappedFrames({ unmapped }: CallStack): string[] {
  if (!unmapped) return []
  const prepare: unknown = Reflect.get(Error, 'prepareStackTrace')
  Reflect.set(Error, 'prepareStackTrace', (_: unknown, sites: Array<{ toString(): string }>) =>
    sites.map(site => `at ${site.toString()}`).join('\n'),
  )
  const frames = framesOf(unmapped)
  Reflect.set(Error, 'prepareStackTrace', prepare)
  return frames
}
