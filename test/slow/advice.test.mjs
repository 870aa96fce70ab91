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
