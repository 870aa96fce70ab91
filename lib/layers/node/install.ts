import { isEnvFileOption } from '../../launch/env-file.js'
import { CHAIN_VARIABLE, redirectVariables, RUN_VARIABLE } from '../../protocol/environment.js'
import { publishFence, type Fence } from '../../protocol/fence.js'
import { isHook, optionsWithout } from '../../protocol/node-options.js'
import { innermostRun, PROTOCOL_VERSION } from '../../protocol/token.js'
import { fsBinding } from '../../system/internals/bindings.js'
import { realEnv } from '../../system/intrinsics.js'
import { setOrDelete } from '../layer.js'
import { LOADING_LAYERS } from '../loading.js'
import { restoreEnvFiles } from './env-files.js'
import { guardBinding } from './fs-binding.js'
import { guardPublic } from './fs-public.js'
import { unclassified } from './fs-table.js'
import { Interceptor } from './interceptor.js'
import { guardProcesses } from './processes.js'
import { detectRunners, watchGlobal } from './runners/detect.js'
import { guardSpawns } from './spawns.js'
import { guardThreads, isMainThread, type Inheritance } from './threads.js'
import { guardTurborepoTask } from './turborepo.js'
import { guardOtherWriters } from './writers.js'

/** Fences this thread. `preloaded` says that the hook came by our own `--require`. */
export function installHook(inheritance: Inheritance, preloaded: boolean): Fence {
  const interceptor = new Interceptor(inheritance, preloaded)
  if (fsBinding) guardBinding(fsBinding, interceptor)
  const fallback = !fsBinding || unclassified(fsBinding).length > 0
  guardPublic(interceptor, fallback)
  guardOtherWriters(interceptor)
  guardProcesses(interceptor)
  guardSpawns(interceptor)
  guardThreads(interceptor, preloaded)
  detectRunners(inheritance.script ?? process.argv[1] ?? '', interceptor.tests)
  restoreEnvironment(interceptor)
  // A Worker's variables are a copy, and the threads that it starts inherit its options without them.
  if (inheritance.hasOwnVariables) setOrDelete(realEnv, 'NODE_OPTIONS', optionsWithout(realEnv.NODE_OPTIONS, isHook))
  return takeEffect(interceptor, () => guardPublic(interceptor, fallback))
}

/** The last step in any JavaScript runtime. `guardReads` is called if a nested run begins here, since that one may watch reads. */
export function takeEffect(interceptor: Interceptor, guardReads: () => void): Fence {
  if (realEnv.TURBO_HASH && isMainThread()) guardTurborepoTask(interceptor, realEnv.TURBO_HASH)

  const fence: Fence = {
    version: PROTOCOL_VERSION,
    token: interceptor.enforcer.token,
    isRoot: false,
    becomeRoot(next, onActivity) {
      fence.isRoot = true
      interceptor.onActivity = onActivity
      interceptor.unlistedRun = innermostRun(next).header
      if (next === fence.token) return
      fence.token = next
      interceptor.enforcer.join(next)
      guardReads()
    },
    watchTests(global, failures) {
      const { tests } = interceptor
      tests.failures ??= failures
      return watchGlobal(global, tests)
    },
  }
  publishFence(fence)
  return fence
}

/** Makes the program's environment as near to its own as it can be. A spawn puts our variables back. */
function restoreEnvironment(interceptor: Interceptor): void {
  delete realEnv[RUN_VARIABLE]
  delete realEnv[CHAIN_VARIABLE]
  for (const layer of LOADING_LAYERS) layer.hide?.(realEnv)
  Object.assign(realEnv, redirectVariables(realEnv, interceptor.enforcer.runs))
  if (process.execArgv.some(isEnvFileOption)) restoreEnvFiles(interceptor.enforcer)
}
