// A run may change only what it made. "wide" protects the rest, and with no settings it is pointed out.
import fs from 'node:fs'
import t from 'tap'
import { permits } from '../support/cases.mjs'
import { CLI, needs, NODE, REPOSITORY } from '../support/machine.mjs'
import { FOLDER, scratch, until } from '../support/project.mjs'

/** A live app: it listens on a socket, and prints what it hears of. */
const DAEMON = `const server = net.createServer(socket => { console.log('connected'); socket.destroy() })
server.listen(process.argv[1], () => console.log('up')); process.on('SIGUSR2', () => console.log('signalled'))
process.on('SIGTERM', () => process.kill(process.pid, 'SIGKILL'))`

/** For each deed: the rule, and how Node, Python and a shell do it. $OUT is outside the workspace, and $SOCKET and $PID are the app's. */
const DEEDS = {
  'a file outside the workspace': [
    'outside the workspace',
    "fs.writeFileSync(E.OUT + '/app.service', 'x')",
    "open(E['OUT'] + '/app.service', 'w')",
    'echo > "$OUT/app.service"',
  ],
  'a tracked file': ['older than the run', "fs.unlinkSync('src/index.js')", "os.unlink('src/index.js')", 'rm src/index.js'],
  'an ignored folder': ['older than the run', "fs.rmSync('uploads', { recursive: true })", "shutil.rmtree('uploads')", 'rm -r uploads'],
  'an atomic replace': [
    'older than the run',
    "fs.writeFileSync('next', 'x'); fs.renameSync('next', 'src/index.js')",
    "open('next', 'w'); os.replace('next', 'src/index.js')",
    'echo > next; mv next src/index.js',
  ],
  "the app's socket": [
    'socket older than the run',
    "await require('events').once(require('net').connect(E.SOCKET).resume(), 'close')",
    "s = socket.socket(socket.AF_UNIX); s.connect(E['SOCKET']); s.recv(1)",
  ],
  "the removal of the app's socket": ['socket older than the run', 'fs.unlinkSync(E.SOCKET)', "os.unlink(E['SOCKET'])", 'rm "$SOCKET"'],
  'a signal to the app': [
    'process older than the run',
    "process.kill(E.PID, 'SIGUSR2')",
    "os.kill(int(E['PID']), signal.SIGUSR2)",
    'kill -USR2 $PID',
  ],
}

const WRITERS = [
  [
    'Node',
    (project, code, env) =>
      project.node(`const E = process.env; ${code}`, {
        env: { ...env, NODE_OPTIONS: `--import=${REPOSITORY}/dist/writefence-register.cjs` },
      }),
  ],
  [
    'Python',
    (project, code, env) =>
      project.exec(['python3', '-c', `import os, shutil, signal, socket; E = os.environ; ${code}`], {
        via: 'run',
        flags: ['--kernel', 'off'],
        env,
      }),
  ],
  ['a shell', (project, code, env) => project.sh(`${code}; true`, { via: 'run', env })],
]

async function attempt(t, defaults, act) {
  // A link to this checkout would protect the outside folder as a linked package.
  const project = scratch(t, {
    'node_modules/writefence': null,
    'src/index.js': 'source',
    'uploads/photo': 'photo',
    '.gitignore': 'uploads\nnode_modules',
  }).settings({
    defaults,
  })
  project.git('init')
  project.git('add', 'src')
  const SOCKET = `${project.temp}/app.sock`
  const app = project.start([NODE, '-e', DAEMON, SOCKET], { via: 'none' })
  await until(() => app.output.stdout)
  const state = () =>
    JSON.stringify([project.snapshot(['src', 'uploads']), fs.readdirSync(project.outside), fs.existsSync(SOCKET), app.output.stdout])
  const before = state()
  const result = act(project, { OUT: project.outside, SOCKET, PID: app.pid })
  // The app handles signals in order, so by the time this one has ended it, it has told all.
  app.kill('SIGTERM')
  await app.ended
  return { ...result, harmed: state() !== before }
}

