// Shadow mode: a leaking suite passes, and the disk is unchanged.
import fs from 'node:fs'
import t from 'tap'
import { CLI, needs, NODE } from '../../support/machine.mjs'
import { processesOf } from '../../support/processes.mjs'
import { hardLink, scratch, STATE, until } from '../../support/project.mjs'

const SHADOW = { via: 'run', mode: 'shadow' }
const WATCHED = ['state.json', 'data', '../home']
const isAvailable = process.platform === 'linux' && scratch(t).sh('true', { ...SHADOW, flags: ['--kernel', 'require'] }).status === 0
const test = (title, body, options) => t.test(title, isAvailable ? { ...options } : { skip: 'needs shadow mode' }, body)

/** Each line changes what is protected, and reads the change back. */
const LEAKS = {
  'a write from Node': 'node write.cjs; cat state.json',
  'a write from a shell, into home': 'mkdir -p ~/.config/app; echo x > ~/.config/app/a; cat ~/.config/app/a',
  'an atomic replace': 'echo next > next; mv next state.json; cat state.json',
  'the rename of a real folder': `node -e "fs.renameSync('data/sub', 'data/moved')"; ls data/moved`,
  'a rename from the temp folder': `echo x > $TMPDIR/a; node -e "fs.renameSync(process.env.TMPDIR + '/a', 'data/a.txt')"; cat data/a.txt`,
  'a recursive removal': 'rm -r data; ls',
  'a change of mode': 'chmod 600 state.json; stat -c %a state.json',
  SQLite: `for sql in 'pragma journal_mode=wal' 'create table t as select 7' 'select * from t'; do
    python3 -c "import sqlite3; print(sqlite3.connect('data/app.db').execute('$sql').fetchall())"; done`,
}

for (const [title, line] of Object.entries(LEAKS)) {
  test(
    title,
    async t => {
      const [twin, project] = [scratch(t), scratch(t)]
      const [twinBefore, before] = [twin.snapshot(WATCHED), project.snapshot(WATCHED)]
      const control = twin.sh(line, { via: 'none' })
      t.strictNotSame(twin.snapshot(WATCHED), twinBefore, 'it does harm without the fence')
      t.match(project.sh(line, SHADOW), {
        status: 0,
        stdout: control.stdout,
        stderr: /^\nwritefence: shadowed \d+ writes?/,
        violations: [{ action: 'shadowed' }],
      })
      t.strictSame([project.snapshot(WATCHED), project.leftovers()], [before, []])
    },
    needs('python3'),
  )
}

test(
  'git can clone the project into home',
  async t => {
    const project = scratch(t)
    for (const args of [['init'], ['add', 'free.txt'], ['commit', '-m', 'first']]) project.git(...args)
    t.match(project.sh('git clone -q . ~/clone && cat ~/clone/free.txt', SHADOW), { status: 0, stdout: 'free' })
    t.equal(project.read('../home/clone/free.txt'), undefined)
  },
  needs('git'),
)

test('free writes are kept, and --diff shows the rest on stderr alone', async t => {
  const project = scratch(t, { 'old.log': '' })
  const { stderr } = project.sh('mkdir coverage; echo 1 > coverage/a; rm old.log; echo con"tents" > state.json', {
    ...SHADOW,
    flags: ['--diff'],
  })
  t.strictSame(
    ['coverage/a', 'old.log', 'state.json'].map(name => project.read(name)),
    ['1\n', undefined, STATE],
  )
  t.match(stderr, `-${STATE}+contents\n`)
  t.notMatch(project.read(project.log), 'contents')
})

test('an edit made meanwhile is never lost', async t => {
  const project = scratch(t)
  const run = project.start(['sh', '-c', 'echo run | tee free.txt state.json; rm write.cjs; read line'], SHADOW)
  await until(() => run.output.stdout)
  project.write({ 'free.txt': 'edited', 'state.json': 'edited', 'write.cjs': 'edited', 'new.txt': 'edited' })
  run.stdin.end('\n')
  const { stderr } = await run.ended
  for (const name of ['free.txt', 'state.json', 'write.cjs', 'new.txt']) t.equal(project.read(name), 'edited', name)
  t.equal(project.read(/beside it, as (\S+)/.exec(stderr)[1]), 'run\n', "and neither is the run's output")
})

test('the ways around a copy are closed', async t => {
  const project = scratch(t, { '../tmp/twin': hardLink('state.json') })
  t.match(project.sh('echo x > $TMPDIR/twin', SHADOW), { status: 2, violations: [{ action: 'blocked' }] }, 'a hard link outside it')
  project.sh(`node ${CLI} run --mode shadow -- sh -c 'echo x >&3' 3>> state.json`, { via: 'none' })
  project.sh(`echo x > /proc/${process.pid}/root${project.path('state.json')}`, SHADOW)
  t.equal(project.read('state.json'), STATE, "an inherited descriptor, and another process's root")
})

test('a signal to a live app is blocked, and fails the run', async t => {
  const project = scratch(t).settings({ defaults: 'wide' })
  const app = project.start(['sleep', '60'], { via: 'none' })
  t.match(project.sh(`kill ${app.pid}; true`, SHADOW), { status: 1, violations: [{ action: 'blocked', op: 'kill' }] })
})

