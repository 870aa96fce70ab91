// Tools that a developer uses all day work under "wide" with nothing printed.
import t from 'tap'
import { needs, NODE } from '../support/machine.mjs'
import { FOLDER, scratch, until } from '../support/project.mjs'

const CLEAN = { status: 0, stderr: '' }
const wide = (t, files) => scratch(t, files).settings({ defaults: 'wide' })

async function listen(project, ...names) {
  const code = `let left = ${names.length}
    for (const name of process.argv.slice(1)) net.createServer(socket => socket.end()).listen(name, () => --left || console.log('up'))`
  const app = project.start([NODE, '-e', code, ...names.map(name => `${project.temp}/${name}`)], { via: 'none' })
  await until(() => app.output.stdout)
  return names.map(name => `${project.temp}/${name}`)
}
const connect = path =>
  `await new Promise(done => require('net').connect('${path}').on('error', error => console.log(error.code)).on('close', done).resume());`

for (const via of ['hook', 'run']) {
  t.test(`the sockets of the debugger and the test explorer are free, and no other (${via})`, async t => {
    const project = wide(t)
    const [inspectorIpc, TEST_RUN_PIPE, TEST_DB_SOCKET] = await listen(project, 'cdp.sock', 'results', 'db.sock')
    const env = { VSCODE_INSPECTOR_OPTIONS: `:::${JSON.stringify({ inspectorIpc })}`, TEST_RUN_PIPE, TEST_DB_SOCKET }
    t.hasStrict(project.node(connect(inspectorIpc) + connect(TEST_RUN_PIPE), { via, env }), { ...CLEAN, stdout: '' })
    t.equal(project.node(connect(TEST_DB_SOCKET), { via, env }).status, 1)
  })
}

t.test("a process that was refused the service manager's socket is refused the bus too", needs('linux', 'python3'), async t => {
  const project = wide(t, { '../tmp/systemd': FOLDER })
  const [manager, bus] = await listen(project, 'systemd/private', 'bus')
  const env = { XDG_RUNTIME_DIR: project.temp }
  t.hasStrict(project.node(connect(bus), { env }), { ...CLEAN, stdout: '' })
  t.equal(project.node(connect(manager) + connect(bus), { env }).violations.length, 2)
  const python = `import socket\nfor path in '${manager}', '${bus}': print(socket.socket(socket.AF_UNIX).connect_ex(path))`
  t.equal(project.exec(['python3', '-I', '-c', python], { via: 'run', env }).stdout, '13\n13\n')
})

t.test('--inspect in NODE_OPTIONS reaches the command', async t => {
  const project = wide(t)
  const port = project
    .node("const s = require('net').createServer().listen(0, () => { console.log(s.address().port); s.close() })")
    .stdout.trim()
  const env = { NODE_OPTIONS: `--inspect=127.0.0.1:${port}` }
  t.match(project.exec([NODE, '-p', 'inspector.url()'], { via: 'run', env }).stdout, `ws://127.0.0.1:${port}/`)
})

t.test("Cypress's output and the caches of Gradle and Maven are free, and their settings are not", async t => {
  const free = ['cypress/videos/a.mp4', 'cypress/screenshots/a.png', '.gradle/a', '../home/.gradle/caches/a', '../home/.m2/repository/a']
  const kept = ['cypress/e2e/a.js', '../home/.gradle/gradle.properties', '../home/.m2/settings.xml']
  const project = wide(t, Object.fromEntries([...free, ...kept].map(name => [name, 'old'])))
  project.node(`for (const name of ${JSON.stringify([...free, ...kept])}) try { fs.writeFileSync(name, 'new') } catch {}`)
  t.strictSame(
    [...free, ...kept].filter(name => project.read(name) === 'old'),
    kept,
  )
})

t.test('git status works in a Git LFS repository', needs('linux', 'git', 'git-lfs'), async t => {
  const project = wide(t, { 'a.bin': 'one' })
  for (const args of ['init', 'lfs install', 'lfs track *.bin', 'add a.bin .gitattributes', 'commit -m a']) project.git(...args.split(' '))
  project.write({ 'a.bin': 'two' })
  t.hasStrict(project.sh('git status -s -uno; git diff --quiet; true', { via: 'run' }), { ...CLEAN, stdout: ' M a.bin\n' })
  t.equal(project.sh('rm -r .git/lfs/objects; true', { via: 'run' }).status, 1, 'its objects stay protected')
})

t.test('a scratch home has the folders that its variables name', async t => {
  const project = wide(t)
  const env = { WRITEFENCE_HOME: 'scratch', XDG_STATE_HOME: `${project.home}/.local/state` }
  t.hasStrict(project.node("fs.writeFileSync(process.env.XDG_STATE_HOME + '/a', '')", { env }), { ...CLEAN, stdout: '' })
})
