import type { Layer } from '../layer.js'

/** A child inherits the filter from its parent, so this layer needs no variable. */
export const kernelLayer: Layer = { name: 'kernel', sees: 'every program' }
