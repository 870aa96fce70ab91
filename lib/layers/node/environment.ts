import type { Enforcer } from '../../engine/enforcer.js'
import { envFileVariables, isEnvFileOption } from '../../launch/env-file.js'
import { CHAIN_VARIABLE, redirectVariables, RUN_VARIABLE } from '../../protocol/environment.js'
import { isEntryPoint, isHook, optionsWithout } from '../../protocol/node-options.js'
import { realEnv } from '../../system/builtins.js'
import { HOOK_LAYERS } from '../hooks.js'
import { setOrDelete } from '../layer.js'
import type { Host } from './host.js'

/** Hides our variables from the program as far as possible. They are put back for each child that it spawns. */
export function restoreEnvironment({ enforcer, inheritance }: Host): void {
  delete realEnv[RUN_VARIABLE]
  delete realEnv[CHAIN_VARIABLE]
  for (const layer of HOOK_LAYERS) layer.hide?.(realEnv)
  Object.assign(realEnv, redirectVariables(realEnv, enforcer.runs))
  if (process.execArgv.some(isEnvFileOption)) restoreEnvFiles(enforcer)
  // A Worker's variables are a copy, and the threads that it starts inherit its options without them.
  if (inheritance.hasOwnVariables) setOrDelete(realEnv, 'NODE_OPTIONS', optionsWithout(realEnv.NODE_OPTIONS, isHook))
}

/** Node takes a variable from `--env-file` only if it is not set yet, and ours were. */
function restoreEnvFiles(enforcer: Enforcer): void {
  const { NODE_OPTIONS, ...others } = envFileVariables(['node', ...process.execArgv], '.')
  for (const { loaderVariable = '' } of HOOK_LAYERS) if (others[loaderVariable]) realEnv[loaderVariable] ??= others[loaderVariable]
  if (!NODE_OPTIONS || optionsWithout(realEnv.NODE_OPTIONS, module => isHook(module) || isEntryPoint(module)) !== '') return
  realEnv.NODE_OPTIONS = `${realEnv.NODE_OPTIONS ?? ''} ${NODE_OPTIONS}`.trim()
  enforcer.warn(
    'this Node did not take NODE_OPTIONS from its --env-file, because the fence had set that variable. Pass those options on its command line',
  )
}
