import { Traffic } from '../../lib/layers/node/traffic.js'

module.exports = Traffic
