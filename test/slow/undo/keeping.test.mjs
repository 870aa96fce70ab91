// What is kept, by each layer, and that keeping never fails a run.
import fs from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import t from 'tap'
import { CLI, needs, NEWEST_TOOLS, NODE } from '../../support/machine.mjs'
import { executable, FOLDER, manyFiles, scratch, STATE, symlink, until } from '../../support/project.mjs'
import { AUDIT, checkout, filesInStore, listed, NO_KERNEL, storeOf, undo } from '../../support/undo.mjs'

const CHANGE = "fs.writeFileSync('state.json', 'changed'); fs.rmSync('data', { recursive: true })"
const PYTHON = "import shutil; open('state.json', 'w').write('changed'); shutil.rmtree('data')"
const SHELL = ['sh', '-c', 'echo changed > state.json; rm -r data']
const WRITERS = {
  Node: [[NODE, '-e', CHANGE], {}],
  'a Worker': [[NODE, '-e', `new worker_threads.Worker("const fs = require('fs'); ${CHANGE}", { eval: true })`], {}],
  'Node under the kernel layer': [[NODE, '-e', CHANGE], { via: 'run' }],
  Python: [['python3', '-c', PYTHON], NO_KERNEL, 'python3'],
  Bun: [[`${NEWEST_TOOLS}/.bin/bun`, '-e', CHANGE], NO_KERNEL],
  'a shell under the kernel layer': [SHELL, { via: 'run' }, 'linux'],
  'a shell that no layer sees': [SHELL, NO_KERNEL],
}
for (const [title, [command, options, ...wanted]] of Object.entries(WRITERS))
  t.test(`what ${title} changed comes back, with its mode and time`, needs(...wanted), async t => {
    const project = scratch(t, { 'data/tool': executable('x'), 'data/link': symlink('a.txt'), 'data/empty': FOLDER })
    const before = project.snapshot(undefined, false)
    fs.utimesSync(project.path('state.json'), 1000, 2000)
    t.match(project.exec(command, { ...AUDIT, ...options }).stderr, '`writefence undo` puts back 5 older files')
    t.strictSame(Object.keys(project.snapshot()), ['state.json'])
    t.hasStrict(undo(project), { status: 0, stderr: '' })
    t.equal(fs.statSync(project.path('state.json')).mtimeMs, 2e6)
    t.strictSame(project.snapshot(undefined, false), before)
  })

t.test("git's changes to the repository come back with no kernel layer", needs('git'), async t => {
  const project = checkout(t, { 'a.js': 'committed' }, { 'a.js': 'work' })
  const head = project.git('rev-parse', 'HEAD').stdout
  project.node("cp.execSync('git -c user.name=a -c user.email=a@example.invalid commit -am second')", AUDIT)
  t.not(project.git('rev-parse', 'HEAD').stdout, head)
  undo(project)
  t.strictSame([project.git('rev-parse', 'HEAD').stdout, project.git('status', '--short', 'a.js').stdout], [head, ' M a.js\n'])
})

for (const options of [{}, { via: 'run' }])
  t.test(`only files that are someone's work are kept (${options.via ?? 'hook'})`, needs('git'), async t => {
    const kept = ['allowed/a', 'dist/tracked.js', 'earlier', 'reports/draft.md', 'state.json']
    const others = ['../tmp/a', '../home/.npm/a', 'node_modules/a', 'coverage/a', 'ignored.log']
    const project = checkout(t, { '.gitignore': 'node_modules\ncoverage\n*.log\nstate.json', 'dist/tracked.js': '' })
    project.write(Object.fromEntries([...kept, ...others].map(name => [name, name === 'earlier' ? null : 'old'])))
    project.settings({ allow: ['allowed', 'state.json', '~/.npm'] }).node("fs.writeFileSync('earlier', 'old')", options)
    const names = JSON.stringify([...kept, ...others, 'own', 'own'])
    t.hasStrict(project.node(`for (const name of ${names}) fs.appendFileSync(name, 'new')`, options), { status: 0, stdout: '' })
    t.strictSame(listed(project), kept)
  })

t.test('a run that changes nothing leaves nothing in the store', async t => {
  const project = scratch(t)
  for (const code of ['', "fs.writeFileSync('state.json', '')", "fs.closeSync(fs.openSync('free.txt', 'r+'))"]) project.node(code)
  t.notOk(fs.existsSync(storeOf(project)))
})

