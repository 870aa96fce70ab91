// A limit, an error or an odd way of ending must never let a protected write pass in silence, or cost data.
import fs from 'node:fs'
import t from 'tap'
import { blocks } from '../../support/cases.mjs'
import { needs, NODE } from '../../support/machine.mjs'
import { manyFiles, scratch, STATE, symlink, until } from '../../support/project.mjs'

const NO_VERIFY = { WRITEFENCE_VERIFY: 'off' }

blocks(t, {
  'a write from a folder that was removed':
    "fs.mkdirSync('gone'); process.chdir('gone'); fs.rmdirSync('../gone'); fs.writeFileSync('../state.json', 'x')",
  'a removal with stack traces turned off': {
    code: "Error.stackTraceLimit = 0; Error.prepareStackTrace = () => 'none'; await fs.promises.rm('src', { recursive: true })",
    files: { 'src/a.js': '', 'src/z/live.db': '', 'writefence.config.json': '{ "deny": "src/z/live.db" }' },
    watch: ['src'],
  },
})

t.test('a removal through a reference from before the hook loses nothing', async t => {
  const project = scratch(t, { 'early.cjs': "globalThis.rm = require('fs').promises.rm", 'src/a.js': '', 'src/z/live.db': '' }).settings({
    deny: 'src/z',
  })
  const before = project.snapshot(['src'])
  const { status } = project.main("await rm('src', { recursive: true })").exec([NODE, '--require=./early.cjs', 'main.cjs'])
  t.strictSame([status, project.snapshot(['src'])], [1, before])
})

t.test('rm -rf of a home leaves the checkout inside it whole', needs('linux'), async t => {
  const project = scratch(t, {}, 'home/code/project')
  const before = project.snapshot(['.'])
  t.equal(project.sh('rm -rf "$HOME"; true', { via: 'run' }).status, 1)
  t.strictSame(project.snapshot(['.']), before)
})

t.test('a program that is refused inside a tree keeps the rest of that tree, and may remove others', needs('linux', 'python3'), async t => {
  const script = `import os
def remove(folder, *names):
    fd = os.open(folder, os.O_RDONLY)
    for name in names:
        try: os.unlink(name, dir_fd=fd)
        except PermissionError: print(name)
    os.close(fd)
remove("tree", "before", "live.db", "after")
remove("other", "a")`
  const project = scratch(t, { 'tree/before': '', 'tree/live.db': '', 'tree/after': '', 'other/a': '' }).settings({ deny: 'tree/live.db' })
  t.match(project.exec(['python3', '-I', '-c', script], { via: 'run' }), { status: 1, stdout: 'live.db\nafter\n' })
  t.strictSame(
    ['tree/before', 'tree/live.db', 'tree/after', 'other/a'].map(name => project.read(name)),
    [undefined, '', '', undefined],
  )
})

t.test('a folder that cannot be listed for lack of descriptors is not renamed', async t => {
  const project = scratch(t, { 'store/a/live.db': 'live' }).settings({ deny: 'store/**/*.db' })
  project.main("try { for (;;) fs.openSync('/dev/null') } catch {}\nfs.renameSync('store/a', 'moved')")
  t.equal(project.sh('ulimit -n 64; node main.cjs', { env: NO_VERIFY }).status, 1)
  t.equal(project.read('store/a/live.db'), 'live')
})

t.test('one big rule starves neither a small one nor the links that it matches', async t => {
  const project = scratch(t, {
    ...manyFiles(20_100, n => `big/a/${n}`),
    'big/z/y/x.db': symlink('../../../free.txt'),
    'small/a/b.json': '',
  })
  project.settings({ deny: ['big/**/*.db', 'small/**/*.json'] })
  const { violations } = project.node("cp.execSync('echo > small/a/b.json'); fs.writeFileSync('big/z/y/x.db', 'x')")
  t.match(violations, [
    { event: 'write', path: project.path('free.txt') },
    { event: 'change', path: project.path('small/a/b.json') },
  ])
})

t.test('an ignored state file is pointed out after thousands of other changes', needs('git'), async t => {
  const project = scratch(t, { ...manyFiles(2500, n => `made/${n}`), '.gitignore': 'state.json' }).settings({})
  project.git('init')
  const { stderr } = project.node(
    "for (const name of fs.readdirSync('made')) fs.writeFileSync('made/' + name, ''); fs.writeFileSync('state.json', 'x')",
  )
  t.match(stderr, /git-ignored[^]*state\.json/)
})

