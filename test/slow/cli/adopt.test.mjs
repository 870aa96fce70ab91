// `writefence init -- COMMAND`
import t from 'tap'
import { CLI, needs, NODE } from '../../support/machine.mjs'
import { scratch, STATE, symlink, until } from '../../support/project.mjs'

const SETTINGS = '{\r\n\t// ours\r\n\t"deny": ["state.json", "data"], // live\r\n}\r\n'
const adopt = (project, env) => project.cli(['init', '--', NODE, 'main.cjs'], { env })

t.test('it applies one harmless cure after another, and keeps what the settings held', async t => {
  const project = scratch(t, { 'writefence.config.json': SETTINGS })
  project.main("fs.writeFileSync(process.env.HOME + '/.apprc', ''); fs.writeFileSync(process.env.STORE, '')")
  const env = { STORE: project.path('state.json') }
  t.match(adopt(project, env), { status: 0, stdout: /Round 1[^]*Set home[^]*Round 2[^]*Set redirect.STORE[^]*Round 3[^]*is clean/ })
  t.match(project.read('writefence.config.json'), /\/\/ ours\r\n[^]*"deny": \[\s*"state.json",\s*"data"\s*\], \/\/ live/)
  t.hasStrict(project.exec([NODE, 'main.cjs'], { env }), { status: 0, stdout: '', stderr: '' })
  t.strictSame([project.read('state.json'), project.read('../home/.apprc')], [STATE, undefined])
})

t.test('it lists what is left, and permits nothing', async t => {
  const project = scratch(t, { 'writefence.config.json': null }).main("fs.unlinkSync('free.txt')")
  t.match(adopt(project), { status: 1, stdout: /Round 1[^]*These are left.*\n {2}"free.txt"/ })
  t.strictSame([project.read('free.txt'), JSON.parse(project.read('writefence.config.json')).allow], ['free', undefined])
})

t.test('it stops after five rounds', async t => {
  const names = ['A', 'B', 'C', 'D', 'E', 'F']
  const project = scratch(t).main(`for (const name of ${JSON.stringify(names)}) fs.writeFileSync(process.env[name], '')`)
  const { status, stdout } = adopt(project, Object.fromEntries(names.map(name => [name, `data/${name}`])))
  t.strictSame([status, stdout.match(/^Round/gm).length], [1, 5])
})

t.test('at a terminal it asks about each place', needs('linux', 'script'), async t => {
  const project = scratch(t, {
    'package.json': '{ "writefence": { "defaults": "wide", "allow": "data" } }',
    'writefence.config.json': null,
  })
  project.main("fs.writeFileSync('free.txt', 'new')")
  const run = project.start(['script', '-qec', `${NODE} ${CLI} init -- ${NODE} main.cjs`, '/dev/null'], { via: 'none' })
  await until(() => run.output.stdout.includes('[a]llow'))
  run.stdin.write('a\n')
  t.equal((await run.ended).status, 0)
  t.strictSame(JSON.parse(project.read('package.json')).writefence.allow, ['data', 'free.txt'])
})

t.test('plain init passes flags on, and knows a pytest project', async t => {
  const { stdout } = scratch(t, { 'package.json': '{ "scripts": { "test": "a --flag && b" } }' }).cli(['init'])
  t.match(stdout, '"test": "writefence run -- npm run unfenced:test --",\n  "unfenced:test": "a --flag && b"')
  const python = scratch(t, { 'package.json': null, 'tests/test_a.py': '' }).cli(['init']).stdout
  t.strictSame([python.includes('run -- pytest'), python.includes('node --test')], [true, false])
})

t.test('it takes back a cure that cured nothing, and lists what a scratch home took in', async t => {
  const project = scratch(t, { 'writefence.config.json': SETTINGS })
  project.main(`fs.writeFileSync(${JSON.stringify(`${project.home}/.apprc`)}, '')`)
  t.match(adopt(project), { status: 1, stdout: /Set home[^]*Took back home[^]*These are left/ })
  t.equal(project.read('writefence.config.json'), SETTINGS)

  project.main("require('node:test')('saves', () => cp.execSync('mkdir ~/.app && echo 1 > ~/.app/a'))")
  t.match(adopt(project), { status: 0, stdout: /took these in.*\n {2}~\/\.app\/a +saves\n/ })
  const { stderr, records } = project.node("fs.writeFileSync(process.env.HOME + '/.apprc', '')")
  t.equal(stderr, '')
  t.match(records, [{ op: 'scratch-home', path: `${project.home}/.apprc`, violation: false }])
})

