import t from 'tap'
import { grouped, write } from '../support/records.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { sharedCauses } = await source('report/causes')

/** A write is given as `TEST PATH FILE:LINE`. */
function recordOf(text) {
  const [test, path, site] = text.split(' ')
  return { ...write(path, test), stack: `at /app/${site}:1\nat /app/test/a.test.js:9:1` }
}

const WRITES = [
  [['a b: /x /y'], 'a /x lib.js:1', 'b /y lib.js:1'],
  [['a b: /x'], 'a /x test/a.test.js:1', 'b /x test/a.test.js:2'],
  [['a: /x', 'b: /y'], 'a /x lib.js:1', 'b /y lib.js:2'],
  [['a: /x /y'], 'a /x lib.js:1', 'a /y lib.js:2'],
  [['a b: /x /y'], 'a /x lib.js:1', 'a /y lib.js:2', 'b /x lib.js:1', 'b /y lib.js:2'],
  [['a b: /x', 'b: /y'], 'a /x lib.js:1', 'b /x lib.js:1', 'b /y lib.js:2'],
]
table(t, 'tests share a cause by their line, or else by their paths', WRITES, (...texts) =>
  sharedCauses(grouped(texts.map(recordOf))).map(
    ({ origins, groups }) => `${origins.map(({ test }) => test).join(' ')}: ${[...groups.keys()].map(({ path }) => path).join(' ')}`,
  ),
)

/** A write of the test "saves" is given as `ID FILE`, where FILE is the outermost one in its stack. */
const TESTS = [
  [['lib/a.js', 'lib/a.js'], '7-1.1 lib/a.js', '8-1.1 lib/a.js'],
  [['lib/a.js'], '7-1.1 lib/a.js', '7-1.1 lib/b.js'],
  [['test/a.test.js'], '7-1.1 lib/a.js', '7-1.1 test/a.test.js'],
  [['test/a.test.js'], '7-1.1 test/a.test.js', '7-1.1 lib/a.js'],
  [['test/a.test.js'], '7-1.1 test/a.test.js', '8-1.1 test/a.test.js'],
  [['test/a.test.js', 'test/b.test.js'], '7-1.1 test/a.test.js', '8-1.1 test/b.test.js'],
]
table(t, 'each test counts once, whether or not its stacks reach its file', TESTS, (...texts) => {
  const records = texts
    .map(text => text.split(' '))
    .map(([testId, file]) => ({ ...write('/x', 'saves'), testId, stack: `at /app/${file}:1:1` }))
  return sharedCauses(grouped(records)).flatMap(({ origins }) => origins.map(({ site }) => site.replace(':1:1', '')))
})
