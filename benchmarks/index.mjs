// Usage: npm run bench [-- NAME…]
import os from 'node:os'
import { calls, kernel, shadow } from './calls.mjs'
import { commands } from './commands.mjs'
import { growth } from './growth.mjs'
import { cleanUp } from './measure.mjs'
import { network } from './network.mjs'
import { memory, start } from './start.mjs'
import { adapter, real, suite, titles } from './suite.mjs'
import { python } from './python.mjs'
import { RATIO_COLUMNS, heading } from './table.mjs'
import { undo } from './undo.mjs'

const BENCHMARKS = { start, calls, kernel, shadow, suite, titles, adapter, real, python, network, commands, undo, memory, growth }
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS)
const unknown = names.find(name => !Object.hasOwn(BENCHMARKS, name))
if (unknown || process.platform !== 'linux') {
  console.error(
    unknown ? `There is no benchmark "${unknown}". Choose from: ${Object.keys(BENCHMARKS).join(', ')}.` : 'The benchmarks need Linux.',
  )
  process.exit(2)
}

console.log(`Node ${process.version}, Linux ${os.release()}, ${os.availableParallelism()} cores of ${os.cpus()[0].model}`)
if (names[0] !== 'growth') heading(...RATIO_COLUMNS)
for (const name of names) await BENCHMARKS[name]().finally(cleanUp)
