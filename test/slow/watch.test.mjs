// A run that goes on all day, while the user adds, edits and commits files.
import { setTimeout as sleep } from 'node:timers/promises'
import t from 'tap'
import { CLI, needs, NODE } from '../support/machine.mjs'
import { FOLDER, until } from '../support/project.mjs'
import { checkout, NO_KERNEL, undo } from '../support/undo.mjs'

const wide = (t, ...files) => checkout(t, ...files).settings({ defaults: 'wide' })

/** Runs `before`, lets `meanwhile` act from outside the run, and then runs `after`. */
async function interrupted(project, how, before, meanwhile, after = '') {
  const run = project.main(`${before}; console.log('up'); fs.readFileSync(0); ${after}`).start([NODE, 'main.cjs'], how)
  await until(() => run.output.stdout)
  // The kernel layer looks at the disk a moment after a call.
  await sleep(100)
  await meanwhile()
  run.stdin.end()
  return run.ended
}

for (const via of ['hook', 'run']) {
  t.test(`a name that the run has removed or moved away is the user's to make (${via})`, needs('git'), async t => {
    const project = wide(t)
    const before = `fs.mkdirSync('a/deep', { recursive: true }); fs.rmSync('a', { recursive: true }); fs.mkdirSync('b'); fs.renameSync('b', 'moved')
      fs.writeFileSync('c', ''); await fs.promises.unlink('c'); fs.mkdirSync('own/full', { recursive: true }); try { fs.rmdirSync('own') } catch {}`
    const after = "for (const name of ['a', 'b', 'c', 'own']) try { fs.rmSync(name, { recursive: true }) } catch {}"
    const result = await interrupted(project, { via }, before, () => project.write({ 'a/users': 'real', b: FOLDER, c: 'real' }), after)
    t.strictSame(
      result.violations.map(({ path }) => path),
      ['a/users', 'b', 'c'].map(name => project.path(name)),
    )
    t.strictSame(Object.keys(project.snapshot(['a', 'b', 'c', 'own'])), ['a', 'a/users', 'b', 'c'])
  })

  t.test(`a file that is committed during the run is protected from then on (${via})`, needs('git'), async t => {
    const project = wide(t, {}, { 'tmp/a': '', 'tmp/b': 'mine' })
    const result = await interrupted(project, { via }, "fs.rmSync('tmp/a')", () => project.git('add', 'tmp/b'), "fs.rmSync('tmp/b')")
    t.strictSame([result.status, project.read('tmp/b')], [1, 'mine'])
  })
}

t.test("a helper that runs all day neither frees the user's new files nor is blamed for edits", needs('git'), async t => {
  const project = wide(t, { 'helper.sh': 'cat > /dev/null', 'a.js': '', '.gitignore': 'node_modules\n*.cache' })
  const meanwhile = async () => {
    await sleep(2200)
    project.write({ 'notes.md': 'work', 'a.cache': '', 'a.js': 'edited' })
  }
  const after = "fs.rmSync('notes.md'); fs.rmSync('a.cache'); process.exit()"
  const { status, stderr } = await interrupted(project, NO_KERNEL, "cp.spawn('sh', ['helper.sh'])", meanwhile, after)
  t.match({ status, stderr }, { status: 0, stderr: /notes\.md .*perhaps not made by the run/ })
  t.notMatch(stderr, /a\.cache|a\.js|helper\.sh/)
  undo(project)
  t.strictSame([project.read('notes.md'), project.read('a.js')], ['work', 'edited'])
})

t.test('nor does one that has ended since, in this run or in the next', needs('git'), async t => {
  const project = wide(t, { 'helper.sh': 'cat > /dev/null', '.gitignore': 'node_modules\n*.txt\nprivate' })
  const meanwhile = async () => {
    await sleep(2200)
    project.write({ 'notes.md': 'work', 'a.txt': 'work', 'private/a.md': 'work' })
  }
  const after = "helper.stdin.end(); await new Promise(done => helper.on('exit', done)); fs.rmSync('notes.md')"
  const { stderr } = await interrupted(project, NO_KERNEL, "const helper = cp.spawn('sh', ['helper.sh'])", meanwhile, after)
  t.match(stderr, /notes\.md .*perhaps not made by the run/)
  t.equal(project.node("for (const name of ['a.txt', 'private/a.md']) try { fs.rmSync(name) } catch {}").violations.length, 2)
})

t.test('undo leaves what the user wrote under "deny" while no program was running', needs('git'), async t => {
  const project = checkout(t).settings({ deny: ['data'] })
  const { stderr } = await interrupted(project, NO_KERNEL, "cp.execSync('date')", () => project.write({ 'data/a.txt': 'mine' }))
  t.notMatch(stderr, /at about that time|puts back/)
  t.strictSame([undo(project).status, project.read('data/a.txt')], [1, 'mine'])
})

for (const [title, command] of Object.entries({ hook: `${NODE} main.cjs`, run: `${NODE} ${CLI} run -- ${NODE} main.cjs` }))
  t.test(
    `on a terminal each violation is printed once, and changed settings ask for a restart (${title})`,
    needs('script', 'linux', 'git'),
    async t => {
      const project = wide(t, { 'first.js': '', 'second.js': '' })
      project.main(`const write = name => { try { fs.writeFileSync(name, 'x') } catch {} }; write('first.js')
      const timer = setInterval(() => fs.existsSync('../go') && (clearInterval(timer), write('second.js'), setInterval(() => {}, 1000)), 20)`)
      const run = project.start(['script', '-qec', `exec ${command}`, '/dev/null'], {
        via: title === 'run' ? 'none' : 'hook',
        env: { NO_COLOR: '1' },
      })
      await until(() => run.output.stdout.includes('"allow"'))
      project.write({ 'package.json': '{ "name": "renamed" }' })
      t.notMatch(run.output.stdout, 'Restart')
      project.settings({ defaults: 'wide', allow: ['second.js'] }).write({ '../go': '' })
      await until(() => run.output.stdout.includes('writefence.config.json has changed. Restart the run'))
      await sleep(100)
      run.stdin.write('\x03')
      const { stdout } = await run.ended
      t.strictSame(stdout.match(/blocked \d+ write/g), ['blocked 1 write', 'blocked 1 write'])
    },
  )
