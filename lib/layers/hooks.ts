import { addressIn, encodeAddress } from '../protocol/address.js'
import { inheritedToken, redirectVariables, tokenVariable, type Environment } from '../protocol/environment.js'
import { extendsToken, headersIn, innermostRun } from '../protocol/token.js'
import { noPrototype, quietly } from '../system/builtins.js'
import { bunLayer } from './bun/layer.js'
import type { Layer } from './layer.js'
import { nodeLayer } from './node/layer.js'
import { pythonLayer } from './python/layer.js'

/** The layers that are on in every run. A new runtime is one more entry here. */
export const HOOK_LAYERS: Layer[] = [nodeLayer, pythonLayer, bunLayer]

/** The variables to set so that a process started with `env` joins the runs in `token`. */
export function fenceVariables(env: Environment, token: string): Environment {
  // A `writefence run` in this process has already added its own run to ours. A flag of another version can't be read, and is replaced.
  const address = addressIn(env.NODE_OPTIONS)
  const inherited =
    address === undefined || address === encodeAddress(innermostRun(token).header) ? undefined : quietly(() => inheritedToken(env))
  const fullToken = extendsToken(inherited, token) ? inherited : token
  const variables = noPrototype({ ...redirectVariables(env, headersIn(fullToken)), ...tokenVariable(fullToken) })
  for (const layer of HOOK_LAYERS) Object.assign(variables, layer.variables?.(env, innermostRun(fullToken).header))
  return variables
}
