// How records become the entries of a report.
import t from 'tap'
import { source } from '../support/source.mjs'

const { RecordGroups, formatText, formatJunit, formatGithub } = await source('report/groups', 'report/text', 'report/machine')

const READER = { cwd: '/app', home: '/home/user', brief: true }
const BLOCKED = { v: 1, level: 50, event: 'write', action: 'blocked', op: 'open', rule: '~', source: 'built-in', project: '/app' }
const stackAt = line => `at save (/app/lib/store.js:14:1)\nat run (/app/test/store.test.js:${line}:1)`
const write = (path, test, line = 3) => ({ ...BLOCKED, path, test, command: 'node', stack: stackAt(line) })
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n))

function findingsOf(records) {
  const findings = new RecordGroups()
  for (const record of records) findings.add(record)
  return findings
}

t.test('one leak of 30 files is one entry, one failed case and one annotation', async t => {
  const findings = findingsOf(times(30, n => write(`/home/user/.tool/${n}.json`, 'store › saves', 22)))
  const text = formatText(findings, READER)
  t.match(text, /blocked 30 writes.* from 1 test\n\n {2}store › saves +test\/store\.test\.js:22\n +~\/\.tool\/ +\(30 files/)
  t.match(text, '"home": "scratch"')
  t.match(formatJunit(findings, READER), /tests="1" failures="1" errors="0"[^]*name="store › saves" file="test\/store\.test\.js" line="22"/)
  t.match(formatGithub(findings, READER), /^::error file=test\/store\.test\.js,line=22,title=writefence::store › saves[^\n]*$/)
})

t.test('several calls from one place say once where they came from', async t => {
  const text = formatText(findingsOf(['open', 'rename'].map(op => ({ ...write('/a', 'saves'), op }))), READER)
  t.match(text, /opened for writing by.*\n +renamed or replaced by.*\n +called from +test\/store\.test\.js:3\n\n/)
})

t.test('a build inside the fence is told to move out, and a test is not', async t => {
  const old = { ...BLOCKED, path: '/app/index.d.ts', rule: 'older than the run', command: 'node node_modules/.bin/tsc' }
  const advice = record => formatText(findingsOf([record]), READER)
  t.match(advice({ ...old, stack: 'at emit (/app/node_modules/tool/index.js:1:1)' }), 'run it before the fence starts')
  t.notMatch(advice({ ...old, command: 'node node_modules/.bin/mocha', stack: stackAt(3) }), 'run it before the fence starts')
})

t.test('records are grouped by test, and with no title by line', async t => {
  const causes = records => [...findingsOf(records).causes.values()].map(({ count }) => count)
  t.strictSame(causes([write('/a', 'one', 3), write('/b', 'one', 4), write('/a', 'two', 3)]), [2, 1])
  t.strictSame(causes([write('/a', undefined, 3), write('/b', undefined, 3), write('/a', undefined, 4)]), [2, 1])
})

t.test('GitHub gets ten annotations, the last of which names the rest', async t => {
  const lines = formatGithub(findingsOf(times(25, n => write('/a', `case: ${n}`))), READER).split('\n')
  t.equal(lines.length, 10)
  t.match(lines[0], '::case: 0:', 'a colon in a message is left as it is')
  t.match(lines[9], /16 more.*case: 24/)
})

t.test('past its limits it still counts every violation, and notes do not crowd them out', async t => {
  const notes = times(6000, n => ({ ...write(`/etc/${n}`), level: 40, event: 'notice', unprotected: true }))
  const findings = findingsOf([...notes, ...times(6000, n => write(`/home/user/${n}`, 'busy'))])
  t.equal(findings.violations, 6000)
  t.match(formatText(findings, READER), /blocked 6000 writes[^]*busy/)
})
