// Prints the summary of a run whose root was ended by a signal.
import { summariseKilledRun } from '../../lib/entry/watcher.js'

summariseKilledRun(process.argv[2] ?? '')
