// What a user does after the first red run.
import t from 'tap'
import { needs, NODE } from '../support/machine.mjs'
import { DENIED, FOLDER, scratch, until } from '../support/project.mjs'

const APP = { '../home/.app': FOLDER }
const IN_APP = "const folder = process.env.HOME + '/.app/', random = require('crypto');"
const LEAKS = {
  'a plain write': "fs.writeFileSync(folder + 'a.json', 'x')",
  'a temp name with digits':
    "const temp = folder + 'a.json.' + random.randomInt(1e8, 1e9); fs.writeFileSync(temp, 'x'); fs.renameSync(temp, folder + 'a.json')",
  'a hidden temp name with a UUID':
    "const temp = folder + '.a.json.' + random.randomUUID() + '.tmp'; fs.writeFileSync(temp, 'x'); fs.renameSync(temp, folder + 'a.json')",
  'a temp name with the pid and base 36':
    "const temp = folder + 'a.json.tmp-' + process.pid + Math.random().toString(36).slice(2); fs.writeFileSync(temp, 'x'); fs.renameSync(temp, folder + 'a.json')",
  'a name with a UUID in it': "fs.writeFileSync(folder + random.randomUUID() + '.json', 'x')",
  'a name with the time in it': "fs.writeFileSync(folder + 'backup-' + Date.now() + '.json', 'x')",
  'a temp folder': "fs.rmdirSync(fs.mkdtempSync(folder + 'work-'))",
}

for (const [title, code] of Object.entries(LEAKS)) {
  t.test(`the suggested rule works the first time, for ${title}`, async t => {
    const project = scratch(t, APP)
    project.settings({ allow: JSON.parse(/"allow": (\[.*\])/.exec(project.node(IN_APP + code).stderr)[1]) })
    t.hasStrict(project.node(IN_APP + code), { status: 0, stdout: '', stderr: '' })
    t.equal(project.node(`${IN_APP} fs.writeFileSync(folder + 'b.json', 'x')`).status, 1, 'a neighbour stays protected')
  })
}

t.test('it names the variable that a path came from, and that advice works', async t => {
  const project = scratch(t)
  const attempt = () => project.node("fs.writeFileSync(process.env.STORE + '/a.txt', 'x')", { env: { STORE: project.path('data') } })
  project.settings({ deny: 'data', redirect: JSON.parse(/"redirect": (\{.*\})/.exec(attempt().stderr)[1]) })
  t.hasStrict(attempt(), { status: 0, stdout: '', stderr: '' })
  t.equal(project.read('data/a.txt'), 'a')
})

t.test('it clears no test when a daemon may have written for it', needs('linux'), async t => {
  const project = scratch(t)
  const run = project.start(['sh', '-c', 'echo up; read line'], { via: 'run' })
  await until(() => run.output.stdout)
  project.write({ 'state.json': 'from a daemon' })
  run.stdin.end('\n')
  t.match((await run.ended).stderr, 'A test may still be the cause')
})

for (const via of ['hook', 'run']) {
  t.test(`a quiet rule blocks and logs, and fails nothing (${via})`, async t => {
    const project = scratch(t, APP).settings({ quiet: '~/.app' })
    const result = project.node(IN_APP + LEAKS['a plain write'], { via })
    t.hasStrict(result, { status: 0, stdout: `${DENIED}\n`, stderr: '', records: [{ action: 'blocked', violation: false }] })
    t.equal(project.read('../home/.app/a.json'), undefined)
  })
}

t.test('status() says whether and how a process is fenced', needs('linux'), async t => {
  const status = options => JSON.parse(scratch(t).node("console.log(JSON.stringify(require('writefence').status()))", options).stdout)
  t.strictSame(status({ via: 'none' }), { fenced: false, layers: [] })
  t.strictSame(status({ mode: 'audit' }), { fenced: true, mode: 'audit', layers: ['hook'] })
  t.strictSame(status({ via: 'run' }), { fenced: true, mode: 'strict', layers: ['hook', 'kernel'] })
})

t.test('withoutHook() gives a child a clean environment, and the kernel layer still fences it', needs('linux'), async t => {
  const code = `const { withoutHook } = require('writefence'), options = { env: { ONLY: '1' }, stdio: 'inherit' }
    withoutHook(() => cp.spawnSync('/usr/bin/env', options)); withoutHook(() => cp.spawnSync('${NODE}', ['write.cjs'], options))`
  t.match(scratch(t).node(code, { via: 'run' }), { status: 1, stdout: /^ONLY=1\n$/, violations: [{ layer: 'kernel', action: 'blocked' }] })
})

