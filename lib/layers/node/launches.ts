import { argumentsWithout, isEntryPoint, isHook } from '../../protocol/node-options.js'
import { pid, realEnv } from '../../system/builtins.js'
import { spawnsLeftAlone } from '../../system/unfenced.js'
import { prepareLaunch, type PreparedLaunch } from '../children.js'
import type { Launch } from '../layer.js'
import type { Host } from './host.js'

/** Prepares a spawn, in any JavaScript runtime. Returns undefined for one of our own, which is left as it is. */
export function prepareSpawn(host: Host, launch: Launch): PreparedLaunch<Error> | undefined {
  const reason = spawnsLeftAlone()
  if (reason === 'ours') return undefined
  const prepared = prepareLaunch(host.enforcer, launch, host.childChain(pid), attempt => host.submit(attempt).refusal, reason === 'asked')
  // From Node 24 on, `node --test` repeats its own preloads as each file's arguments. They must not begin a new run.
  const { NODE_TEST_CONTEXT: context } = prepared.env
  if (context !== undefined && context !== realEnv.NODE_TEST_CONTEXT && launch.args.some(arg => /^--(?:require|import)=/.test(arg)))
    prepared.args = argumentsWithout(prepared.args, module => isEntryPoint(module) || isHook(module))
  return prepared
}