t.test('--write fences what was checked, keeps the layout, and changes nothing the second time', async t => {
  const manifest = scripts => `\ufeff{\r\n\t"files": ["a",  "b"],\r\n\t"scripts": {\r\n\t\t${scripts.join(',\r\n\t\t')}\r\n\t}\r\n}`
  const project = scratch(t, {
    'package.json': manifest(['"pree2e": "node main.cjs"', '"e2e": "node -p 1"', '"start": "node ."']),
    'node_modules/.bin/writefence': symlink(CLI),
  }).main("if (process.env.LEAK) fs.writeFileSync('state.json', '')")
  const expected = [
    '"e2e": "writefence run -- npm run unfenced:e2e --"',
    '"preunfenced:e2e": "node main.cjs"',
    '"unfenced:e2e": "node -p 1"',
    '"start": "node ."',
  ]
  t.match(project.cli(['doctor']).stdout, /"pree2e" is not fenced.*npm run e2e\n.*"e2e" is not fenced/)
  for (const round of ['first', 'second']) {
    t.equal(project.cli(['init', '--write', '--', 'npm', 'run', 'e2e']).status, 0)
    t.equal(project.read('package.json'), manifest(expected), round)
  }
  t.notMatch(project.cli(['doctor']).stdout, 'is not fenced')
  t.equal(project.exec(['npm', 'run', 'e2e'], { via: 'none', env: { LEAK: '1' } }).status, 1)
  t.equal(project.read('state.json'), STATE)
})

t.test('a cure that works stays, beside one that is taken back', async t => {
  const project = scratch(t).settings({ deny: ['data'], reads: 'block' })
  project.main(
    `try { fs.readFileSync(process.env.STORE + '/a.txt') } catch {}; fs.writeFileSync(${JSON.stringify(`${project.home}/.apprc`)}, '')`,
  )
  t.match(adopt(project, { STORE: project.path('data') }), { status: 1, stdout: /Took back home/ })
  t.strictSame(JSON.parse(project.read('writefence.config.json')), { redirect: { STORE: 'data' }, deny: ['data'], reads: 'block' })
})

t.test('settings that were edited during a round are not put back', async t => {
  const project = scratch(t).settings({ allow: ['writefence.config.json'] })
  project.main(`fs.appendFileSync('writefence.config.json', '// mine'); fs.writeFileSync(${JSON.stringify(`${project.home}/.apprc`)}, '')`)
  t.match(adopt(project).stdout, 'remove it yourself')
  t.match(project.read('writefence.config.json'), '// mine// mine')
})

t.test('--write makes no script of a command that has failed', async t => {
  const project = scratch(t, { 'package.json': '{}' })
  t.match(project.cli(['init', '--write', '--', 'no-such-runner']), { status: 1, stdout: 'left as it is' })
  t.equal(project.read('package.json'), '{}')
})

for (const [name, written] of [
  ['state.json', 'state.json'],
  ['../home/.apprc', '~/.apprc'],
])
  t.test(`a redirect of ${written} also holds where the variable is unset`, async t => {
    const project = scratch(t).main("fs.writeFileSync(process.env.STORE, 'changed')")
    const before = project.read(name)
    t.equal(adopt(project, { STORE: project.path(name) }).status, 0)
    t.strictSame(JSON.parse(project.read('writefence.config.json')).redirect, { STORE: written })
    t.hasStrict(project.exec([NODE, 'main.cjs']), { status: 0, stdout: '', stderr: '' })
    t.equal(project.read(name), before)
  })

t.test('a cure is named if the command fails after it', async t => {
  const project = scratch(t, { '../home/.apprc': 'real', 'main.cjs': 'process.exit(3)' })
  t.match(adopt(project), { status: 1, stdout: /failed \(status 3\).*again.\n(?!The cause)/ })
  project.write({
    'main.cjs': "const fs = require('fs'), file = process.env.HOME + '/.apprc'; fs.writeFileSync(file, fs.readFileSync(file))",
  })
  t.match(adopt(project), { status: 1, stdout: /failed \(status 1\).*\nThe cause may be home "scratch"/ })
})

t.test('a redirect to another part of a monorepo moves with the checkout', async t => {
  const project = scratch(t, { 'app/package.json': '{ "writefence": { "deny": "../data" } }' }, 'home/repo')
  project.git('init')
  project.main("fs.writeFileSync(process.env.STORE, 'changed')")
  t.equal(project.cli(['init', '--', NODE, '../main.cjs'], { cwd: 'app', env: { STORE: project.path('data/a.txt') } }).status, 0)
  t.strictSame(JSON.parse(project.read('app/package.json')).writefence.redirect, { STORE: '../data/a.txt' })
})
