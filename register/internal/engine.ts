import { engine } from '../../lib/layers/node/engine.js'

module.exports = engine
