import { encodeAddress } from '../../protocol/address.js'
import { hookFlag, withHook } from '../../protocol/node-options.js'
import type { Layer } from '../layer.js'

export const nodeLayer = {
  carrier: 'NODE_OPTIONS',
  variables(env, run) {
    const flag = hookFlag(__dirname, encodeAddress(run))
    // Most environments are inherited, and need no parsing.
    return { NODE_OPTIONS: env.NODE_OPTIONS === flag ? flag : withHook(env.NODE_OPTIONS, flag) }
  },
} satisfies Layer
