import t from 'tap'
import { grouped, times, VIEW, write } from '../support/records.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { formatGithub, formatJson, formatJunit } = await source('report/machine')

const LEAK = times(30, n => write(`/home/user/.tool/${n}.json`, 'store › saves', 22))
const NOTE = { ...write('/etc/a'), level: 40, event: 'notice', unprotected: true }
const cases = count => times(count, n => ({ ...write(`/${n}`, `case: ${n}`), stack: `at /app/test/a.test.js:${n + 1}:1` }))

const JUNIT = [
  [/tests="1" failures="1" errors="0"[^]*name="store › saves" file="test\/store\.test\.js" line="22"/, LEAK],
  [/tests="1" failures="0"[^]*name="no violations"/, []],
  [/tests="1" failures="0"[^]*<system-out>note/, [NOTE]],
  [/name="&#60;a&#62; &#38; &#34;b&#34;\\x00"/, [write('/a', '<a> & "b"\0')]],
  [/<failure message="3 more violations/, cases(5003)],
]
table(t, 'JUnit has a failed case for each test that wrote', JUNIT, records => formatJunit(grouped(records), VIEW))

const GITHUB = [
  [/^::error file=test\/store\.test\.js,line=22,title=writefence::store › saves[^\n]*$/, LEAK],
  ['', []],
  [/^::error file=lib\/store\.js,line=14,title=writefence::25 tests: [^\n]*and 5 more tests$/, times(25, n => write('/a', `${n}`))],
  [/^::error title=/, [{ ...write('/a'), stack: 'at /app/node_modules/a/b.js:1:1' }]],
  [/^::error title=/, [{ ...write('/a'), stack: 'at /elsewhere/b.js:1:1' }]],
  [/^::error .*\n::warning .*$/, [NOTE, write('/a')]],
  [
    /^::error file=app\/test\/store\.test\.js,/,
    [{ ...write('/a'), project: '/ci/app', stack: 'at /ci/app/test/store.test.js:1:1' }],
    '/ci',
  ],
  [/^::error file=a%2Cb%3Ac\.js,line=1,title=writefence::100%25: /, [{ ...write('/a', '100%'), stack: 'at /app/a,b:c.js:1:1' }]],
  [/^(?:.*::case: \d:.*\n){9}.*::case: 9:.*$/, cases(10)],
  [/^.*::case: 0:.*\n(?:.*\n){8}.*16 more.*case: 24.*$/, cases(25)],
]
table(t, 'GitHub gets ten annotations, the last of which names the rest', GITHUB, (records, cwd = '/app') =>
  formatGithub(grouped(records), { ...VIEW, cwd }),
)

const json = JSON.parse(formatJson(grouped([write('/app/a', 'saves'), NOTE]), VIEW, ['a damaged line']))
const EXPECTED = {
  v: 1,
  records: 2,
  violations: 1,
  causes: [{ test: 'saves', paths: ['a'], writers: [{ command: 'node', count: 1 }] }, { violation: false }],
  groups: [{ path: 'a', blocked: 1 }, { path: '/etc/a' }],
  rules: [{ rule: '~', count: 1 }, { kind: 'unprotected' }],
  warnings: [],
  problems: ['a damaged line'],
}
t.hasStrict(json, EXPECTED, 'JSON has the fields that the docs name')
t.strictSame(json.allow, ['a'], 'JSON suggests rules only for violations')
