import t from 'tap'
import { scratch, STATE, symlink } from '../support/project.mjs'

const APP = {
  'app.cjs':
    "const fs = require('fs'), file = process.env.STATE ?? 'state.json'; fs.appendFileSync(file, 'x'); console.log(fs.readFileSync(file, 'utf8'))",
}
const spawnApp = env => `cp.spawnSync(process.execPath, ['app.cjs'], { stdio: 'inherit', env: ${env} });`

for (const via of ['hook', 'run']) {
  t.test(`every process shares one private copy (${via})`, async t => {
    const project = scratch(t, APP).settings({ deny: 'state.json', redirect: { STATE: 'state.json' } })
    const code = `require('./app.cjs'); ${spawnApp('{}')} ${spawnApp("{ STATE: 'state.json' }")} cp.execSync('printf x >> "$STATE"', { env: {} }); ${spawnApp('undefined')}`
    const result = project.node(code, { via, env: { STATE: 'state.json' } })
    t.hasStrict(result, { status: 0, stderr: '', stdout: ['x', 'xx', 'xxx', 'xxxxx'].map(end => `${STATE}${end}\n`).join('') })
    t.strictSame([project.read('state.json'), project.leftovers()], [STATE, []])
  })
}

t.test('a different value set during the run is kept', async t => {
  const project = scratch(t, APP).settings({ redirect: { STATE: 'state.json' } })
  t.equal(project.node(spawnApp("{ STATE: 'free.txt' }")).stdout, 'freex\n')
})

t.test("a folder's copy has no link back to the real data", async t => {
  const project = scratch(t, { 'data/link': symlink('../state.json'), 'data/loop': symlink('.') })
  const before = project.snapshot()
  const result = project.sh('cd "$DATA"; cat sub/b.txt; echo x > link; rm a.txt', { via: 'run', flags: ['--redirect', 'DATA=data'] })
  t.hasStrict(result, { status: 0, stdout: 'b', stderr: '' })
  t.strictSame(project.snapshot(), before)
})

t.test('a path that does not exist gets a place where it can be made', async t => {
  const project = scratch(t, APP).settings({ redirect: { STATE: 'data/new.json' } })
  t.hasStrict(project.node("require('./app.cjs')"), { status: 0, stdout: 'x\n' })
  t.equal(project.read('data/new.json'), undefined)
})
