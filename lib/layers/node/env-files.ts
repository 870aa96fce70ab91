import type { Enforcer } from '../../engine/enforcer.js'
import { envFileVariables } from '../../launch/env-file.js'
import { isEntryPoint, isHook, optionsWithout } from '../../protocol/node-options.js'
import { realEnv } from '../../system/intrinsics.js'
import { HOOK_LAYERS } from '../hooks.js'

/** Node takes a variable from `--env-file` only if it is not set yet, and ours were. */
export function restoreEnvFiles(enforcer: Enforcer): void {
  const { NODE_OPTIONS, ...others } = envFileVariables(['node', ...process.execArgv], '.')
  for (const { carrier = '' } of HOOK_LAYERS) if (others[carrier]) realEnv[carrier] ??= others[carrier]
  if (!NODE_OPTIONS || optionsWithout(realEnv.NODE_OPTIONS, module => isHook(module) || isEntryPoint(module)) !== '') return
  realEnv.NODE_OPTIONS = `${realEnv.NODE_OPTIONS ?? ''} ${NODE_OPTIONS}`.trim()
  enforcer.warn(
    'this Node did not take NODE_OPTIONS from its --env-file, because the fence had set that variable. Pass those options on its command line',
  )
}