t.test('the program that wrote is a suspect after hundreds of others', async t => {
  const { stderr } = scratch(t).node(
    "for (let n = 0; n < 250; n++) cp.execSync('A' + n + '=1 true'); cp.execSync('sleep 0.05; echo > state.json; sleep 0.05')",
  )
  t.match(stderr, /ran at about that time.*\n.*echo > state\.json/)
})

t.test('a path longer than the system takes is judged', needs('linux', 'python3'), async t => {
  const project = scratch(t)
  const descend = step => `import os; os.chdir("data")\nfor _ in range(25): ${step}os.chdir("d" * 200)\n`
  project.exec(['python3', '-c', descend('os.mkdir("d" * 200); ')], { via: 'none' })
  for (const flag of ['-B', '-I'])
    t.match(
      project.exec(['python3', flag, '-c', `${descend('')}open("f", "w")`], { via: 'run' }),
      { status: 1, stderr: /PermissionError[^]*blocked 1/ },
      flag,
    )
  project.sh('rm -r data', { via: 'none' })
})

t.test('a child that gives up its privileges is blocked, and fails the run', needs('root'), async t => {
  const project = scratch(t, { 'drop.cjs': "process.setuid(65534); try { require('fs').writeFileSync('state.json', 'x') } catch {}" })
  fs.chmodSync(project.path('state.json'), 0o666)
  t.strictSame([project.node("cp.execSync('node drop.cjs')").status, project.read('state.json')], [1, STATE])
})

t.test('an `exit` that is emitted by hand does not end the run', async t => {
  // In a timer, since under any `--import` Node 20 takes an `exit` during the first script for an unsettled `await`, and exits 13.
  const code = "setTimeout(() => { process.emit('exit', 0); cp.execSync('echo > state.json') }, 20)"
  t.match(scratch(t).node(code), { status: 1, stderr: /no write seen/ })
})

t.test("a run in another pid namespace leaves a live run's folder alone", needs('linux', 'root', 'unshare'), async t => {
  const project = scratch(t).settings({ redirect: { STATE: 'state.json' } })
  const live = project.start([
    NODE,
    '-e',
    "console.error('up'); process.stdin.on('data', () => console.log(fs.existsSync(process.env.STATE)))",
  ])
  await until(() => live.output.stderr)
  t.equal(project.exec(['unshare', '--pid', '--fork', '--mount-proc', NODE, '-e', '']).status, 0)
  live.stdin.end('\n')
  t.equal((await live.ended).stdout, 'true\n')
})

for (const signal of ['SIGINT', 'SIGTERM', 'SIGKILL']) {
  t.test(`a busy root that dies of ${signal} still gives its summary`, async t => {
    const project = scratch(t)
    const run = project.start([NODE, '-e', "require('./write.cjs'); fs.writeSync(1, 'busy'); for (;;);"])
    await until(() => run.output.stdout)
    run.kill(signal)
    t.match(await run.ended, { signal, stderr: /blocked 1 write/ })
    await until(() => project.leftovers().length === 0)
  })
}

t.test('a process that outlives the root is named', needs('linux'), async t => {
  const result = scratch(t).node("cp.spawn('sleep', ['2'], { detached: true, stdio: 'ignore' }).unref()")
  t.match(result, { status: 0, stderr: /outlived the run[^]*sleep 2[^]*main\.cjs:1/ })
})

t.test('report refuses a file of one line that is no log', async t => {
  t.match(scratch(t, { 'results.xml': '<testsuites/>' }).cli(['report', 'results.xml']), { status: 2, stderr: /none of its lines/ })
})

t.test('the hook holds without process.binding', async t => {
  const project = scratch(t, { 'early.cjs': 'delete process.binding' }).main(
    "cp.execFileSync(process.execPath, ['write.cjs'], { env: {} }); fs.unlinkSync('state.json')",
  )
  t.match(project.exec([NODE, '--require=./early.cjs', 'main.cjs']), { status: 1, violations: { length: 2 } })
  t.equal(project.read('state.json'), STATE)
})
