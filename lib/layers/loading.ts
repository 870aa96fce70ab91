import { bunLayer } from './bun/layer.js'
import type { Layer } from './layer.js'
import { nodeLayer } from './node/layer.js'
import { pythonLayer } from './python/layer.js'

/** The layers that load into a process. A new runtime is one more entry here. */
export const LOADING_LAYERS: Layer[] = [nodeLayer, pythonLayer, bunLayer]
