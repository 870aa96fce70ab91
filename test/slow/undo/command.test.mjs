// `writefence undo` itself.
import fs from 'node:fs'
import t from 'tap'
import { needs, NODE } from '../../support/machine.mjs'
import { processesOf } from '../../support/processes.mjs'
import { hardLink, scratch, STATE, symlink, until } from '../../support/project.mjs'
import { AUDIT, filesInStore, listed, NO_KERNEL, undo } from '../../support/undo.mjs'

const write = (project, files) =>
  project.node(`for (const pair of ${JSON.stringify(Object.entries(files))}) fs.writeFileSync(...pair)`, AUDIT)
const read = (project, ...names) => names.map(name => project.read(name))
const idsOf = project => [...undo(project, '--list').stdout.matchAll(/^Run (\S+),/gm)].map(([, id]) => id)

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
})

t.test('it needs neither the settings nor the project', async t => {
  const project = scratch(t)
  project.node('fs.rmSync(process.cwd(), { recursive: true })', AUDIT)
  t.match(project.cli(['undo'], { cwd: '..' }).stdout, `Give one as PATH: ${project.dir}`)
  t.equal(project.cli(['undo', 'project'], { cwd: '..' }).status, 0)
  t.strictSame(read(project, 'state.json', 'data/sub/b.txt'), [STATE, 'b'])
})

t.test('an odd name comes back, and is printed as text', needs('linux'), async t => {
  const project = scratch(t)
  project.sh(`echo old > "$(printf 'data/\\033[2J\\n\\377')"`, { via: 'none' })
  const before = project.snapshot(undefined, false)
  const { stderr } = project.sh('rm -r data', { ...AUDIT, via: 'run' })
  t.notMatch(stderr + undo(project, '--list').stdout + undo(project).stdout, '\x1b')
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
      for (const signal of ['STOP', 'KILL']) project.sh(`kill -${signal} ${processesOf(project).join(' ')}`, { via: 'none' })
      await run.ended
      project.sh('sleep 0.4; echo mine > free.txt', { via: 'none' })
      t.equal(undo(project).status, 1)
      t.strictSame(read(project, 'state.json', 'data/sub/b.txt', 'free.txt'), [STATE, 'b', 'mine\n'])
    },
  )

t.test('the files of all the workers of one runner count as one run', async t => {
  const test = name => `require('node:test')('a', () => require('fs').writeFileSync('${name}', 'x'))`
  const project = scratch(t, { 'a.test.js': test('free.txt'), 'b.test.js': test('state.json') })
  project.exec([NODE, '--test'], AUDIT)
  undo(project)
  t.strictSame(read(project, 'free.txt', 'state.json'), ['free', STATE])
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

t.test('the store is held to its bounds, and the latest run stays', async t => {
  const project = scratch(t, { 'free.txt': 'a'.repeat(15_000) })
  for (const letter of 'bcde')
    project.node(`fs.writeFileSync('free.txt', '${letter}'.repeat(15_000))`, { env: { WRITEFENCE_UNDO_SIZE: '16k' } })
  t.equal(idsOf(project).length, 2)
  undo(project)
  t.equal(project.read('free.txt')[0], 'd')
})