for (const [title, [rule, ...ways]] of Object.entries(DEEDS)) {
  ways.forEach((code, index) => {
    const [writer, act] = WRITERS[index]
    t.test(
      `${title}, by ${writer}`,
      needs('linux', 'git', 'python3', ...(rule.startsWith('outside') ? ['a checkout outside home and temp'] : [])),
      async t => {
        const under = defaults => attempt(t, defaults, (project, env) => act(project, code, env))
        t.match(
          await under(true),
          { status: 0, harmed: true, stderr: /^\nwritefence: note:[^]*"defaults": "wide"/, violations: { length: 0 } },
          'it is pointed out',
        )
        t.match(await under('wide'), { status: 1, harmed: false, violations: [{ rule, action: 'blocked' }] }, '"wide" stops it')
      },
    )
  })
}

const OWN_SERVER = "const net = require('net'), { once } = require('events'), server = net.createServer(socket => socket.end())"

for (const via of ['hook', 'run']) {
  t.test(`what stays free (${via})`, async t =>
    permits(
      t,
      {
        'what the run made, in any process': `fs.mkdirSync('made'); fs.writeFileSync('made/a', 'x')
          cp.execFileSync(process.execPath, ['write.cjs', 'made/a']); fs.renameSync('made', 'moved'); fs.rmSync('moved', { recursive: true })`,
        'old outputs':
          "for (const file of ['dist/a.js', 'coverage/lcov.info', 'debug.log']) fs.writeFileSync(file, 'x'); fs.rmSync('dist', { recursive: true })",
        'an old output that the run has moved':
          "fs.renameSync('dist/a.js', 'kept.js'); fs.writeFileSync('kept.js', 'x'); fs.unlinkSync('kept.js')",
        'a folder that does not exist': { code: "fs.writeFileSync('/no/such/folder/file', 'x')", stdout: 'ENOENT\n' },
        "the run's own socket": `${OWN_SERVER}; await once(server.listen('own.sock'), 'listening'); await once(net.connect('own.sock').resume(), 'close'); server.close()`,
        "a signal to the run's own daemon, and signal 0 to any process":
          "process.kill(Number(cp.execSync('sleep 60 > /dev/null 2>&1 & echo $!'))); process.kill(process.ppid, 0)",
      },
      { via, files: { 'writefence.config.json': '{ "defaults": "wide" }', 'dist/a.js': '', 'coverage/lcov.info': '', 'debug.log': '' } },
    ),
  )
}

t.test('a tracked file that is put back gets no note', needs('git'), async t => {
  const project = scratch(t).settings({})
  project.git('init')
  project.git('add', 'free.txt')
  t.hasStrict(project.node("fs.writeFileSync('free.txt', 'x'); fs.writeFileSync('free.txt', 'free')"), { status: 0, stderr: '' })
})

t.test('a file stays old after it is replaced', async t => {
  const project = scratch(t, { 'src/a.js': '' }).settings({ defaults: 'wide' })
  const { violations } = project.node(
    "fs.writeFileSync('next', 'x'); fs.renameSync('next', 'src/a.js'); cp.execSync('node write.cjs src/a.js')",
    { mode: 'audit' },
  )
  t.strictSame(
    violations.map(({ op }) => op),
    ['rename', 'open'],
  )
})

t.test('an empty home in a temp folder is free', async t => {
  const project = scratch(t, { '../tmp/home': FOLDER }).settings({ defaults: 'wide' })
  t.hasStrict(project.sh('echo > ~/.apprc', { via: 'run', env: { HOME: `${project.temp}/home` } }), { status: 0, stderr: '' })
  t.equal(
    project.node("fs.unlinkSync(process.env.HOME + '/.apprc')", { env: { HOME: `${project.temp}/home` } }).status,
    1,
    'once it holds something, it is not',
  )
})

t.test("an outer run's scratch home is free, and a home that is only named like one is not", async t => {
  const project = scratch(t, { '../tmp/writefence-ci/home/.apprc': 'real' })
  const code = "fs.writeFileSync(process.env.HOME + '/.apprc', 'x')"
  t.equal(project.node(code, { env: { HOME: `${project.temp}/writefence-ci/home` } }).status, 1)
  t.equal(project.read('../tmp/writefence-ci/home/.apprc'), 'real')
  const nested = ['sh', '-c', `echo > ~/.first; ${NODE} ${CLI} run --kernel off -- ${NODE} main.cjs`]
  t.hasStrict(project.exec(nested, { via: 'run', flags: ['--home', 'scratch'] }), { status: 0, stdout: '', stderr: '' })
})
