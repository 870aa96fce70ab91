// Each Worker, and the thread that runs module hooks, has its own fs binding and needs its own hook.
import type * as Channels from 'node:diagnostics_channel'
import type * as Threads from 'node:worker_threads'
import { CHAIN_VARIABLE, inheritedToken, type Environment } from '../../protocol/environment.js'
import { LEVELS } from '../../protocol/record.js'
import { encodeChain } from '../../protocol/spawn-chain.js'
import { toPath } from '../../system/bytes.js'
import { INTERNAL_MODULES } from '../../system/internals/bindings.js'
import { isLoaded, whenLoaded } from '../../system/internals/loads.js'
import { apply, builtin, isBun, realEnv } from '../../system/intrinsics.js'
import { nodeModule, url } from '../../system/modules.js'
import { patch, patchClass } from '../../system/patch.js'
import { fenceVariables } from '../hooks.js'
import { spawnSites } from './callers.js'
import type { Interceptor } from './interceptor.js'

export interface Inheritance {
  token: string
  chain: string | undefined
  /** The script that a Worker was started with. */
  script?: string
  /** A Worker was given variables of its own, to which our flag was added. */
  hasOwnVariables?: boolean
}

type PassOn = (script?: string, hasOwnVariables?: boolean) => void

const DATA_KEY = 'writefence.v3'

/** The run that this thread is part of, if any. */
export function findInheritance(): Inheritance | undefined {
  const fromThread = threadInheritance()
  const token = fromThread ? undefined : inheritedToken(realEnv)
  return token === undefined ? fromThread : { token, chain: realEnv[CHAIN_VARIABLE] }
}

/** What the thread that started this one left for it. Unlike the environment, the program can't empty it. */
function threadInheritance(): Inheritance | undefined {
  return isMainThread() ? undefined : (builtin<typeof Threads>('worker_threads').getEnvironmentData(DATA_KEY) as Inheritance | undefined)
}

/** In Node, every Worker has loaded the module that this would otherwise have to load. */
export const isMainThread = (): boolean =>
  !(isBun || isLoaded(INTERNAL_MODULES.workers)) || builtin<typeof Threads>('worker_threads').isMainThread

/** Leaves the run for the next thread. A Worker has a `script`, and Node's own threads have none. */
export function passToThread(interceptor: Interceptor, script?: string, hasOwnVariables?: boolean): void {
  const chain = encodeChain(script === undefined ? interceptor.admission.chain : interceptor.admission.childChain(undefined))
  const inheritance: Inheritance = { token: interceptor.enforcer.token, chain, script, hasOwnVariables }
  builtin<typeof Threads>('worker_threads').setEnvironmentData(DATA_KEY, inheritance)
}

/** `preloaded` says that the hook came by `--require`, which new threads inherit unless they are given options of their own. */
export function guardThreads(interceptor: Interceptor, preloaded: boolean): void {
  const passOn: PassOn = (script, hasOwnVariables) => passToThread(interceptor, script, hasOwnVariables)
  const mayBeCaptured = isLoaded('worker_threads') && !preloaded
  whenLoaded('worker_threads', () => guardWorkers(interceptor, preloaded, passOn, mayBeCaptured))
  guardLoaderThread(preloaded, passOn)
}

function guardWorkers(interceptor: Interceptor, preloaded: boolean, passOn: PassOn, mayBeCaptured: boolean): void {
  let building = false
  patchClass(builtin('worker_threads'), 'Worker', ([filename, given = {}, ...rest], build) => {
    if (typeof given !== 'object' || given === null) return build([filename, given, ...rest])
    const options = given as Threads.WorkerOptions
    const start = (changes: Threads.WorkerOptions): object => build([filename, Object.create(options, writable(changes)), ...rest])
    passOn(options.eval ? '' : (toPath(filename) ?? ''), typeof options.env === 'object' && options.env !== null)
    building = true
    try {
      const { env, execArgv } = options
      if (typeof env === 'object' && env !== null)
        return start({ env: { ...env, NODE_OPTIONS: fenceVariables(env, interceptor.enforcer.token).NODE_OPTIONS } })
      if (!execArgv && preloaded) return start({})
      // Given an `execArgv`, Node reads NODE_OPTIONS anew.
      return withNodeOptions(fenceVariables(realEnv, interceptor.enforcer.token), () => (execArgv ? start({}) : withOwnArguments(start)))
    } finally {
      building = false
    }
  })
  if (!mayBeCaptured) return
  passOn()
  builtin<typeof Channels>('diagnostics_channel').subscribe('worker_threads', () => {
    const spawnedAt = building ? [] : spawnSites()
    if (spawnedAt.length === 0 || registering) return
    const msg =
      'this Worker was started through a reference taken before the hook loaded, so it may run without it; use --require or `writefence run`'
    interceptor.enforcer.expectUnseen()
    interceptor.enforcer.recorder.notice(interceptor.enforcer.runsWithoutKernelLayer, {
      level: LEVELS.warn,
      event: 'spawn',
      op: 'worker',
      spawnedAt,
      msg,
    })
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

/** Set while `module.register` runs, which starts a thread of Node's own. */
let registering = false

/** That thread inherits `--require` but not `--import`. There, the hook is registered ahead of the first module hooks. */
function guardLoaderThread(preloaded: boolean, passOn: PassOn): void {
  let done = false
  const fenceThread = (): void => {
    if (done) return
    done = true
    passOn()
    if (!preloaded) registerQuietly(url().pathToFileURL(`${__dirname}/loader.mjs`).href)
  }
  whenLoaded('module', () =>
    patch(nodeModule(), 'register', original => {
      return function (...args) {
        // In the loader thread itself there is nothing left to do.
        if (isLoaded(INTERNAL_MODULES.moduleHooksThread)) done = true
        const was = registering
        registering = true
        try {
          fenceThread()
          return apply(original, this, args)
        } finally {
          registering = was
        }
      }
    }),
  )
  const running =
    isLoaded(INTERNAL_MODULES.moduleHooks) && isLoaded(INTERNAL_MODULES.workers) && !isLoaded(INTERNAL_MODULES.moduleHooksThread)
  if (running && !preloaded) fenceThread()
}

/** Node 26 warns of `register`, and the program may never have called it. */
function registerQuietly(hooks: string): void {
  const wasQuiet = Boolean(Reflect.get(process, 'noDeprecation'))
  Reflect.set(process, 'noDeprecation', true)
  try {
    const inheritance: unknown = builtin<typeof Threads>('worker_threads').getEnvironmentData(DATA_KEY)
    nodeModule().register(hooks, { data: { key: DATA_KEY, inheritance } })
  } finally {
    if (!wasQuiet) Reflect.deleteProperty(process, 'noDeprecation')
  }
}
