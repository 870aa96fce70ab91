// A row is how well the code explains a file, the time of the file's birth, and the events. The process that asks has the pid 1.
import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { isLikelyWriterAt, spansIn, wasRunningAt } = await source('ownership/unseen-code')

const START = 100_500
const started = { type: 'program-started', key: 'a', time: START }
const ended = (after, key = 'a') => ({ type: 'program-ended', key, time: START + after })
const addonIn = pid => ({ type: 'native-code-loaded', time: START, pid })

const check = (title, rows, ownPid) =>
  table(t, title, rows, (after, ...events) => {
    const spans = spansIn(events, ownPid)
    return spans.some(span => isLikelyWriterAt(span, START + after))
      ? 'likely'
      : spans.some(span => wasRunningAt(span, START + after)) && 'running'
  })

check('a program that has ended explains what came while it ran', [
  ['likely', 30_000, started, ended(30_000)],
  ['likely', 30_001, started, ended(30_000)],
  [false, 30_002, started, ended(30_000)],
  ['running', 30_000, started, ended(600_001)],
  [false, 0, ended(1)],
])

check('one that goes on is trusted for two seconds', [
  ['likely', 2000, started],
  ['running', 2001, started],
  ['running', 2001, started, ended(5000, 'another')],
])

check("a file's clock may lag by 10 ms, or by a second if it counts whole seconds", [
  ['likely', -10, started],
  [false, -11, started],
  ['likely', -500, started],
  [false, -1500, started],
])

const ADDONS = [
  ['likely', 60_000, addonIn(1)],
  ['running', 60_001, addonIn(1)],
  ['likely', 2000, addonIn(2)],
  ['running', 2001, addonIn(2)],
]
check('an addon is trusted for a minute in its own process', ADDONS, 1)
check("and at the run's end in each", [['likely', 60_000, addonIn(2)]])
