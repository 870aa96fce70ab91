import fs from 'node:fs'
import t from 'tap'
import { REPOSITORY } from '../support/machine.mjs'
import { denied, grouped, times, VIEW, write } from '../support/records.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { formatText } = await source('report/text')

const GUIDE = {
  ...write('/home/user/.config/tool/settings.json', 'store › saves the settings'),
  command: 'node bin/tool.js',
  stack: 'at save (/app/lib/store.js:6:6)\nat /app/bin/tool.js:1:1',
  spawnedAt: ['/app/test/store.test.js:5:5'],
}
const guide = fs.readFileSync(`${REPOSITORY}/docs/guide.md`, 'utf8')
t.equal(
  formatText(grouped([GUIDE]), VIEW),
  /^writefence: blocked[^]*?(?=^```)/m.exec(guide)[0],
  'the summary in the guide is what is printed',
)

const inTest = n => ({ stack: `at /app/test/a.test.js:${n + 1}:1` })
const byScript = name => ({ ...write('/a'), command: `node --no-warnings ${name} 1`, stack: 'at /app/lib.js:1:1' })
const LEAK = times(30, n => write(`/home/user/.tool/${n}.json`, 'store › saves', 22))
const BUSY = [...times(40, n => ({ ...write(`/a/${n}`, `case ${n}`), ...inTest(n) })), denied('/app/b', 'b', { test: 'the last' })]
const NOTES = times(6000, n => ({ ...write(`/etc/${n}`), level: 40, event: 'notice', unprotected: true }))
const warning = (msg, command) => ({ level: 40, event: 'notice', msg, command })

const SUMMARIES = [
  ['', []],
  ['', [{ ...write('/a'), quiet: true, violation: false }]],
  [/blocked 30 writes.* from 1 test\n\n {2}store › saves +test\/store\.test\.js:22\n +~\/\.tool\/ +\(30 files[^]*"home": "scratch"/, LEAK],
  [
    /opened for writing by.*\n +renamed or replaced by.*\n +called from +test\/store\.test\.js:3\n\n/,
    ['open', 'rename'].map(op => ({ ...write('/a', 'saves'), op })),
  ],
  [
    /\)\n +opened for writing by +node +at lib\.js:2\n\n/,
    [1, 9].map(column => ({ ...write('/a', 'saves'), stack: `at /app/lib.js:2:${column}` })),
  ],
  [
    /from 2 tests\n\n.*\n +opened for writing by.*\n {4}1 .*\n {4}9 .*\n\n/,
    [1, 9].map(column => ({ ...write('/a', `${column}`), stack: `at /app/lib.js:2:${column}\nat /app/test/a.test.js:${column}:1` })),
  ],
  [/^writefence: blocked 2 writes to a protected path from 1 test and 1 test file\n/, [write('/a', 'saves'), write('/a')]],
  [
    /from 12 tests\n\n {2}\/a .*\n +opened for writing by +node +at lib\/store\.js:14\n {4}0 +test\/store\.test\.js:1\n(?:.*\n){4} +and 7 more tests\n\n/,
    times(12, n => write('/a', `${n}`, n + 1)),
  ],
  [/from 2 tests\n\n {2}\/a .*\n +opened.*\n {4}0 .*\n {4}1 .*\n\n/, times(2, n => ({ ...write('/a', `${n}`), ...inTest(n) }))],
  [/from 2 scripts[^]*\n {4}node a\.js\n {4}node b\.js\n/, ['a.js', 'b.js'].map(byScript)],
  [/^writefence: logged 1 write .* from 1 test \(audit mode/, [{ ...write('/a', 'saves'), action: 'logged' }]],
  [/case 0 [^]*the last [^]*case 1 [^]*and \d+ more under built-in rule "~"\n {2}To see them all/, BUSY],
  [/case 39 (?![^]*To see them all)/, BUSY, { brief: false }],
  [/^writefence: warning: run\nwritefence: warning: child\n +command +sh\n$/, [warning('child', 'sh'), warning('run')]],
  [/and 2 more warnings\n$/, times(7, n => warning(`${n}`))],
  [/^ {2}a\\nb .*\n {4}\/\\x1b\[2J/m, [write('/\x1b[2J', 'a\nb')]],
  ['\x1b[33mwritefence: warning: a\x1b[0m\n', [warning('a')], { colour: true }],
]
table(t, 'one cause is one entry, and what is left out is counted', SUMMARIES, (records, options) =>
  formatText(grouped(records), { ...VIEW, ...options }),
)

t.test('past its limits it still counts every violation, and notes do not crowd them out', async t => {
  const groups = grouped([...NOTES, ...times(6000, n => write(`/home/user/${n}`, 'busy'))])
  t.equal(groups.violations, 6000)
  t.match(formatText(groups, VIEW), /blocked 6000 writes[^]*busy/)
})
