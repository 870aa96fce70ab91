// What an earlier run made, and nobody has changed since, is the run's own.
import fs from 'node:fs'
import t from 'tap'
import { needs, NODE } from '../support/machine.mjs'
import { processesOf } from '../support/processes.mjs'
import { scratch, symlink, until } from '../support/project.mjs'

const CLEAN = { status: 0, stdout: '', stderr: '' }
const LEAVES =
  "fs.mkdirSync('test/work', { recursive: true }); for (const name of ['test/work/a', 'test/.conf']) fs.writeFileSync(name, 'fixture')"

function checkout(t) {
  const project = scratch(t, { 'test/a.js': 'code', 'notes.txt': 'mine' }).settings({ defaults: 'wide' })
  project.git('init')
  return project
}
const memoryOf = project => project.path(`.git/${fs.readdirSync(project.path('.git')).find(name => name.includes('writefence'))}`)

for (const [title, how] of Object.entries({
  hook: {},
  run: { via: 'run' },
  shadow: { via: 'run', mode: 'shadow', flags: ['--kernel=require'] },
})) {
  t.test(`a later run may rewrite it, until someone else changes it (${title})`, needs('linux', 'git'), async t => {
    const project = checkout(t)
    for (let run = 0; run < 3; run++) t.hasStrict(project.node(LEAVES, how), CLEAN)
    t.notMatch(project.git('status', '--porcelain', '--ignored', '-uall').stdout, /writefence-/, 'git does not see the memory')
    project.write({ 'test/.conf': 'mine now', 'test/work/mine': 'mine' })
    const removals = "for (const name of ['test/work/a', 'test/work/mine', 'test/.conf']) try { fs.unlinkSync(name) } catch {}"
    t.equal(project.node(removals, how).violations.length, 2)
    t.strictSame([project.read('test/.conf'), project.read('test/work/mine')], ['mine now', 'mine'])
  })
}

for (const via of ['hook', 'run']) {
  t.test(`so is what a killed run left (${via})`, needs('linux', 'git'), async t => {
    const project = checkout(t).main(`${LEAVES}; console.log('up'); fs.readFileSync(0)`)
    const run = project.start([NODE, 'main.cjs'], { via })
    await until(() => run.output.stdout)
    run.kill('SIGKILL')
    run.stdin.end()
    await until(() => processesOf(project).length === 0 && project.leftovers().length === 0)
    t.hasStrict(project.node(LEAVES, { via }), CLEAN)
  })

  t.test(`an older file that a run replaced or moved never becomes a run's own (${via})`, needs('git'), async t => {
    const project = checkout(t)
    const replace =
      "fs.unlinkSync('test/a.js'); fs.writeFileSync('test/a.js', 'x'); fs.mkdirSync('own'); fs.renameSync('notes.txt', 'own/notes.txt')"
    project.node(replace, { via, mode: 'audit' })
    t.equal(
      project.node("for (const name of ['test/a.js', 'own/notes.txt']) try { fs.unlinkSync(name) } catch {}", { via }).violations.length,
      2,
    )
  })
}

t.test("what a shell's line plainly makes is remembered with the hook alone, and outside git too", async t => {
  const project = scratch(t).settings({ defaults: 'wide' })
  for (let run = 0; run < 3; run++)
    t.hasStrict(project.node("cp.execSync('mkdir -p work && date > work/a && date > b'); fs.appendFileSync('b', 'x')"), CLEAN)
})

t.test('a memory that is damaged or cannot be written frees nothing and fails nothing', needs('git'), async t => {
  const project = checkout(t)
  project.node(LEAVES)
  const memory = memoryOf(project)
  fs.writeFileSync(memory, '["/notes.txt"]\n["/notes.txt",null]\n7\n\0\0{"cut')
  t.equal(project.node("fs.unlinkSync('notes.txt')").status, 1)
  for (const run of [1, 2]) t.hasStrict(project.node("fs.writeFileSync('new', 'x')"), CLEAN, `run ${run}`)
  fs.rmSync(memory)
  project.write({ [memory]: symlink(project.path('notes.txt')) })
  t.hasStrict(project.node("fs.writeFileSync('newer', 'x')"), CLEAN)
  t.strictSame([project.node("fs.unlinkSync('notes.txt')").status, project.read('notes.txt')], [1, 'mine'])
})

t.test('runs at once each keep what they made', needs('git'), async t => {
  const project = checkout(t).main("fs.writeFileSync('made-' + process.argv[2], 'x')")
  const all = () => Promise.all([1, 2, 3, 4].map(n => project.start([NODE, 'main.cjs', n]).ended))
  for (const result of [...(await all()), ...(await all())]) t.hasStrict(result, CLEAN)
})

t.test('the memory is bounded, and says when it is full', needs('git'), async t => {
  const project = checkout(t)
  const many = n => `fs.mkdirSync('many-${n}'); for (let n = 0; n < 5100; n++) fs.writeFileSync('many-${n}/' + n, '')`
  for (const n of [1, 2, 3]) t.match(project.node(many(n)), { status: 0, stderr: /more than 5000 new files/ })
  t.ok(fs.readFileSync(memoryOf(project), 'utf8').split('\n').length <= 10_002)
})
