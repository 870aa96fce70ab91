// `writefence undo` itself.
import fs from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import t from 'tap'
import { CLI, needs, NODE } from '../../support/machine.mjs'
import { processesOf } from '../../support/processes.mjs'
import { hardLink, scratch, STATE, symlink, until } from '../../support/project.mjs'
import { AUDIT, checkout, filesInStore, listed, NO_KERNEL, undo } from '../../support/undo.mjs'

const write = (project, files) =>
  project.node(`for (const pair of ${JSON.stringify(Object.entries(files))}) fs.writeFileSync(...pair)`, AUDIT)
const read = (project, ...names) => names.map(name => project.read(name))
const idsOf = project => [...undo(project, '--list').stdout.matchAll(/^Run (\S+),/gm)].map(([, id]) => id)

function killAll(project) {
  for (const signal of ['STOP', 'KILL']) project.sh(`kill -${signal} ${processesOf(project).join(' ')}`, { via: 'none' })
}

t.test('it takes the latest run that changed a file, and leaves new files', async t => {
  const project = scratch(t)
  t.match(undo(project), { status: 0, stdout: /^No run in this project/ })
  write(project, { 'free.txt': 'first' })
  write(project, { 'state.json': 'second', new: 'made' })
  write(project, { newer: 'made' })
  t.match(project.cli(['undo'], { cwd: 'data/sub' }), { status: 0, stdout: /^Put back .*state\.json\n/ })
  t.strictSame(read(project, 'free.txt', 'state.json', 'new'), ['first', STATE, 'made'])
  t.match(undo(project), { status: 0, stdout: /already as they were/ }, 'a second undo goes no further')
})

t.test('paths and --run choose among the runs', async t => {
  const project = scratch(t)
  write(project, { 'free.txt': 'first', 'data/a.txt': 'first', 'data/sub/b.txt': 'first' })
  write(project, { 'free.txt': 'second' })
  const [, first] = idsOf(project)
  t.strictSame(listed(project), ['free.txt', 'data/a.txt', 'data/sub/b.txt', 'free.txt'])
  t.equal(undo(project, 'data/sub', 'free.txt').status, 0)
  t.strictSame(read(project, 'free.txt', 'data/a.txt', 'data/sub/b.txt'), ['first', 'first', 'b'])
  t.equal(undo(project, '--run', first).status, 0)
  t.strictSame(read(project, 'free.txt', 'data/a.txt'), ['free', 'a'])
  t.match(undo(project, 'state.json'), { status: 1, stdout: 'Nothing is kept of state.json' })
  t.match(undo(project, '--run', '../x'), { status: 2, stderr: /no files of a run called "\.\.\/x"/ })
  t.match(undo(project, ''), { status: 2, stderr: 'an empty path' })
})

t.test('newer work stays unless it is forced, and even then it is kept', async t => {
  const project = scratch(t)
  write(project, { 'free.txt': 'test', 'state.json': 'test' })
  project.write({ 'free.txt': 'mine' })
  t.match(undo(project), { status: 1, stdout: /Left free\.txt as it is: .*--force/ })
  t.strictSame(read(project, 'free.txt', 'state.json'), ['mine', STATE])
  const { status, stdout } = undo(project, '--force')
  t.strictSame([status, project.read('free.txt')], [0, 'free'])
  undo(project, '--run', /--run (\S+)/.exec(stdout)[1])
  t.equal(project.read('free.txt'), 'mine')
})

t.test('it follows no link, and removes no folder', async t => {
  const project = scratch(t, { 'elsewhere/b.txt': 'other', target: 'target' })
  const code = `fs.rmSync('data/sub/b.txt'); fs.rmSync('free.txt'); fs.symlinkSync('target', 'free.txt')
    fs.rmSync('state.json'); fs.mkdirSync('state.json'); fs.writeFileSync('state.json/inner', 'made')`
  project.node(code, AUDIT)
  fs.rmdirSync(project.path('data/sub'))
  project.write({ 'data/sub': symlink('../elsewhere') })
  const { status, stdout } = undo(project, '--force')
  t.match(stdout, /Left data\/sub\/b\.txt as it is: .*data\/sub has become a link/)
  const aside = /What had that name is now (.*)/.exec(stdout)[1]
  t.strictSame(
    [status, ...read(project, 'elsewhere/b.txt', 'target', 'free.txt', 'state.json', `${aside}/inner`)],
    [1, 'other', 'target', 'free', STATE, 'made'],
  )
})

