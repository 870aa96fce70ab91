import fs from 'node:fs'
import t from 'tap'
import { CLI, NODE, needs, REPOSITORY } from '../support/machine.mjs'
import { FOLDER, scratch } from '../support/project.mjs'

const writes = files => `for (const file of ${JSON.stringify(files)}) try { fs.writeFileSync(file, 'x') } catch {}`

function logOf(t, files, options) {
  const project = scratch(t, { '../home/.app': FOLDER })
  const { stderr } = project.node(writes(files), options)
  return Object.assign(project, { summary: stderr })
}

t.test('merges shards from different folders', async t => {
  const [first, second] = [logOf(t, ['state.json', 'data/x']), logOf(t, ['state.json'])]
  const { status, stdout } = first.cli(['report', first.log, second.log, '--format', 'json'])
  t.equal(status, 1)
  t.match(JSON.parse(stdout), {
    violations: 3,
    groups: [
      { path: 'state.json', count: 2 },
      { path: 'data/x', count: 1 },
    ],
  })
})

t.test('a clean log exits 0 in every format', async t => {
  const project = logOf(t, ['free.txt'])
  for (const format of ['text', 'json', 'junit', 'github'])
    t.hasStrict(project.cli(['report', project.log, '--format', format]), { status: 0, stderr: '' })
})

t.test('the rules that it suggests permit just those writes', async t => {
  const files = ['data/sub/new', 'data/[x] *', '../home/.app/cache']
  const project = logOf(t, files, { mode: 'audit' })
  const allow = JSON.parse(/"allow": (\[\n[^]*\n  \])/.exec(project.cli(['report', project.log]).stdout)[1])
  const { violations } = project
    .settings({ deny: 'data', allow })
    .node(writes([...files, 'data/x y', 'data/sub/other', '../home/.app/state']))
  t.strictSame(
    violations.map(record => record.requested),
    ['data/x y', 'data/sub/other', '../home/.app/state'],
  )
})

t.test('a cut-off last line is tolerated and mentioned, and a later run starts a new line', async t => {
  const project = logOf(t, ['state.json', 'data/x'])
  const log = project.path('cut.ndjson')
  fs.writeFileSync(log, project.read(project.log).slice(0, -20))
  t.match(project.cli(['report', log]), { status: 1, stdout: /last line is cut off[^]*1 violation in/ })
  project.node(writes(['data/y']), { env: { WRITEFENCE_LOG: log } })
  t.match(project.cli(['report', log]).stdout, /1 damaged line[^]*2 violations in/)
})

t.test('what is no log is refused', async t => {
  const project = scratch(t, { 'text.log': 'hello\n', 'later.log': '{"event":"write","v":2}\n' })
  t.match(project.cli(['report', 'nope']), { status: 2, stderr: /nope.*ENOENT/ })
  t.match(project.cli(['report', 'text.log']), { status: 2, stderr: /none of its lines/ })
  t.match(project.cli(['report', 'later.log']), { status: 2, stderr: /version 2.*Upgrade/ })
})

t.test('a log of format version 1 opens whole', async t => {
  const { stdout } = scratch(t).cli(['report', `${REPOSITORY}/test/fixtures/log-v1.ndjson`, '--format=json'])
  const { records, violations, problems, groups } = JSON.parse(stdout)
  t.strictSame([records, violations, problems, groups.map(group => group.kind)], [5, 3, [], ['write', 'read', 'change', 'write']])
})

t.test('a hostile name stays text in every format', needs('python3'), async t => {
  const project = logOf(t, ['data/\u001b[2J\r\n::error::<a b="c">&]]>\u0001%0A\u202e##[group]'])
  const outputs = Object.fromEntries(
    ['text', 'json', 'junit', 'github'].map(format => [format, project.cli(['report', project.log, '--format', format]).stdout]),
  )
  for (const [format, text] of Object.entries({ ...outputs, summary: project.summary })) {
    t.notMatch(text.replaceAll('\n', ''), /[\p{Cc}\u202e]|##\[/u, format)
    t.equal(text.match(/^\s*::/gm)?.length ?? 0, format === 'github' ? 1 : 0, format)
  }
  t.match(outputs.github, /^::error file=main\.cjs,line=1,title=writefence::[^\n]*%250A[^\n]*\n$/)
  t.match(JSON.parse(outputs.json).groups[0].path, '\u001b[2J\r\n')
  const parse = 'import sys, xml.etree.ElementTree as x; print(x.parse(sys.stdin).find(".//testcase").get("name"))'
  t.match(project.exec(['python3', '-c', parse], { via: 'none', input: outputs.junit }).stdout, '<a b="c">&]]>')
})

t.test('a million records take under 200 MB', async t => {
  const project = logOf(t, ['data/PLACE'])
  const [line] = project.read(project.log).split('\n')
  const log = project.path('big.ndjson')
  for (let batch = 0; batch < 100; batch++) {
    fs.appendFileSync(log, Array.from({ length: 10_000 }, (_, n) => `${line.replaceAll('PLACE', `${batch}-${n}`)}\n`).join(''))
  }
  project.write({ 'peak.cjs': "process.on('exit', () => console.error(process.resourceUsage().maxRSS))" })
  const { stdout, stderr } = project.exec([NODE, '-r', './peak.cjs', CLI, 'report', log], { via: 'none' })
  t.match(stdout, '1000000 violations')
  t.match(stderr, /^\d+\n$/)
  t.ok(Number(stderr) * 1024 < 200e6, `the peak was ${stderr.trim()} KiB`)
})

t.test('tests with one title are counted separately, and a second run in the same log adds none', async t => {
  const project = scratch(t, {
    'a.test.cjs': "for (const _ of [1, 2, 3]) require('node:test')('saves', () => require('fs').writeFileSync('state.json', ''))",
  })
  const run = () => project.cli(['run', '--log', 'both.ndjson', '--', NODE, 'a.test.cjs'])
  t.match(run().stderr, /blocked 3 writes .* from 3 tests\n[^]*\n +saves +a\.test\.cjs:1 +\(3 tests\)\n/)
  run()
  t.match(project.cli(['report', 'both.ndjson']).stdout, /blocked 6 writes .* from 3 tests\n/)
  const { stdout } = project.cli(['report', '--format', 'junit', 'both.ndjson'])
  t.strictSame(stdout.match(/(?<=<testcase [^>]* name=")[^"]*/g), ['saves', 'saves (2)', 'saves (3)'])
})
