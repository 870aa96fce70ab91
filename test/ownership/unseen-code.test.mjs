// A row is how well the code explains a file, how long after its start the file was born, and the events.
import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { hadJustStartedAt, spansIn, wasRunningAt } = await source('ownership/unseen-code')

const START = 100_500
const started = { type: 'program-started', key: 'a', time: START }
const ended = (after, key = 'a') => ({ type: 'program-ended', key, time: START + after })

const check = (title, rows) =>
  table(t, title, rows, (after, ...events) => {
    const [spans, time] = [spansIn(events), START + after]
    return spans.some(span => hadJustStartedAt(span, time)) ? 'just started' : spans.some(span => wasRunningAt(span, time)) && 'running'
  })

check('a program has just started for two seconds, and is running until it ends', [
  ['just started', 2000, started],
  ['running', 2001, started],
  ['running', 30_001, started, ended(30_000)],
  [false, 30_002, started, ended(30_000)],
  [false, 100, started, ended(50)],
  ['running', 9000, started, ended(5000, 'another')],
  [false, 0, ended(1)],
])

check("a file's clock may lag by 10 ms, or by a second if it counts whole seconds", [
  ['just started', -10, started],
  [false, -11, started],
  ['just started', -500, started],
  [false, -1500, started],
])

const loaded = { type: 'native-code-loaded', time: START }
check('an addon is only ever running, and never ends', [
  ['running', 1, loaded],
  ['running', 1e9, loaded],
])
