// Every entry point comes through this module, so a process has one copy of the root's code.
import { loadCached } from '../../lib/entry/code-cache.js'

module.exports = loadCached('root')
