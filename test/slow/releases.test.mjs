// Settings and logs that earlier releases read and wrote. The expected values are the ones that those gave.
import fs from 'node:fs'
import t from 'tap'
import { REPOSITORY } from '../support/machine.mjs'
import { DENIED, scratch } from '../support/project.mjs'

const RELEASE = `${REPOSITORY}/test/fixtures/release-0.2.0`

t.test('a log of 0.2.0 opens whole, and gets the same advice', async t => {
  const report = (...flags) => scratch(t).cli(['report', `${RELEASE}/log.ndjson`, ...flags])
  const { records, violations, problems, groups } = JSON.parse(report('--format=json').stdout)
  t.strictSame(
    [records, violations, problems, groups.map(group => group.path)],
    [5, 4, [], ['state.json', 'notes.txt', '/home/dev/.apprc', 'data/a']],
  )
  t.match(report(), { status: 1, stdout: /saves +test\/a\.test\.js:2[^]*take "state\.json" out of "deny"/ })
})

t.test('settings of 0.2.0 mean the same', async t => {
  const project = scratch(t, {
    'package.json': '{}',
    'writefence.config.json': fs.readFileSync(`${RELEASE}/settings.jsonc`),
    'notes.txt': 'old',
  })
  const write = file => project.node(`fs.writeFileSync(${file}, 'new')`)
  for (const file of ['state.json', 'data/a.txt', 'notes.txt']) t.match(write(`'${file}'`), { status: 1, stdout: DENIED }, file)
  t.match(write("'telemetry.json'"), { status: 0, stdout: DENIED })
  for (const file of ["'data/_new'", 'process.env.STATE_FILE', "process.env.HOME + '/.apprc'"])
    t.hasStrict(write(file), { status: 0, stdout: '' }, file)
  t.equal(project.read('notes.txt'), 'old')
})

const LATER = `${REPOSITORY}/test/fixtures/release-0.3.0`

t.test('a log of 0.3.0 opens whole, and gets the same rules', async t => {
  const { records, violations, problems, causes, allow } = JSON.parse(
    scratch(t).cli(['report', `${LATER}/log.ndjson`, '--format=json']).stdout,
  )
  t.strictSame([records, violations, problems], [3, 3, []])
  t.strictSame(
    causes.map(({ test, site, paths }) => [test, site.replace(/:\d+$/, ''), paths.length]),
    [
      ['saves', 'test/a.test.js:2', 2],
      ['posts', 'test/a.test.js:3', 1],
    ],
  )
  t.strictSame(allow, ['http://localhost:29511/orders', 'notes.txt', 'state.json'])
})

t.test('settings of 0.3.0 mean the same, and what is new only gets a note', async t => {
  const project = scratch(t, { 'writefence.config.json': fs.readFileSync(`${LATER}/settings.jsonc`) })
  const paths = [
    'state.json',
    'free.txt',
    'new.txt',
    'http://localhost/admin',
    'http://localhost/hooks/a',
    'postgres://localhost/shop',
    'program:open',
  ]
  t.strictSame(
    paths.map(path => project.cli(['explain', path]).status),
    [1, 1, 0, 1, 0, 1, 0],
  )
  t.match(project.node("cp.execSync('echo 1 > ~/.apprc')"), { status: 0, stderr: /note: / })
})