t.test("a file's other names get its contents back too", async t => {
  const project = scratch(t, { twin: hardLink('free.txt') })
  write(project, { twin: 'changed' })
  undo(project)
  t.strictSame(read(project, 'free.txt', 'twin'), ['free', 'free'])
  project.node("fs.writeFileSync('twin', 'changed'); fs.rmSync('twin'); fs.rmSync('free.txt')")
  t.match(undo(project).stdout, 'Put back twin. It is no longer linked')
  t.strictSame(read(project, 'free.txt', 'twin'), ['free', 'free'], 'also a name that was kept after the change')
})

t.test('so does a name that was noted for an unseen program after the change', needs('git'), async t => {
  const project = checkout(t, {}, { draft: 'work', twin: hardLink('draft') })
  project.node("fs.writeFileSync('draft', 'middle'); cp.execSync('date'); fs.writeFileSync('draft', 'last')")
  t.strictSame([undo(project).status, ...read(project, 'draft', 'twin')], [0, 'work', 'work'])
})

t.test('it needs neither the settings nor the project', async t => {
  const project = scratch(t)
  project.node('fs.rmSync(process.cwd(), { recursive: true })', AUDIT)
  t.match(project.cli(['undo'], { cwd: '..' }).stdout, `Give one as PATH: ${project.dir}`)
  t.equal(project.cli(['undo', 'project'], { cwd: '..' }).status, 0)
  t.strictSame(read(project, 'state.json', 'data/sub/b.txt'), [STATE, 'b'])
})

t.test('a path may be given from ~, as the summary shows it', async t => {
  const project = scratch(t, { '../home/.apprc': 'real' })
  project.node("fs.writeFileSync(process.env.HOME + '/.apprc', 'changed')", AUDIT)
  t.equal(project.read('../home/.apprc'), 'changed')
  t.strictSame([undo(project, '~/.apprc').status, project.read('../home/.apprc')], [0, 'real'])
})

t.test('an odd name comes back, and is printed as text', needs('linux'), async t => {
  const project = scratch(t)
  project.sh(`echo old > "$(printf 'data/\\033[2J\\n\\377')"`, { via: 'none' })
  const before = project.snapshot(undefined, false)
  const { stderr } = project.sh('rm -r data', { ...AUDIT, via: 'run' })
  t.notMatch(stderr + undo(project, '--list').stdout + undo(project).stdout, '\x1b')
  t.strictSame(project.snapshot(undefined, false), before)
})

t.test('names that differ only in bytes that are not UTF-8 each come back', needs('linux'), async t => {
  const project = scratch(t)
  project.sh(String.raw`for byte in 376 377; do echo $byte > "$(printf "data/\\$byte")"; done`, { via: 'none' })
  const before = project.snapshot(undefined, false)
  t.hasStrict(before, { 'data/\xfe': ['376\n'], 'data/\xff': ['377\n'] })
  project.sh('rm -r data', { ...AUDIT, via: 'run' })
  project.sh(String.raw`${NODE} ${CLI} undo "$(printf 'data/\377')"`, { via: 'none' })
  t.strictSame(Object.keys(project.snapshot(['data'])), ['data', 'data/\xff'])
  t.equal(undo(project).status, 0)
  t.strictSame(project.snapshot(undefined, false), before)
})

const sqlite = code => ['python3', '-c', `import os, sqlite3; db = sqlite3.connect('data/app.db', isolation_level=None); ${code}`]
const FILL = "db.executescript('pragma journal_mode=wal; create table t(a); insert into t values (1), (2), (3)')"
const DATABASES = {
  'whose rows were only in its log': [`${FILL}; os._exit(0)`, "db.execute('delete from t'); db.close()"],
  'that has gained a log': [`${FILL}; db.close()`, "db.execute('delete from t'); os._exit(0)"],
}
const WAYS = { "Python's guard": [NO_KERNEL], 'the kernel layer': [{ via: 'run' }], 'no layer': [NO_KERNEL, '-I'] }
for (const [title, [before, during]] of Object.entries(DATABASES))
  for (const [way, [options, ...flags]] of Object.entries(WAYS))
    t.test(`a database ${title} comes back whole (${way})`, needs('python3', 'linux'), async t => {
      const project = scratch(t)
      project.exec(sqlite(before), { via: 'none' })
      project.exec(sqlite(during).toSpliced(1, 0, ...flags), { ...AUDIT, ...options })
      t.match(undo(project, 'data/app.db'), { status: 0, stdout: 'data/app.db-wal' })
      t.equal(project.exec(sqlite("print(len(db.execute('select * from t').fetchall()))"), { via: 'none' }).stdout, '3\n')
    })

