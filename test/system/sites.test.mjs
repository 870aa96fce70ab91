import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { pickSites, sitesIn, spawnSitesIn, testSite } = await source('system/sites')

const FRAMES = [
  [['/a.js:1:2'], '    at save (/a.js:1:2)'],
  [['/a.js:1:2'], '    at async /a.js:1:2'],
  [['/a (old)/b.js:1:2'], '    at Object.<anonymous> (/a (old)/b.js:1:2)'],
  [['/a b.mjs:1:2'], '    at async run (file:///a%20b.mjs:1:2)'],
  [['file://host/a.mjs:1:2'], '    at file://host/a.mjs:1:2'],
  [['/a.js:1:2', '/b.js:3:4'], 'Error: at 1:2\n at /a.js:1:2\n at Array.map (<anonymous>)\n at /b.js:3:4'],
  [[], ' at open (node:fs:1:2)\n at node:internal/main:1:2\n at [eval]-wrapper:1:2'],
  [[], ''],
]
table(t, 'a stack gives its lines outside Node', FRAMES, sitesIn)

const sites = files => files.split(' ').map(file => `${file}:1:1`)
const TESTS = [
  ['a.spec.tsx:1:1', sites('lib/a.js a.spec.tsx test/run.js')],
  ['test_a.py:1:1', sites('a.py test_a.py conftest.py')],
  ['test/b.js:1:1', sites('test/helper.js test/b.js bin/run.js')],
  ['run.js:1:1', sites('/app/node_modules/a/a.test.js latest.js run.js')],
  [undefined, []],
]
table(t, "the test's line is that in a test file, or else the outermost", TESTS, testSite)

const PICKS = [
  [
    ['a:1:1', 'b:1:1'],
    ['a:1:1', 'a:2:1', 'b:1:1', 'c:1:1'],
  ],
  [sites('a b d.test.js'), sites('a b c d.test.js e')],
]
table(t, "the first line of each file is kept, and always the test's", PICKS, all => pickSites(all, 2))

const stack = sites('/node_modules/a.js /site-packages/b.py /.pnp.cjs /c.js').map(site => `at ${site}`)
t.strictSame(spawnSitesIn(stack.join('\n')), ['/c.js:1:1'], "a spawn comes from the user's own code")
