// Each Worker, and the thread that runs module hooks, has its own fs binding and needs its own hook.
import type * as Channels from 'node:diagnostics_channel'
import type * as Threads from 'node:worker_threads'
import { fenceVariables, type Environment } from '../inherit/environment.js'
import { extendTrail } from '../inherit/trail.js'
import { LEVELS } from '../journal/record.js'
import { apply, builtin, realEnv } from '../system/intrinsics.js'
import { nodeModule, url } from '../system/modules.js'
import { patch, patchClass } from '../system/patch.js'
import { spawnSites } from './callers.js'
import { type Gate } from './gate.js'
import { isLoaded, whenLoaded } from './loads.js'

export interface Inheritance {
  token: string
  trail: string | undefined
}

const DATA_KEY = 'writefence'

/** What the thread that started this one left for it. Unlike the environment, the program can't empty it. */
export function threadInheritance(): Inheritance | undefined {
  if (!isLoaded('internal/worker')) return undefined
  const { isMainThread, getEnvironmentData } = builtin<typeof Threads>('worker_threads')
  return isMainThread ? undefined : (getEnvironmentData(DATA_KEY) as Inheritance | undefined)
}

export const isMainThread = (): boolean => !isLoaded('internal/worker') || builtin<typeof Threads>('worker_threads').isMainThread

/** `preloaded` says that the hook came by `--require`, which new threads inherit unless they are given options of their own. */
export function guardThreads(gate: Gate, preloaded: boolean): void {
  const bequeath = (sites: string[]): void => {
    const inheritance: Inheritance = { token: gate.runs.token, trail: extendTrail(gate.trail, undefined, sites) }
    builtin<typeof Threads>('worker_threads').setEnvironmentData(DATA_KEY, inheritance)
  }
  const mayBeCaptured = isLoaded('worker_threads') && !preloaded
  whenLoaded('worker_threads', () => guardWorkers(gate, preloaded, bequeath, mayBeCaptured))
  guardLoaderThread(preloaded, bequeath)
}

function guardWorkers(gate: Gate, preloaded: boolean, bequeath: (sites: string[]) => void, mayBeCaptured: boolean): void {
  let building = false
  patchClass(builtin('worker_threads'), 'Worker', ([filename, given = {}, ...rest], build) => {
    if (typeof given !== 'object' || given === null) return build([filename, given, ...rest])
    const options = given as Threads.WorkerOptions
    const start = (changes: Threads.WorkerOptions): object => build([filename, Object.create(options, writable(changes)), ...rest])
    bequeath(spawnSites())
    building = true
    try {
      const { env, execArgv } = options
      if (typeof env === 'object' && env !== null)
        return start({ env: { ...env, NODE_OPTIONS: fenceVariables(env, gate.runs.token).NODE_OPTIONS } })
      if (!execArgv && preloaded) return start({})
      // Given an `execArgv`, Node reads NODE_OPTIONS anew.
      return withNodeOptions(fenceVariables(realEnv, gate.runs.token), () => (execArgv ? start({}) : withOwnArguments(start)))
    } finally {
      building = false
    }
  })
  if (!mayBeCaptured) return
  bequeath([])
  builtin<typeof Channels>('diagnostics_channel').subscribe('worker_threads', () => {
    const spawnedAt = building ? [] : spawnSites()
    if (spawnedAt.length === 0 || /module\.register|node:internal\/modules\/esm\/hooks/.test(new Error().stack ?? '')) return
    const msg =
      'this Worker was started through a reference taken before the hook loaded, so it may run without it; use --require or `writefence run`'
    gate.runs.note({ level: LEVELS.warn, event: 'spawn', layer: 'hook', op: 'worker', spawnedAt, msg }, run => !run.kernel)
  })
}

/** Descriptors, since the caller's options may be frozen, and assigning over a frozen prototype fails. */
const writable = (changes: object): PropertyDescriptorMap => Object.getOwnPropertyDescriptors(changes)

function withNodeOptions(fenced: Environment, start: () => object): object {
  const before = realEnv.NODE_OPTIONS
  realEnv.NODE_OPTIONS = fenced.NODE_OPTIONS
  try {
    return start()
  } finally {
    if (before === undefined) delete realEnv.NODE_OPTIONS
    else realEnv.NODE_OPTIONS = before
  }
}

/** Passes on the process's own arguments, less those that hold for the whole process, which Node refuses by name. */
function withOwnArguments(start: (changes: Threads.WorkerOptions) => object): object {
  for (let execArgv = process.execArgv; ;) {
    try {
      return start({ execArgv })
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException
      const refused = code === 'ERR_WORKER_INVALID_EXEC_ARGV' ? `${message.slice(message.indexOf(':'))},` : ''
      const isRefused = (arg = ''): boolean => arg.startsWith('-') && refused.includes(` ${arg},`)
      const kept = execArgv.filter((arg, index, all) => !isRefused(arg) && (arg.startsWith('-') || !isRefused(all[index - 1])))
      if (kept.length === execArgv.length) throw error
      execArgv = kept
    }
  }
}

/** That thread inherits `--require` but not `--import`. There, the hook is registered ahead of the first module hooks. */
function guardLoaderThread(preloaded: boolean, bequeath: (sites: string[]) => void): void {
  let done = false
  const fenceThread = (): void => {
    if (done) return
    done = true
    bequeath([])
    if (!preloaded) registerQuietly(url().pathToFileURL(`${__dirname}/loader.mjs`).href)
  }
  whenLoaded('module', () =>
    patch(nodeModule(), 'register', original => {
      return function (...args) {
        // In the loader thread itself there is nothing left to do.
        if (isLoaded('internal/modules/esm/worker')) done = true
        fenceThread()
        return apply(original, this, args)
      }
    }),
  )
  const running = isLoaded('internal/modules/esm/hooks') && isLoaded('internal/worker') && !isLoaded('internal/modules/esm/worker')
  if (running && !preloaded) fenceThread()
}

/** Node 26 warns of `register`, and the program may never have called it. */
function registerQuietly(hooks: string): void {
  const wasQuiet = Boolean(Reflect.get(process, 'noDeprecation'))
  Reflect.set(process, 'noDeprecation', true)
  try {
    nodeModule().register(hooks)
  } finally {
    if (!wasQuiet) Reflect.deleteProperty(process, 'noDeprecation')
  }
}