for (const options of [{}, { via: 'run' }, NO_KERNEL])
  t.test(
    `it works after every process was killed (${options.flags ? 'no kernel layer' : (options.via ?? 'hook')})`,
    needs('linux'),
    async t => {
      const project = scratch(t)
      const code =
        "fs.writeFileSync('state.json', 'x'); fs.writeFileSync('free.txt', 'x'); child_process.execSync('rm -r data'); console.log('done'); setInterval(() => {}, 1000)"
      const run = project.start([NODE, '-e', code], { ...AUDIT, ...options })
      await until(() => run.output.stdout)
      killAll(project)
      await run.ended
      project.sh('sleep 0.4; echo mine > free.txt', { via: 'none' })
      t.equal(undo(project).status, 1)
      t.strictSame(read(project, 'state.json', 'data/sub/b.txt', 'free.txt'), [STATE, 'b', 'mine\n'])
    },
  )

t.test('all the workers of one runner count as one run, with the first version of each file', needs('git'), async t => {
  const tests = [
    "fs.rmSync('draft.md')",
    "cp.execSync('sh -c \\'echo x > free.txt\\'')",
    ...Array(3).fill("fs.appendFileSync('state.json', 'x')"),
  ]
  const files = tests.map((code, index) => [`${index}.test.js`, `const fs = require('fs'), cp = require('child_process'); ${code}`])
  const project = checkout(t, Object.fromEntries(files), { 'draft.md': 'work' })
  // A worker counts from its runner's start, which is known only to a tick of the clock.
  await sleep(150)
  project.exec([NODE, '--test'])
  project.write({ '0.test.js': 'edited after the run' })
  t.strictSame([idsOf(project).length, listed(project)], [1, ['draft.md', 'free.txt', 'state.json']])
  t.equal(undo(project).status, 0)
  t.strictSame(read(project, 'draft.md', 'free.txt', 'state.json'), ['work', 'free', STATE])
})

t.test('a look at a run that is going hides none of its later changes, and nor does its end', needs('git', 'linux'), async t => {
  const project = checkout(t, {}, { 'draft.md': 'work' })
  const run = project.start(['sh', '-c', 'echo up; read _; rm draft.md; echo gone; read _'], NO_KERNEL)
  await until(() => run.output.stdout)
  t.strictSame(listed(project), [])
  run.stdin.write('\n')
  await until(() => run.output.stdout.includes('gone'))
  killAll(project)
  await run.ended
  t.strictSame([undo(project).status, project.read('draft.md')], [0, 'work'])
  project.sh('(until [ -e ../go ]; do sleep 0.05; done; rm state.json) > /dev/null 2>&1 &', NO_KERNEL)
  project.write({ '../go': '' })
  await until(() => processesOf(project).length === 0)
  t.strictSame([undo(project).status, project.read('state.json')], [0, STATE])
})

t.test("a killed run's copies outlast the next run", needs('git', 'linux'), async t => {
  const project = checkout(t, {}, { 'draft.md': 'work' })
  const run = project.start(['sh', '-c', 'rm draft.md; echo gone; read _'], NO_KERNEL)
  await until(() => run.output.stdout)
  killAll(project)
  await run.ended
  for (let count = 0; count < 2; count++) project.sh('date', NO_KERNEL)
  t.strictSame(
    filesInStore(project).filter(file => /before$|unseen$/.test(file)),
    [],
  )
  t.strictSame([undo(project).status, project.read('draft.md')], [0, 'work'])
})

t.test('an edit during the run stays if no unseen program was running', needs('git'), async t => {
  const project = checkout(t)
  const run = project.main("cp.execSync('ls | wc'); console.log('up'); fs.readFileSync(0)").start([NODE, 'main.cjs'])
  await until(() => run.output.stdout)
  await sleep(50)
  project.write({ 'free.txt': 'mine' })
  run.stdin.end()
  await run.ended
  t.strictSame([undo(project).status, project.read('free.txt')], [1, 'mine'])
})

t.test("an edit between two runs is not taken for the earlier one's work", async t => {
  const project = scratch(t)
  write(project, { 'free.txt': 'first' })
  write(project.write({ 'free.txt': 'mine' }), { 'free.txt': 'second', 'state.json': 'second' })
  write(project, { 'data/a.txt': 'third' })
  const [, second, first] = idsOf(project)
  t.match(undo(project).stdout, `changed free.txt, state.json. To undo that too:  writefence undo --run ${second}`)
  undo(project, '--run', second)
  t.strictSame([undo(project, '--run', first).status, project.read('free.txt')], [1, 'mine'])
})

t.test('a version from the middle of a run is kept beside the first', needs('git'), async t => {
  const project = checkout(t)
  project.node("cp.execSync('sh -c \"echo middle > state.json\"'); fs.writeFileSync('state.json', 'last')")
  undo(project)
  t.equal(project.read('state.json'), STATE)
  undo(
    project,
    '--force',
    '--run',
    idsOf(project).find(id => id.endsWith('-later')),
  )
  t.equal(project.read('state.json'), 'middle\n')
})

