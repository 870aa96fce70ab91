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

/** A write of the test "saves" is given as `RUN ID FILE…`, with the files of its stack, innermost first. */
const TESTS = [
  [['lib/a.js', 'lib/a.js'], 'r 7-1.1 lib/a.js', 'r 8-1.1 lib/a.js'],
  [['lib/a.js'], 'r 7-1.1 lib/a.js', 'r 7-1.1 lib/b.js'],
  [['lib/a.js', 'lib/b.js'], 'r 7-1.1 lib/a.js', 's 8-1.1 lib/b.js'],
  [['test/a.test.js'], 'r 7-1.1 lib/a.js', 'r 7-1.1 test/a.test.js'],
  [['test/a.test.js'], 'r 7-1.1 lib/a.js', 'r 7-1.1 lib/a.js test/a.test.js'],
  [['test/a.test.js'], 'r 7-1.1 test/a.test.js', 'r 7-1.1 lib/a.js'],
  [['test/a.test.js'], 'r 7-1.1 test/a.test.js', 'r 8-1.1 test/a.test.js'],
  [['test/a.test.js', 'test/b.test.js'], 'r 7-1.1 test/a.test.js', 's 7-1.1 test/b.test.js'],
]
table(t, 'each test counts once, whether or not its stacks reach its file', TESTS, (...texts) => {
  const records = texts
    .map(text => text.split(' '))
    .map(([run, testId, ...files]) => ({
      ...write('/x', 'saves'),
      run,
      testId,
      stack: files.map(file => `at /app/${file}:1:1`).join('\n'),
    }))
  return sharedCauses(grouped(records)).flatMap(({ origins }) => origins.map(({ site }) => site.replace(':1:1', '')))
})
