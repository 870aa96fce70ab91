// What shadow mode writes to the disk at the end, and what it leaves alone.
import fs from 'node:fs'
import t from 'tap'
import { CLI, needs, NODE } from '../../support/machine.mjs'
import { processesOf } from '../../support/processes.mjs'
import { hardLink, scratch, symlink, until } from '../../support/project.mjs'
import { checkout, undo } from '../../support/undo.mjs'

const SHADOW = { via: 'run', mode: 'shadow' }
const isAvailable = process.platform === 'linux' && scratch(t).sh('true', { ...SHADOW, flags: ['--kernel', 'require'] }).status === 0
const test = (title, body, options) => t.test(title, isAvailable ? { ...options } : { skip: 'needs shadow mode' }, body)
const CLEAN = { status: 0, stderr: '' }

/** Runs a line, and lets `meanwhile` act on the real disk before the run ends. */
async function withOutsider(project, line, meanwhile) {
  const run = project.start(['sh', '-c', `${line}; echo done; read _`], SHADOW)
  await until(() => run.output.stdout)
  meanwhile((from, to) => fs.renameSync(project.path(from), project.path(to)))
  run.stdin.end('\n')
  return run.ended
}

test(
  'git stash -u loses no work, and the summary lists what was held back',
  async t => {
    const project = scratch(t, { '.gitignore': 'node_modules', 'a.js': 'committed' }).settings({})
    for (const args of [['init'], ['add', '.'], ['commit', '-m', 'first']]) project.git(...args)
    project.write({ 'a.js': 'edited', 'new.js': 'new' })
    const result = project.sh('git -c user.name=a -c user.email=a@example.invalid stash -uq; cat a.js', SHADOW)
    t.match(result, { status: 0, stdout: 'committed', stderr: /held back: .*new\.js/ })
    t.strictSame([project.read('a.js'), project.read('new.js')], ['edited', 'new'])
  },
  needs('git'),
)

test('with nothing shadowed, free changes of every kind arrive as they would unfenced', async t => {
  const files = { 'a/1': '1', 'b/2': '2', c: '3', d: '4', e: '5', link: symlink('a'), 'f/g/6': '6' }
  const line = `rm link; mkdir link; echo x > link/1; rm -r b; echo y > b; mv c t; mv d c; mv t d; chmod 600 e; mv f h
    mkdir -m 555 closed; ln -s nowhere dangling; exec 3> h/open; node -e "fs.renameSync('a', 'i'); fs.renameSync('h', 'j')"; echo late >&3`
  const [twin, project] = [scratch(t, files), scratch(t, files)]
  twin.sh(line, { via: 'none' })
  t.hasStrict(project.sh(line, SHADOW), CLEAN)
  t.strictSame(project.snapshot(['.'], false), twin.snapshot(['.'], false))
})

test(
  'links, holes, pipes and extended attributes are kept, and a lost link is named',
  async t => {
    const project = scratch(t, { twin: hardLink('free.txt') })
    const line = `echo x > a; ln a b; truncate -s 1g holes; echo end >> holes; mkfifo pipe; echo new > free.txt
      python3 -c "import os; os.setxattr('a', 'user.colour', b'red')"`
    t.match(project.sh(line, SHADOW), { status: 0, stderr: /free.txt was written to the disk without its other hard links/ })
    const [a, b, holes, pipe] = ['a', 'b', 'holes', 'pipe'].map(name => fs.lstatSync(project.path(name)))
    t.strictSame([a.ino, holes.size, holes.blocks < 100, pipe.isFIFO()], [b.ino, 2 ** 30 + 4, true, true])
    t.equal(project.sh(`python3 -c "import os; print(os.listxattr('a'))"`, { via: 'none' }).stdout, "['user.colour']\n")
  },
  needs('python3'),
)

test('a running app keeps the log that it holds open', async t => {
  const project = scratch(t, { 'added.log': 'before\n', 'emptied.log': 'before\n' })
  const held = ['added.log', 'emptied.log'].map(name => fs.openSync(project.path(name), 'a'))
  t.match(project.sh('echo run >> added.log; echo run > emptied.log', SHADOW).stderr, /emptied.log .* in use/)
  for (const fd of held) fs.writeSync(fd, 'after\n')
  t.strictSame([project.read('added.log'), project.read('emptied.log')], ['before\nrun\nafter\n', 'before\nafter\n'])
})

test('what the user moves meanwhile is neither removed nor brought back', async t => {
  const project = scratch(t, { 'out/a': 'built', 'work/a': 'mine', 'dist/b': 'built' })
  const line = 'rm -r out; echo x > state.json; echo x > dist/new'
  const { stderr } = await withOutsider(
    project,
    line,
    move => (move('out', 'was'), move('work', 'out'), move('state.json', 'b'), move('dist', 'c')),
  )
  t.strictSame(
    ['out/a', 'state.json', 'dist/new', 'c/new'].map(name => project.read(name)),
    ['mine', undefined, undefined, undefined],
  )
  t.match(stderr, /left as they are: out[^]*not on the disk: dist.new/)
})

test('a link that the user puts in the way is not followed', async t => {
  const project = scratch(t, { 'out/a.txt': 'built' })
  const before = project.snapshot()
  await withOutsider(project, 'echo x > out/a.txt; echo x > out/new', move => (move('out', 'was'), project.write({ out: symlink('data') })))
  t.strictSame(project.snapshot(), before)
})