t.test("what can't be kept is moved aside, and not overwritten", async t => {
  const project = scratch(t)
  write(project, { 'free.txt': 'x'.repeat(20_000) })
  const { stdout } = project.cli(['undo'], { env: { WRITEFENCE_UNDO_SIZE: '16k' } })
  t.strictSame([project.read('free.txt'), project.read(/is now (.*)/.exec(stdout)[1]).length], ['free', 20_000])
})

t.test('a commit that came after the run stays on its branch', needs('git', 'linux'), async t => {
  const project = checkout(t)
  project.sh('git gc -q', { ...AUDIT, via: 'run' })
  for (const args of [['commit', '--allow-empty', '-m', 'mine'], ['gc']]) project.git(...args)
  t.strictSame([undo(project).status, project.git('log', '-1', '--format=%s').stdout], [1, 'mine\n'])
})

t.test('owners come back, and so does a file in a read-only folder', needs('root', 'setpriv'), async t => {
  const project = scratch(t)
  project.sh(`chown -R 1234:1234 ${project.base}; chmod 555 data`, { via: 'none' })
  const asUser = (...command) =>
    project.exec(['setpriv', '--reuid=1234', '--regid=1234', '--clear-groups', NODE, CLI, ...command], { via: 'none' })
  asUser('run', '--mode', 'audit', '--', 'sh', '-c', 'echo x > data/a.txt')
  t.strictSame([project.read('data/a.txt'), asUser('undo').status, project.read('data/a.txt')], ['x\n', 0, 'a'])
  project.node("fs.rmSync('free.txt')", { env: { WRITEFENCE_LOG: undefined } })
  undo(project)
  t.hasStrict(fs.statSync(project.path('free.txt')), { uid: 1234, gid: 1234 })
})

t.test('on a full disk a database keeps the log that it has', needs('root', 'unshare'), async t => {
  const change = `node ${CLI} run --mode audit -- sh -c 'echo new > data/db; printf "\\067\\177\\006\\202" > data/db-wal'`
  const line = `mount -t tmpfs -o size=256k none data && head -c 100000 /dev/zero > data/db && sleep 0.05 && ${change}
    cat /dev/zero > data/filler; node ${CLI} undo; ls -A data`
  t.match(
    scratch(t).exec(['unshare', '-m', 'sh', '-c', line], { via: 'none' }).stdout,
    /Left data\/db-wal .*ENOSPC[^]*\ndb\ndb-wal\nfiller\n$/,
  )
})

t.test('a damaged store is named, and its other files come back', async t => {
  const DAMAGE = [
    [(file, project) => project.read(file) === 'free', /free\.txt as it is: its copy in .* is damaged/, 'x'],
    [(file, project) => /-\w+\.json$/.test(file) && project.read(file).includes('free.txt'), /can't be read in full: .*is damaged/, 'x'],
    [file => file.endsWith('run.json'), /run\.json is damaged/, 'free'],
    [file => file.endsWith('ended.json'), /ended\.json is damaged/, 'free'],
  ]
  for (const [isTarget, message, contents] of DAMAGE) {
    const project = scratch(t)
    write(project, { 'free.txt': 'x', 'state.json': 'x' })
    fs.writeFileSync(
      filesInStore(project).find(file => isTarget(file, project)),
      '{',
    )
    t.match(undo(project), { status: 1, stdout: message, stderr: /^$/ })
    t.strictSame(read(project, 'free.txt', 'state.json'), [contents, STATE])
  }
})

t.test("damage counts for --list too, but not in another project's runs", async t => {
  const project = scratch(t, { '../other/package.json': '{}', '../other/a': 'a' })
  project.cli(['run', '--', 'rm', 'a'], { cwd: '../other' })
  fs.writeFileSync(
    filesInStore(project).find(file => file.endsWith('run.json')),
    '{',
  )
  write(project, { 'free.txt': 'x' })
  t.strictSame([project.cli(['undo', '--list'], { cwd: '../other' }).status, undo(project, 'free.txt').status], [1, 0])
})

t.test('the store is held to its bounds, and the latest run stays', async t => {
  const project = scratch(t, { 'free.txt': 'a'.repeat(15_000) })
  for (const letter of 'bcde')
    project.node(`fs.writeFileSync('free.txt', '${letter}'.repeat(15_000))`, { env: { WRITEFENCE_UNDO_SIZE: '16k' } })
  t.equal(idsOf(project).length, 2)
  undo(project)
  t.equal(project.read('free.txt')[0], 'd')
})
