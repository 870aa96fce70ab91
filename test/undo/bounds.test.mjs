// A row is the items that have to go, and then all the items. A run may keep 50 bytes, and the store twice that.
import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { itemsToRemove } = await source('undo/bounds')

const DAY = 24 * 3600 * 1000
const NOW = 100 * DAY
const run = (folder, bytes, days, more) => ({
  folder,
  workspace: 'a',
  time: NOW - days * DAY,
  bytes,
  isInUse: false,
  isCache: false,
  ...more,
})
const cache = (...args) => ({ ...run(...args), isCache: true })
const inUse = item => ({ ...item, isInUse: true })
const check = (title, rows) => table(t, title, rows, (...items) => itemsToRemove(items, 50, NOW).map(({ folder }) => folder))

check('the newest runs that fit stay', [
  [[], run('old', 50, 2), run('new', 50, 1)],
  [['old'], run('old', 51, 2), run('new', 50, 1)],
  [['old'], run('new', 50, 1), run('old', 51, 2, { workspace: 'b' })],
  [['large'], run('small', 10, 3), run('large', 80, 2), run('new', 50, 1)],
])

check("a run's files come before copies that can be made again", [
  [['ahead'], cache('ahead', 60, 0), run('old', 60, 5)],
  [[], cache('ahead', 40, 0), run('old', 60, 5)],
])

check('a run with a larger limit raises the bound', [
  [['older'], run('new', 10, 0), run('old', 350, 1, { limit: 200 }), run('older', 50, 2)],
])

check('what is in use stays, whatever its size', [
  [['new'], run('new', 10, 0), inUse(run('going', 500, 1))],
  [['new'], run('new', 60, 0), inUse(cache('ahead', 60, 1))],
])

check('nothing stays for more than a week', [
  [[], run('a', 1, 7)],
  [['a', 'ahead'], run('a', 1, 7.01), cache('ahead', 1, 8)],
  [['stuck'], inUse(run('stuck', 1, 8))],
])

const many = (count, workspace) => Array.from({ length: count }, (_, n) => run(`${workspace}${n}`, 0, n / 1000, { workspace }))
check('each workspace keeps 100 runs', [
  [[], ...many(100, 'a'), ...many(100, 'b'), cache('ahead', 0, 1)],
  [['a100', 'a101'], ...many(102, 'a')],
])
