import { encodeAddress } from '../../protocol/address.js'
import { hookFlag, withHook } from '../../protocol/node-options.js'
import type { Layer } from '../layer.js'

export const nodeLayer = {
  loaderVariable: 'NODE_OPTIONS',
  variables: (env, run) => ({ NODE_OPTIONS: withHook(env.NODE_OPTIONS, hookFlag(__dirname, encodeAddress(run))) }),
} satisfies Layer
