// Prints the summary of a run whose root was ended by a signal.
import { loadCached } from '../../lib/entry/code-cache.js'
import type * as Programs from './programs.js'

const { summariseKilledRun } = loadCached('programs') as typeof Programs
summariseKilledRun(process.argv[2] ?? '')