test(
  'tracked code in a folder that is named like an output is left as it was, and an output beside it is kept',
  async t => {
    const project = scratch(t, { 'lib/reports/a.js': 'old', 'lib/reports/a.html': 'old' }).settings({ defaults: 'wide' })
    project.git('init')
    project.git('add', 'lib/reports/a.js')
    t.match(project.sh('echo new | tee lib/reports/*', SHADOW), { status: 0, stderr: 'lib/reports/a.js' })
    t.strictSame([project.read('lib/reports/a.js'), project.read('lib/reports/a.html')], ['old', 'new\n'])
  },
  needs('git'),
)

test('SIGKILL at any stage leaves protected files unchanged, and no output half written', async t => {
  const project = scratch(t)
  const before = project.snapshot(WATCHED)
  const line = 'echo x > state.json; rm -r data; mkdir -p out; for n in $(seq 200); do echo whole > out/$n; done; echo x > state.json'
  // The delay grows until a run ends by itself, so the kills fall before the mounts, in the command, and in the writing back.
  for (let delay = 0, signal = 'SIGKILL'; signal; delay += 20) {
    const run = project.start(['sh', '-c', line], SHADOW)
    const timer = setTimeout(() => run.kill('SIGKILL'), delay)
    ;({ signal } = await run.ended)
    clearTimeout(timer)
    await until(() => processesOf(project).length === 0)
    t.strictSame(project.snapshot(WATCHED), before, `after ${delay} ms`)
    const outputs = Object.entries(project.snapshot(['out'])).filter(([name]) => /^out\/\d+$/.test(name))
    t.strictSame(
      outputs.filter(([, [content]]) => content !== 'whole\n'),
      [],
    )
  }
  t.equal(project.read('out/200'), 'whole\n')
})

test('a private copy that fills up fails the run, and replaces no file with a part', async t => {
  const project = scratch(t)
  const result = project.sh('head -c 2000000 /dev/zero > free.txt; echo x > state.json; true', {
    ...SHADOW,
    env: { WRITEFENCE_SHADOW_SIZE: '1m' },
  })
  t.match(result, { status: 1, stderr: /ran out of room/ })
  t.strictSame([project.read('free.txt'), project.read('state.json')], ['free', STATE])
})

test(
  'a daemon that outlives the run stays in the copy, and its free output arrives when it ends',
  async t => {
    const project = scratch(t, { 'late.sh': 'until [ -e $TMPDIR/go ]; do sleep 0.05; done; echo x > state.json; echo late > late.log' })
    t.match(project.sh('setsid sh late.sh > /dev/null 2>&1 < /dev/null &', SHADOW), { status: 0, stderr: /outlived/ })
    project.write({ '../tmp/go': '' })
    await until(() => processesOf(project).length === 0)
    t.strictSame([project.read('state.json'), project.read('late.log')], [STATE, 'late\n'])
  },
  needs('setsid'),
)

test('nested in another run, it says that it is strict', async t => {
  for (const mode of ['strict', 'shadow']) {
    const project = scratch(t)
    const result = project.exec([NODE, CLI, 'run', '--mode', 'shadow', '--', NODE, 'write.cjs'], { via: 'run', mode })
    t.match(result, { status: 1, stderr: /shadow mode is unavailable.*strict mode with a scratch home/ }, mode)
    t.equal(project.read('state.json'), STATE)
  }
})

test(
  'it works without root',
  async t => {
    const project = scratch(t)
    project.sh(`chown -R 65534 ${project.base}`, { via: 'none' })
    const line = 'echo x > state.json; mv data/sub data/moved; echo y > ~/.apprc; echo kept > out.log; cat state.json ~/.apprc; id -u'
    const before = project.snapshot(WATCHED)
    const result = project.exec(['setpriv', '--reuid=65534', '--regid=0', '--clear-groups', NODE, CLI, 'run', '--', 'sh', '-c', line], {
      via: 'none',
      mode: 'shadow',
    })
    t.match(result, { status: 0, stdout: 'x\ny\n65534\n', stderr: /^\nwritefence: shadowed/ })
    t.strictSame([project.snapshot(WATCHED), fs.statSync(project.path('out.log')).uid], [before, 65534])
  },
  needs('root', 'setpriv'),
)

t.test('where it is unavailable, the run is strict with a scratch home', async t => {
  const project = scratch(t).main("fs.writeFileSync(require('os').homedir() + '/.apprc', ''); fs.unlinkSync('state.json')")
  for (const options of [{ via: 'hook' }, { via: 'run', flags: ['--kernel', 'off'] }])
    t.match(project.exec([NODE, 'main.cjs'], { ...options, mode: 'shadow' }), {
      status: 1,
      stderr: /shadow mode is unavailable/,
      violations: { length: 1, 0: { action: 'blocked' } },
    })
})

test(
  'where namespaces are refused, doctor gives the remedy and "require" exits 2',
  async t => {
    const cli = (...args) => scratch(t).exec(['setpriv', '--bounding-set', '-sys_admin', NODE, CLI, ...args], { via: 'none' })
    t.match(cli('doctor'), { status: 0, stdout: /shadow mode is unavailable: .*(docker run|sysctl|CAP_SYS_ADMIN)/ })
    t.equal(cli('run', '--mode', 'shadow', '--kernel', 'require', 'true').status, 2)
  },
  needs('root', 'setpriv'),
)
