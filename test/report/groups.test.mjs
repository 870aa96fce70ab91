import t from 'tap'
import { BLOCKED, grouped, groupsOf, times, write } from '../support/records.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { causesByTest } = await source('report/causes')

const KINDS = [
  [['write true'], {}],
  [['change true'], { event: 'change' }],
  [['read true'], { event: 'read' }],
  [['read false'], { event: 'read', action: 'logged' }],
  [['network false'], { event: 'network', violation: false }],
  [['ignored false'], { event: 'notice', op: 'ignored-file', unprotected: true }],
  [['unprotected false'], { event: 'notice', unprotected: true }],
  [['outside false'], { event: 'notice', layer: 'verify' }],
  [[], { event: 'notice' }],
  [[], { quiet: true, violation: false }],
]
table(t, 'each record has its kind', KINDS, fields =>
  groupsOf([{ ...write('/a'), ...fields }]).map(({ kind, violation }) => `${kind} ${violation}`),
)

const LOCK = { path: '/app/.git/config.lock', reason: 'git' }
const PATHS = [
  [['a 2'], { path: '/app/a' }, { path: '/shard/a', project: '/shard' }],
  [['a 1', '/b 1'], { path: '/app/a' }, { path: '/b' }],
  [['(unknown path) 1'], { path: 7 }],
  [['.git/config 1'], { ...LOCK, action: 'shadowed' }],
  [['.git/config.lock 1'], LOCK],
]
table(t, 'records are grouped by their path in the project', PATHS, (...records) =>
  groupsOf(records.map(fields => ({ ...BLOCKED, ...fields }))).map(({ path, count }) => `${path} ${count}`),
)

const CAUSES = [
  [[2, 1], write('/a', 'one', 3), write('/b', 'one', 4), write('/a', 'two', 3)],
  [[2, 1], write('/a', undefined, 3), write('/b', undefined, 3), write('/a', undefined, 4)],
  [[1, 1], write('/a', 'one'), { ...write('/a', 'one'), stack: 'at /app/test/other.test.js:3:1' }],
  [[1, 1], write('/a', 'one'), { ...write('/a', 'one'), phase: 'hook' }],
]
table(t, 'records are grouped by test, and with no title by line', CAUSES, (...records) =>
  causesByTest(grouped(records)).map(({ count }) => count),
)

const notice = (level, msg) => ({ level, event: 'notice', msg })
const many = times(150, n => notice(40, `${n}`))
const WARNINGS = [
  [[0, 0], [notice(30, 'a')]],
  [
    [1, 0],
    [notice(40, 'a'), notice(40, 'a')],
  ],
  [[100, 50], many],
  [
    [101, 50],
    [...many, notice(50, 'a record was lost')],
  ],
]
table(t, 'warnings are listed up to a limit, past which an error still is', WARNINGS, records => {
  const { warnings, unlistedWarnings } = grouped(records)
  return [warnings.size, unlistedWarnings]
})

const { groups, ungrouped, violations } = grouped(times(5003, n => ({ ...BLOCKED, path: `/${n}` })))
t.strictSame([groups.size, ungrouped, violations], [5000, 3, 5003], 'past 5,000 paths, records are only counted')
