import fs from 'node:fs'
import t from 'tap'
import { NODE, needs } from '../../support/machine.mjs'
import { scratch, until } from '../../support/project.mjs'

const shell = line => `cp.execSync(${JSON.stringify(line)})`

for (const [op, line, file] of [
  ['changed', 'echo x > state.json', 'state.json'],
  ['changed', 'cp -p state.json was; tr a-z A-Z < was 1<> state.json; touch -r was state.json', 'state.json'],
  ['changed', 'chmod 600 data/a.txt', 'data/a.txt'],
  ['added', 'echo x > data/sub/new', 'data/sub/new'],
  ['removed', 'rm data/sub/b.txt', 'data/sub/b.txt'],
]) {
  t.test(`finds what the hook can't see: ${line}`, async t => {
    const project = scratch(t)
    const { status, stderr, violations } = project.node(shell(line))
    t.equal(status, 1)
    t.match(violations, { length: 1, 0: { event: 'change', layer: 'verify', op, path: project.path(file) } })
    t.match(stderr, /These programs ran[^]*main\.cjs:1[^]*live app/)
  })
}

for (const [title, options, events] of [
  ['audit', { mode: 'audit' }, 1],
  ['warn', { env: { WRITEFENCE_VERIFY: 'warn' } }, 1],
  ['off', { env: { WRITEFENCE_VERIFY: 'off' } }, 0],
]) {
  t.test(`${title} leaves the status alone`, async t => {
    const { status, records } = scratch(t).node(shell('echo x > state.json'), options)
    t.strictSame([status, records.filter(record => record.event === 'change').length], [0, events])
  })
}

t.test('reading, and writing what is allowed, are no changes', async t => {
  const project = scratch(t).settings({ deny: 'data', allow: 'data/cache/deep' })
  t.hasStrict(project.node(shell('cat data/a.txt; mkdir -p data/cache/deep; echo x > data/cache/deep/x')), { status: 0, stderr: '' })
})

t.test('under node --test a file that is a root only warns', async t => {
  const { status, records } = scratch(t).main(shell('echo x > state.json')).exec([NODE, '--test', 'main.cjs'])
  t.equal(status, 0)
  t.match(records.at(-1), { event: 'change', violation: false })
})

t.test('under the kernel layer a change from outside is a notice', needs('linux'), async t => {
  const project = scratch(t)
  const run = project.start(['sh', '-c', 'echo ready; read go'], { via: 'run' })
  await until(() => run.output.stdout)
  project.write({ 'state.json': 'from a live app' })
  run.stdin.end('\n')
  t.match(await run.ended, { status: 0, stderr: /outside the run/, records: [{ event: 'notice', layer: 'verify' }] })
})

t.test('changes to a few built-in files are warnings', needs('git'), async t => {
  const project = scratch(t, { '.env': 'A=1' })
  project.git('init')
  const { status, stderr } = project.node(shell('echo >> .git/config; echo >> ~/.gitconfig; echo > .env; echo > .git/hooks/pre-commit'))
  t.equal(status, 0)
  for (const name of ['.git/config', '~/.gitconfig', '.env']) t.match(stderr, `  ${name}  `)
  t.match(stderr, '4 protected paths changed')
})

t.test('it says when the walk hits its bound', async t => {
  const project = scratch(t)
  for (let n = 0; n < 20_100; n++) fs.writeFileSync(project.path(`data/sub/${n}`), '')
  t.match(project.node(''), { status: 0, stderr: /hit its bound of 20000 entries in data\/sub/ })
})

t.test('it never walks home', async t => {
  const project = scratch(t, { '../home/notes/a': 'a' }).settings({ deny: '~' })
  t.hasStrict(project.node(shell('echo b > ~/notes/a')), { status: 0, stderr: '' })
})