t.test('it can be turned off', async t => {
  const ways = [{ env: { WRITEFENCE_UNDO: '0' } }, { via: 'run', flags: ['--no-undo'] }, { settings: { undo: false } }]
  for (const { settings = {}, ...options } of ways) {
    const project = scratch(t).settings(settings)
    project.node(`${CHANGE}; cp.execSync('date')`, options)
    t.strictSame([project.read('state.json'), filesInStore(project)], ['changed', []])
  }
})

t.test('before an unseen program, only what git lacks is copied, and only once', needs('git'), async t => {
  const project = checkout(t, { 'src/1': 'committed', 'src/2': 'committed' }, { 'draft.md': 'work' })
  const copies = () => filesInStore(project).filter(file => /ahead.*copy$/.test(file))
  project.sh('date', NO_KERNEL)
  const first = copies().map(file => [file, fs.statSync(file).ino])
  const contents = copies().map(file => project.read(file))
  t.strictSame(
    ['work', STATE, 'committed'].map(text => contents.filter(one => one === text).length),
    [1, 1, 0],
  )
  project.sh('date', NO_KERNEL)
  t.strictSame(
    copies().map(file => [file, fs.statSync(file).ino]),
    first,
  )
  project.write({ 'draft.md': 'more work', 'src/1': 'edited' }).sh('rm -r draft.md src', NO_KERNEL)
  undo(project)
  t.strictSame([project.read('draft.md'), project.read('src/1'), project.read('src/2')], ['more work', 'edited', 'committed'])
})

t.test('an edit of the same size gets a new copy, and the old one goes', needs('git'), async t => {
  const project = checkout(t, { 'a.js': 'aaaa' }, { 'draft.md': 'aaaa' })
  await sleep(50)
  project.sh('date', NO_KERNEL)
  project.write({ 'draft.md': 'bbbb', 'a.js': 'bbbb' })
  await sleep(50)
  project.sh('echo cc | tee a.js > draft.md', NO_KERNEL)
  undo(project)
  t.strictSame(
    [project.read('draft.md'), project.read('a.js'), filesInStore(project).some(file => project.read(file) === 'aaaa')],
    ['bbbb', 'bbbb', false],
  )
})

t.test('the limit is for all the files of a run, and git still gives back what it has', needs('git'), async t => {
  const names = ['a', 'b', 'c', 'd']
  const env = { WRITEFENCE_UNDO_SIZE: '32k' }
  for (const code of ["fs.rmSync('notes', { recursive: true })", 'cp.execSync(\'sh -c "rm -r notes"\')']) {
    const project = scratch(t, Object.fromEntries(names.map(name => [`notes/${name}`, name]))).settings({})
    project.node(code, { env })
    t.equal(undo(project).status, 1)
    t.ok(names.filter(name => project.read(`notes/${name}`)).length <= 2, code)
  }
  const project = checkout(t, Object.fromEntries(names.map(name => [name, name])))
  await sleep(50)
  project.node("cp.execSync('ls | wc'); for (const name of 'abcd') fs.rmSync(name)", { env })
  t.strictSame([undo(project).status, names.map(name => project.read(name))], [0, names])
})

t.test('a name that the run has moved a file to is not brought back', async t => {
  const project = scratch(t).settings({ allow: ['data'] })
  project.node("fs.renameSync('data/a.txt', 'data/moved'); fs.rmSync('data/moved')")
  t.strictSame(listed(project), ['data/a.txt'])
})

t.test('what "deny" covers is kept even among the outputs and the temp files', needs('git'), async t => {
  const names = ['../tmp/live', 'node_modules/live']
  const project = checkout(t, {}, Object.fromEntries(names.map(name => [name, 'live']))).settings({ deny: names })
  project.sh(`rm ${names.join(' ')}`, NO_KERNEL)
  undo(project)
  t.strictSame(
    names.map(name => project.read(name)),
    ['live', 'live'],
  )
})

