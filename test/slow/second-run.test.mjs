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
    t.strictSame(
      project.node(removals, how).violations.map(({ why }) => why),
      ['unknown', 'changed'],
    )
    t.strictSame([project.read('test/.conf'), project.read('test/work/mine')], ['mine now', 'mine'])
  })
}

const ifThere = (name, code) => `if (fs.existsSync('${name}')) { ${code} };`
const HABITS = {
  'rotates a file to a backup': `${ifThere('a', "fs.renameSync('a', 'a.prev')")} fs.writeFileSync('a', '1')`,
  'rotates a folder': `fs.rmSync('prev', { recursive: true, force: true }); ${ifThere('new', "fs.renameSync('new', 'prev')")}
    fs.mkdirSync('new/deep', { recursive: true }); fs.writeFileSync('new/deep/a', '1')`,
  'moves an output aside': `fs.rmSync('prev', { recursive: true, force: true }); ${ifThere('dist', "fs.renameSync('dist', 'prev')")}
    fs.mkdirSync('dist'); fs.writeFileSync('dist/a', '1')`,
  'writes a file and links it anew': "fs.appendFileSync('a', '1'); fs.rmSync('b', { force: true }); fs.linkSync('a', 'b')",
  'links a backup and replaces the file': `fs.rmSync('b', { force: true }); ${ifThere('a', "fs.linkSync('a', 'b')")}
    fs.writeFileSync('next', '1'); fs.renameSync('next', 'a')`,
  'rebuilds a folder with the same contents': `fs.rmSync('gen', { recursive: true, force: true })
    fs.mkdirSync('gen/empty', { recursive: true }); fs.writeFileSync('gen/a', 'same')`,
  'makes a program executable': `${ifThere('tool', "fs.chmodSync('tool', 0o755); fs.readFileSync('tool')")} fs.writeFileSync('tool', '1', { mode: 0o755 })`,
}
for (const [habit, code] of Object.entries(HABITS))
  t.test(`a test that ${habit} is clean on every run`, needs('linux', 'git'), async t => {
    for (const how of [{}, { via: 'run' }, { via: 'run', mode: 'shadow' }]) {
      const project = checkout(t)
      t.hasStrict(
        [1, 2, 3, 4].map(() => project.node(code, how)),
        [CLEAN, CLEAN, CLEAN, CLEAN],
        JSON.stringify(how),
      )
    }
  })

t.test('with no kernel layer, what an unseen program made is remembered if git ignores it', needs('git'), async t => {
  const project = checkout(t).write({
    '.gitignore': 'bundle',
    'build.sh': 'mkdir -p bundle/deep; echo 1 > bundle/deep/a.js; echo 1 >> other.js',
  })
  const build = "cp.execSync('sh build.sh');"
  const clean = "fs.rmSync('bundle', { recursive: true, force: true });"
  for (const code of [build, clean + build, build, clean + build]) t.equal(project.node(code).status, 0, code)
  t.equal(project.node("fs.rmSync('other.js')").status, 1)
})

t.test('where times are whole seconds, what a run made is remembered too', needs('root', 'unshare', 'mkfs.ext4', 'git'), async t => {
  const project = checkout(t).main(HABITS['rebuilds a folder with the same contents'])
  const line = `truncate -s 16m ../image && mkfs.ext4 -qI 128 ../image > /dev/null 2>&1 && mkdir ../disk && mount -o loop ../image ../disk || exit 99
    cp -a . ../disk/app && cd ../disk/app && for run in 1 2 3; do node main.cjs; done; node -e "fs.rmSync('notes.txt')" 2> /dev/null; cat notes.txt`
  t.hasStrict(project.exec(['unshare', '-m', 'sh', '-c', line]), { stdout: 'mine', stderr: '' })
})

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