const pasted = (stderr, key) => JSON.parse(`{${new RegExp(`"${key}": (?:\\[.*?"\\]|\\{.*\\}|"\\w+")`).exec(stderr)[0]}}`)
const CLEAN = { status: 0, stdout: '', stderr: '' }

t.test('one rule covers an ignored folder, and one whose every file was hit', needs('git'), async t => {
  const files = { '.gitignore': '.work', '.work/a/1': '', '.work/b': '', 'cases/1': '', 'cases/2': '', 'src/1': '', 'src/2': '' }
  const project = scratch(t, files).settings({ defaults: 'wide' })
  project.git('init')
  const code = `for (const name of ['cases/1', 'cases/2', 'src/1']) try { fs.writeFileSync(name, 'x') } catch {}
    for (const name of ['.work/a/1', '.work/b']) fs.writeFileSync(name, 'x')`
  const advice = pasted(project.node(code).stderr, 'allow')
  t.strictSame(advice.allow, ['.work', 'cases', 'src/1'])
  t.hasStrict(project.settings({ defaults: 'wide', ...advice }).node(code), CLEAN)
})

t.test('"redirect" is advised only for a variable that it would work on', async t => {
  const project = scratch(t)
  const setByTest = "process.env.PM2_HOME = path.resolve('data'); fs.writeFileSync(process.env.PM2_HOME + '/a', '')"
  t.notMatch(project.node(setByTest).stderr, /redirect/)
  t.notMatch(project.node("fs.writeFileSync('data/a', '')", { env: { NODE_ENV: 'data' } }).stderr, /NODE_ENV/)
})

t.test('a scratch home, shadow mode and the end of a note work as they are printed', needs('linux', 'git'), async t => {
  const project = scratch(t, { ...APP, '.gitignore': 'free.txt' })
  const inHome = "fs.writeFileSync(process.env.HOME + '/a', '')"
  t.hasStrict(project.settings(pasted(project.node(inHome).stderr, 'home')).node(inHome), CLEAN)

  project.git('init')
  const ignored = "fs.writeFileSync('free.txt', String(Math.random()))"
  const note = project.settings({}).node(ignored).stderr
  t.equal(project.settings(pasted(note, 'deny')).node(ignored).status, 1)
  t.hasStrict(project.settings({ allow: pasted(note, 'deny').deny }).node(ignored), CLEAN)

  const flags = /`writefence run (.*?)`/.exec(project.settings({ deny: 'free.txt' }).node(ignored).stderr)[1].split(' ')
  const shadowed = project.node(ignored, { via: 'run', flags })
  t.strictSame([shadowed.status, shadowed.stderr.includes('--mode shadow')], [0, false], 'and shadow mode is not offered again')
})

t.test('for a signal it offers no copy, and its rule works', needs('linux'), async t => {
  const project = scratch(t).settings({ defaults: 'wide' })
  const code = `process.kill(${project.start(['sleep', '60'], { via: 'none' }).pid}, 'SIGCONT')`
  const { stderr } = project.node(code)
  t.notMatch(stderr, /shadow|a copy/)
  t.hasStrict(project.settings({ defaults: 'wide', ...pasted(stderr, 'allow') }).node(code), CLEAN)
})

t.test('only a build tool or a formatter is called one', async t => {
  const tool = "try { require('fs').writeFileSync('free.txt', '') } catch {}"
  const project = scratch(t, { 'node_modules/prettier/cli.js': tool, 'node_modules/seeder/cli.js': tool }).settings({ defaults: 'wide' })
  t.match(project.exec([NODE, 'node_modules/prettier/cli.js']).stderr, 'a build or a formatter')
  t.notMatch(project.exec([NODE, 'node_modules/seeder/cli.js']).stderr, 'a build or a formatter')
})

t.test("in shadow mode git's lock files go by the file that they replace", needs('linux', 'git'), async t => {
  const project = scratch(t).settings({})
  project.git('init')
  const attempt = () => project.sh('git config a.b c', { via: 'run', mode: 'shadow' })
  const { stderr } = attempt()
  t.match(stderr, /^ +\.git\/config {2}\(/m)
  t.notMatch(stderr, /^ +\.git\/config\.lock/m)
  project.settings(pasted(stderr, 'allow'))
  t.hasStrict(attempt(), CLEAN)
})
