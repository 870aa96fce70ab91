// Settings and a log that release 0.2.0 read and wrote. The expected values are the ones that it gave.
import fs from 'node:fs'
import t from 'tap'
import { REPOSITORY } from '../support/machine.mjs'
import { DENIED, scratch } from '../support/project.mjs'

const RELEASE = `${REPOSITORY}/test/fixtures/release-0.2.0`

t.test('its log opens whole, and gets the same advice', async t => {
  const report = (...flags) => scratch(t).cli(['report', `${RELEASE}/log.ndjson`, ...flags])
  const { records, violations, problems, groups } = JSON.parse(report('--format=json').stdout)
  t.strictSame(
    [records, violations, problems, groups.map(group => group.path)],
    [5, 4, [], ['state.json', 'notes.txt', '/home/dev/.apprc', 'data/a']],
  )
  t.match(report(), { status: 1, stdout: /saves +test\/a\.test\.js:2[^]*take "state\.json" out of "deny"/ })
})

t.test('its settings mean the same', async t => {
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
