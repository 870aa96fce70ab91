import { addressIn, encodeAddress } from '../protocol/address.js'
import { inheritedToken, redirectVariables, tokenVariable, type Environment } from '../protocol/environment.js'
import { extendsToken, headersIn, innermostRun } from '../protocol/token.js'
import { bare } from '../system/intrinsics.js'
import { gitLayer } from './git/layer.js'
import type { Layer } from './layer.js'
import { LOADING_LAYERS } from './loading.js'

/** The layers that are on in every run. */
export const HOOK_LAYERS: Layer[] = [...LOADING_LAYERS, gitLayer]

/** The variables to set so that a process started with `env` joins the runs in `token`. */
export function fenceVariables(env: Environment, token: string): Environment {
  // A `writefence run` in this process has already added its own run to ours.
  const address = addressIn(env.NODE_OPTIONS)
  const carried = address === undefined || address === encodeAddress(innermostRun(token).header) ? undefined : readableToken(env)
  const whole = extendsToken(carried, token) ? carried : token
  const variables = bare({ ...redirectVariables(env, headersIn(whole)), ...tokenVariable(whole) })
  for (const layer of HOOK_LAYERS) Object.assign(variables, layer.variables?.(env, innermostRun(whole).header))
  return variables
}

function readableToken(env: Environment): string | undefined {
  try {
    return inheritedToken(env)
  } catch {
    // The flag is another version's, left from some other run. Ours replaces it.
    return undefined
  }
}