t.test('a history that a script removed is named as lost', needs('git'), async t => {
  const project = checkout(t, {}, { 'nested/a': 'a', 'module/.git': 'gitdir: elsewhere' })
  project.git('init', 'nested')
  t.match(project.sh('rm -rf nested module', NO_KERNEL).stderr, /can't put back nested\/\.git, .*history/)
  t.strictSame([undo(project).status, project.read('nested/a'), project.read('module/.git')], [1, 'a', 'gitdir: elsewhere'])
})

t.test('a removal by a script is reported, though the test has written in its place', needs('git'), async t => {
  const project = checkout(t, { 'clean.sh': 'rm -rf data; sleep 0.05' })
  const { stderr } = project.node("cp.execSync('sh clean.sh'); fs.mkdirSync('data'); fs.writeFileSync('data/a.txt', 'fixture')")
  t.match(stderr, /data\/a\.txt[^]*sh clean\.sh/)
  t.strictSame([undo(project).status, project.read('data/a.txt'), project.read('data/sub/b.txt')], [0, 'a', 'b'])
})

t.test('a folder that a script removed comes back, though the test has put a file in its place', needs('git'), async t => {
  const project = checkout(t, { 'clean.sh': 'rm -rf data; sleep 0.05' })
  project.node("cp.execSync('sh clean.sh'); await new Promise(done => setTimeout(done, 50)); fs.writeFileSync('data', 'fixture')")
  t.strictSame([undo(project).status, project.read('data/a.txt')], [0, 'a'])
})

t.test('processes that change the same files at once keep the first version of each', async t => {
  const project = scratch(
    t,
    manyFiles(40, n => `data/${n}`),
  )
  const before = project.snapshot(undefined, false)
  const child = "for (let n = 0; n < 40; n++) fs.appendFileSync('data/' + n, 'x')"
  project.node(`for (let n = 0; n < 8; n++) cp.spawn(process.execPath, ['-e', ${JSON.stringify(child)}])`, AUDIT)
  t.strictSame([project.read('data/39'), undo(project).status], ['xxxxxxxx', 0])
  t.strictSame(project.snapshot(undefined, false), before)
})

t.test('a run that ends does not take away what another one needs', needs('git'), async t => {
  const project = checkout(t, {}, { 'draft.md': 'work' })
  const slow = project.start(['sh', '-c', 'rm draft.md; echo removed; read _'], NO_KERNEL)
  await until(() => slow.output.stdout)
  project.sh('rm state.json', NO_KERNEL)
  slow.stdin.end('\n')
  await slow.ended
  t.strictSame([undo(project, 'draft.md', 'state.json').status, project.read('draft.md'), project.read('state.json')], [0, 'work', STATE])
})

for (const options of [{}, NO_KERNEL])
  t.test(`a huge file and a named pipe are named as not kept (${options.via ?? 'hook'})`, needs('mkfifo'), async t => {
    const project = scratch(t)
    project.sh('truncate -s 50G data/huge; mkfifo data/pipe', { via: 'none' })
    const result = options.via ? project.sh('rm -r data', { ...options, ...AUDIT }) : project.node(CHANGE, AUDIT)
    t.match(result, { status: 0, stderr: /can't put back data\/huge, which was not kept: .*WRITEFENCE_UNDO_SIZE/ })
    t.match(result.stderr, "can't put back data/pipe")
    t.match(undo(project), { status: 1, stdout: /Left data\/huge as it is: it was not kept/ })
    t.equal(project.read('data/a.txt'), 'a')
  })

const DISKS = {
  'nearly full': ['mount -t tmpfs -o size=2m none $STORE && chmod 700 $STORE', 'nearly full'],
  'made read-only during the run': ['mount -t tmpfs none $STORE && chmod 700 $STORE', 'EROFS', 'mount -o remount,ro $STORE'],
}
for (const [title, [mount, reason, meanwhile = 'true']] of Object.entries(DISKS))
  t.test(`a disk that is ${title} fails no run`, needs('root', 'unshare'), async t => {
    const project = scratch(t, { 'state.json': 'x'.repeat(1.5e6) })
    project.main(`cp.execFileSync('sh', ['-c', '${meanwhile}']); fs.writeFileSync('state.json', 'changed')`)
    const line = `mkdir $STORE && ${mount} && node main.cjs`
    const result = project.exec(['unshare', '-m', 'sh', '-c', line], { ...AUDIT, env: { STORE: storeOf(project) } })
    t.match(result, { status: 0, stdout: /^$/, stderr: new RegExp(`can't put back state.json.*${reason}`) })
    t.equal(project.read('state.json'), 'changed')
  })

t.test('a test that empties the temp folder is told on', async t => {
  for (const afterwards of ['', "fs.rmSync('free.txt')"]) {
    const project = scratch(t)
    const { stderr } = project.node(`${CHANGE}; fs.rmSync('${storeOf(project)}', { recursive: true }); ${afterwards}`, AUDIT)
    t.match(stderr, 'the copies for `writefence undo` were removed during the run')
    t.notMatch(stderr, /puts back.*state/)
  }
})

t.test('a wrong size stops the run before it starts', async t => {
  const project = scratch(t)
  const result = project.exec([NODE, CLI, 'run', '--', 'rm', 'free.txt'], { via: 'none', env: { WRITEFENCE_UNDO_SIZE: 'lots' } })
  t.match(result, { status: 2, stderr: /WRITEFENCE_UNDO_SIZE.*"lots"/ })
  t.equal(project.read('free.txt'), 'free')
})