test('a copy that was full for a moment changes no older file', async t => {
  const project = scratch(t, { 'dist/a.js': 'built' })
  const line = 'head -c 3000000 /dev/zero > big; head -c 99999 /dev/zero > dist/a.js; rm big free.txt'
  t.match(project.sh(line, { ...SHADOW, env: { WRITEFENCE_SHADOW_SIZE: '1m' } }), { status: 1, stderr: /the copy was full/ })
  t.strictSame([project.read('dist/a.js'), project.read('free.txt')], ['built', 'free'])
})

test('SIGKILL of every process during write-back loses no older file', async t => {
  const files = Object.fromEntries(Array.from({ length: 150 }, (_, n) => [`from/${n}`, `file ${n}`]))
  for (let delay = 0, signal = 'SIGKILL'; signal; delay += 8) {
    const project = scratch(t, files)
    const run = project.start(['sh', '-c', 'mv from to; echo moved'], SHADOW)
    await until(() => run.output.stdout)
    const kill = pid => project.exec(['sh', '-c', `kill -9 ${pid}`], { via: 'none' })
    const timer = setTimeout(() => kill(processesOf(project).reverse().join(' ')), delay)
    ;({ signal } = await run.ended)
    clearTimeout(timer)
    await until(() => processesOf(project).length === 0)
    const contents = new Set(Object.values(project.snapshot(['from', 'to'])).map(([content]) => content))
    t.ok(
      Object.values(files).every(content => contents.has(content)),
      `after ${delay} ms`,
    )
  }
})

test(
  'a late daemon does not make it repeat a step',
  async t => {
    const project = scratch(t, { 'late.sh': 'until [ -e $TMPDIR/go ]; do sleep 0.05; done; echo late >> both.log' })
    project.sh('rm free.txt; mkdir made; echo x > made/a; echo early > both.log; setsid sh late.sh > /dev/null 2>&1 < /dev/null &', SHADOW)
    fs.rmSync(project.path('made'), { recursive: true })
    project.write({ 'free.txt': 'again', '../tmp/go': '' })
    await until(() => processesOf(project).length === 0)
    t.strictSame(
      [project.read('free.txt'), fs.existsSync(project.path('made')), project.read('both.log')],
      ['again', false, 'early\nlate\n'],
    )
  },
  needs('setsid'),
)

test(
  "a user's own file with a second group can be written",
  async t => {
    const project = scratch(t)
    project.sh(`chown -R 1234:1234 ${project.base}; chgrp -R 1235 data state.json`, { via: 'none' })
    const user = ['setpriv', '--reuid=1234', '--regid=1234', '--groups=1235']
    const line = 'echo x >> state.json && echo y > data/sub/b.txt && rm data/a.txt && cat data/sub/b.txt'
    const before = project.snapshot()
    t.match(project.exec([...user, NODE, CLI, 'run', '--', 'sh', '-c', line], { via: 'none', mode: 'shadow' }), {
      status: 0,
      stdout: 'y\n',
    })
    t.strictSame(project.snapshot(), before)
  },
  needs('root', 'setpriv'),
)

test(
  'work among the outputs that git stash -u removes comes back through undo',
  async t => {
    const project = checkout(t, { 'build/config.js': 'committed' }, { 'build/config.js': 'work', 'reports/q3.md': 'work' })
    const { stderr } = project.sh('git -c user.name=a -c user.email=a@example.invalid stash -uq', SHADOW)
    t.match(stderr, /`writefence undo` puts back 2 older files/)
    t.strictSame([undo(project).status, project.read('build/config.js'), project.read('reports/q3.md')], [0, 'work', 'work'])
  },
  needs('git'),
)

test('the rename of a folder that does not fit in the copy is taken back', async t => {
  const project = scratch(t, { ...Object.fromEntries([...'abyz'].map(name => [`from/${name}`, name])), 'from/m': 'x'.repeat(9e6) })
  const before = project.snapshot(['from', 'to'])
  const code =
    "try { fs.renameSync('from', 'to') } catch (error) { console.log(error.code, fs.readdirSync('from').length, fs.existsSync('to')) }"
  t.equal(project.node(code, { ...SHADOW, env: { WRITEFENCE_SHADOW_SIZE: '4m' } }).stdout, 'ENOSPC 5 false\n')
  t.ok(JSON.stringify(project.snapshot(['from', 'to'])) === JSON.stringify(before))
})

test('a database that stays as it is keeps its log', async t => {
  const project = scratch(t, { 'app.db': 'pages', 'app.db-wal': 'rows' })
  await withOutsider(project, 'echo rows >> app.db; rm app.db-wal', () => project.write({ 'app.db': 'mine' }))
  t.strictSame([project.read('app.db'), project.read('app.db-wal')], ['mine', 'rows'])
})

test(
  'on a full disk, a file that a folder was to replace keeps its name',
  async t => {
    const run = `node ${CLI} run --mode shadow -- sh -c 'rm a; mkdir a; head -c 3000000 /dev/zero > a/big'`
    const line = `mount -t tmpfs -o size=1m none data && cd data && echo {} > package.json && echo live > a && ${run}; cat a; ls -A`
    t.equal(scratch(t).exec(['unshare', '-m', 'sh', '-c', line], { via: 'none' }).stdout, 'live\na\npackage.json\n')
  },
  needs('root', 'unshare'),
)
