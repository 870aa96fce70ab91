// How a process or a thread learns which run it is part of.
import type * as Threads from 'node:worker_threads'
import { CHAIN_VARIABLE, inheritedToken } from '../../protocol/environment.js'
import { PROTOCOL_VERSION } from '../../protocol/token.js'
import { hasNodeInternals, INTERNAL_MODULES } from '../../system/internals/bindings.js'
import { isLoaded } from '../../system/internals/loads.js'
import { builtin, realEnv } from '../../system/builtins.js'

export interface Inheritance {
  token: string
  chain: string | undefined
  /** The script that a Worker was started with. */
  script?: string
  /** A Worker was given variables of its own, to which our flag was added. */
  hasOwnVariables?: boolean
}

export const THREAD_DATA_KEY = `writefence.v${PROTOCOL_VERSION}`

/** The run that this thread is part of, if any. */
export function findInheritance(): Inheritance | undefined {
  // What the starting thread left for this one comes first. Unlike the environment, the program can't empty it.
  const fromThread = isMainThread() ? undefined : builtin<typeof Threads>('worker_threads').getEnvironmentData(THREAD_DATA_KEY)
  if (fromThread) return fromThread as Inheritance
  const token = inheritedToken(realEnv)
  return token === undefined ? undefined : { token, chain: realEnv[CHAIN_VARIABLE] }
}

/** Every Worker has loaded Node's internal worker module. If it is not loaded, we can skip loading `worker_threads` to ask. */
export const isMainThread = (): boolean =>
  (hasNodeInternals && !isLoaded(INTERNAL_MODULES.workers)) || builtin<typeof Threads>('worker_threads').isMainThread
