import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { culpritKey, culpritOf } = await source('report/culprit')

const stackOf = (...files) => files.map(file => `at f (/app/${file}:1:2)`).join('\n')

const STACKS = [
  [['a.js:1:2'], stackOf('node_modules/x/i.js', 'a.js')],
  [['node_modules/x/i.js:1:2'], stackOf('node_modules/x/i.js', 'node_modules/y/i.js')],
  [['a.js:1:2', 'b.js:1:2', 'c.js:1:2', 'e.test.js:1:2'], stackOf('a.js', 'b.js', 'c.js', 'd.js', 'e.test.js')],
  [['a.js:1:2'], [stackOf('a.js'), 7]],
  [['/other/a.js:1:2'], 'at /other/a.js:1:2'],
  [[], { not: 'a stack' }],
  [[], undefined],
]
table(t, "the user's own lines are named, and failing that one of a library", STACKS, stack => culpritOf({ stack }, '/app').at)

const FIELDS = [
  ['node a', 'command', ['node', 1, 'a']],
  ['a'.repeat(1000), 'command', 'a'.repeat(5000)],
  [undefined, 'test', 7],
  [undefined, 'op', ['open']],
  [['a', 'b', 'c', 'd'], 'ancestry', ['a', 'b', 'c', 'd', 'e']],
  [undefined, 'ancestry', null],
  [['link', '/real'], 'through', ['/app/link', '/real']],
  [['a.js:1:1'], 'spawnedAt', '/app/a.js:1:1'],
]
table(
  t,
  'a field of any type or length is made safe',
  FIELDS,
  (field, value) => culpritOf({ project: '/app', [field]: value }, '/app')[field],
)

const PAIRS = [
  [true, { command: 'rm a' }, { command: 'rm b' }],
  [false, { command: 'rm a' }, { command: 'mv a' }],
  [true, { command: 'a', stack: stackOf('a.js') }, { command: 'b', stack: stackOf('a.js') }],
  [false, { stack: stackOf('a.js') }, { stack: stackOf('b.js') }],
  [false, { op: 'open' }, { op: 'rename' }],
  [false, { test: 'a' }, { test: 'b' }],
]
table(
  t,
  'records from one line, or else one program, have one culprit',
  PAIRS,
  (a, b) => culpritKey(culpritOf(a)) === culpritKey(culpritOf(b)),
)
