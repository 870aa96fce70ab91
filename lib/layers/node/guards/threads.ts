// Each Worker, and the thread that runs module hooks, has its own fs binding and needs its own hook.
import type * as Channels from 'node:diagnostics_channel'
import type * as Threads from 'node:worker_threads'
import type { Environment } from '../../../protocol/environment.js'
import { LEVELS } from '../../../protocol/record.js'
import { apply, builtin, nodeModule, realEnv, url } from '../../../system/builtins.js'
import { toPath } from '../../../system/bytes.js'
import { INTERNAL_MODULES } from '../../../system/internals/bindings.js'
import { isLoaded, whenLoaded } from '../../../system/internals/loads.js'
import { patch, patchClass } from '../../../system/patch.js'
import { fenceVariables } from '../../hooks.js'
import { spawnSites } from '../callers.js'
import type { Guard, Host } from '../host.js'
import { THREAD_DATA_KEY, type Inheritance } from '../inheritance.js'

export const threadGuard: Guard = {
  install(host) {
    const mayBeCaptured = isLoaded('worker_threads') && !host.isPreloaded
    whenLoaded('worker_threads', () => guardWorkers(host, mayBeCaptured))
    guardLoaderThread(host)
  },
}

/** A new thread inherits our `--require`, unless it is given options of its own. */
function guardWorkers(host: Host, mayBeCaptured: boolean): void {
  const { enforcer } = host
  let isConstructing = false
  patchClass(builtin('worker_threads'), 'Worker', ([filename, given = {}, ...rest], build) => {
    if (typeof given !== 'object' || given === null) return build([filename, given, ...rest])
    const options = given as Threads.WorkerOptions
    // The changes are defined, not assigned, since the caller's options may be frozen and assigning over a frozen prototype fails.
    const start = (changes: Threads.WorkerOptions): object =>
      build([filename, Object.create(options, Object.getOwnPropertyDescriptors(changes)), ...rest])
    const { env, execArgv } = options
    const hasOwnVariables = typeof env === 'object' && env !== null
    host.passToThread(options.eval ? '' : (toPath(filename) ?? ''), hasOwnVariables)
    isConstructing = true
    try {
      if (hasOwnVariables) return start({ env: { ...env, NODE_OPTIONS: fenceVariables(env, enforcer.token).NODE_OPTIONS } })
      if (!execArgv && host.isPreloaded) return start({})
      // Given an `execArgv`, Node reads NODE_OPTIONS anew.
      return withNodeOptions(fenceVariables(realEnv, enforcer.token), () => (execArgv ? start({}) : withOwnArguments(start)))
    } finally {
      isConstructing = false
    }
  })
  if (!mayBeCaptured) return
  host.passToThread()
  builtin<typeof Channels>('diagnostics_channel').subscribe('worker_threads', () => {
    const spawnedAt = isConstructing ? [] : spawnSites()
    if (spawnedAt.length === 0 || isRegistering) return
    const msg =
      'this Worker was started through a reference taken before the hook loaded, so it may run without it; use --require or `writefence run`'
    enforcer.expectNativeCode()
    enforcer.recorder.notice(enforcer.runsWithoutKernelLayer, { level: LEVELS.warn, event: 'spawn', op: 'worker', spawnedAt, msg })
  })
}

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

/** Starts a Worker with the process's `execArgv`. Node's error names any that a Worker can't take, and they are dropped for a retry. */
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
let isRegistering = false

/** The module hooks' thread inherits `--require` but not `--import`. So our hook is registered there ahead of the first module hooks. */
function guardLoaderThread(host: Host): void {
  let isFenced = false
  const fenceThread = (): void => {
    if (isFenced) return
    isFenced = true
    const inheritance = host.passToThread()
    if (!host.isPreloaded) registerQuietly(url().pathToFileURL(`${__dirname}/loader.mjs`).href, inheritance)
  }
  whenLoaded('module', () =>
    patch(nodeModule(), 'register', original => {
      return function (...args) {
        // In the loader thread itself there is nothing left to do.
        if (isLoaded(INTERNAL_MODULES.moduleHooksThread)) isFenced = true
        const wasRegistering = isRegistering
        isRegistering = true
        try {
          fenceThread()
          return apply(original, this, args)
        } finally {
          isRegistering = wasRegistering
        }
      }
    }),
  )
  const isThreadRunning =
    isLoaded(INTERNAL_MODULES.moduleHooks) && isLoaded(INTERNAL_MODULES.workers) && !isLoaded(INTERNAL_MODULES.moduleHooksThread)
  if (isThreadRunning && !host.isPreloaded) fenceThread()
}

/** Node 26 warns that `register` is deprecated. The warning is hidden, since the program itself may never have called it. */
function registerQuietly(hooks: string, inheritance: Inheritance): void {
  const wasQuiet = Boolean(Reflect.get(process, 'noDeprecation'))
  Reflect.set(process, 'noDeprecation', true)
  try {
    nodeModule().register(hooks, { data: { key: THREAD_DATA_KEY, inheritance } })
  } finally {
    if (!wasQuiet) Reflect.deleteProperty(process, 'noDeprecation')
  }
}
