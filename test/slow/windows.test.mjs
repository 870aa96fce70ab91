// Windows Node: the real one on Windows, and elsewhere under Wine if WINE_TESTS is set. Wine is not Windows.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import t from 'tap'
import { NODE, REPOSITORY } from '../support/machine.mjs'
import { DENIED, FOLDER, scratch, STATE } from '../support/project.mjs'

const IS_WINDOWS = process.platform === 'win32'
const test = (title, body) => t.test(title, { skip: !IS_WINDOWS && !process.env.WINE_TESTS && 'needs Windows or WINE_TESTS=1' }, body)
const HOOK = ['--import=writefence/register']
const CLI = 'node_modules/writefence/dist/cli.cjs'

/** Wine sets the folders' variables by itself, so this first Node replaces them with scratch ones for all that follows. */
const ISOLATE = `const at = name => require('path').resolve('..', name), { PATH, PATHEXT, SystemRoot, ComSpec } = process.env
const env = { PATH, PATHEXT, SystemRoot, ComSpec, USERPROFILE: at('home'), APPDATA: at('home/AppData/Roaming'), LOCALAPPDATA: at('home/AppData/Local'),
  TEMP: at('tmp'), TMP: at('tmp'), WRITEFENCE_LOG: at('log.ndjson') }
process.exit(require('child_process').spawnSync(process.execPath, process.argv.slice(2), { env, stdio: 'inherit' }).status)`

/** Wine hides links, so the package and what it needs are copied. */
function windowsProject(t, files) {
  const project = scratch(t, { 'node_modules/writefence': null, '../isolate.cjs': ISOLATE, '../home/AppData/Roaming': FOLDER, ...files })
  const install = (from, name) => {
    const parts = from === REPOSITORY ? ['dist', 'package.json'] : ['.']
    for (const part of parts) fs.cpSync(`${from}/${part}`, project.path(`node_modules/${name}/${part}`), { recursive: true })
    for (const other of Object.keys(JSON.parse(fs.readFileSync(`${from}/package.json`)).dependencies ?? {}))
      if (![other, `${name}/node_modules/${other}`].some(place => fs.existsSync(project.path(`node_modules/${place}`))))
        install(`${REPOSITORY}/node_modules/${other}`, other)
  }
  install(REPOSITORY, 'writefence')
  project.run = (...args) => {
    fs.rmSync(project.log, { force: true })
    const pairs = ['PATH', 'HOME', 'TMPDIR'].flatMap(name => (process.env[name] ? `${name}=${process.env[name]}` : []))
    const [file, ...start] = IS_WINDOWS ? [NODE] : ['env', '-i', ...pairs, `${REPOSITORY}/scripts/windows-node`]
    const { status, signal, stdout, stderr } = spawnSync(file, [...start, '../isolate.cjs', ...args], {
      cwd: project.dir,
      encoding: 'utf8',
    })
    return project.outcome(status, signal, stdout.replaceAll('\r', ''), stderr)
  }
  project.fenced = code => project.main(code).run(...HOOK, 'main.cjs')
  return project
}

test("a grandchild's swallowed write is blocked, in any spelling of the path", async t => {
  const project = windowsProject(t)
  project.main(
    "cp.execSync('node write.cjs STATE.JSON', { env: { PATH: process.env.PATH } }); cp.execFileSync(process.execPath, ['write.cjs', 'Data/sub\\\\b.txt'], { env: {} })",
  )
  const before = project.snapshot()
  t.match(project.run(...HOOK, 'main.cjs'), { status: 1, stderr: /blocked 2 writes[^]*main\.cjs:1/, violations: { length: 2 } })
  t.strictSame(project.snapshot(), before)
  project.run('main.cjs')
  t.strictSame([project.read('state.json'), project.read('data/sub/b.txt')], ['changed', 'changed'], 'without the fence it writes')
})

test('"wide" protects home and old files, and leaves the rest free', async t => {
  const project = windowsProject(t).settings({ defaults: 'wide' })
  const { stdout } =
    project.fenced(`for (const file of [process.env.APPDATA + '/a', 'free.txt', 'new.txt', 'new.txt', process.env.TEMP + '/a', '\\\\\\\\.\\\\nul'])
    try { fs.writeFileSync(file, 'x'); console.log('free') } catch (error) { console.log(error.code) }`)
  t.equal(stdout, `${`${DENIED}\n`.repeat(2)}${'free\n'.repeat(4)}`)
})

test('NODE_OPTIONS stays under 2,000 characters with any rules, and cmd can add to it', async t => {
  const project = windowsProject(t).settings({ deny: ['state.json', ...Array.from({ length: 1000 }, (_, n) => `**/*.ext${n}`)] })
  const result = project.fenced(
    `console.log(process.env.NODE_OPTIONS.length < 2000); cp.execSync('set "NODE_OPTIONS=%NODE_OPTIONS% --no-warnings" && node write.cjs')`,
  )
  t.match(result, { status: 1, stdout: 'true\n', violations: { length: 1 } })
  t.equal(project.read('state.json'), STATE)
})

test('a write to a named pipe is one connection', async t => {
  const project = windowsProject(t, { 'send.cjs': "require('fs').writeFileSync(process.argv[2], 'hello')" })
  const result = project.fenced(`const pipe = '\\\\\\\\.\\\\pipe\\\\test-' + process.pid
    const server = require('net').createServer(socket => { console.log('connected'); socket.resume() }).listen(pipe)
    cp.execFile(process.execPath, ['send.cjs', pipe], () => server.close())`)
  t.hasStrict(result, { status: 0, stdout: 'connected\n', stderr: '' })
})

test('a variable is ours in any letter case', async t => {
  const project = windowsProject(t)
  t.equal(
    project.fenced("cp.execFileSync(process.execPath, ['write.cjs'], { env: { node_options: '--no-warnings', Writefence_Run: '' } })")
      .status,
    1,
  )
  t.equal(project.read('state.json'), STATE)
})

test('the commands', async t => {
  const project = windowsProject(t, { 'writefence.config.json': null, 'package.json': '{ "scripts": { "test": "node write.cjs" } }' })
  t.match(project.run(CLI, 'init'), { status: 0, stdout: '"writefence run -- node write.cjs"' })
  t.match(project.run(CLI, 'explain', '.\\State.json'), { status: 1, stdout: /protected/ })
  t.match(project.run(CLI, 'doctor'), { status: 0, stdout: /a Worker +fenced +fenced/ })
  t.match(project.run(CLI, 'run', '--log', '../kept.ndjson', '--', 'npm', 'test'), { status: 1, stderr: /^\nwritefence: blocked 1 write/ })
  t.match(project.run(CLI, 'report', '../kept.ndjson'), { status: 1, stdout: /state\.json/ })
  t.equal(project.read('state.json'), STATE)
})

test('a scratch home', async t => {
  const project = windowsProject(t, {
    'save.cjs': "for (const folder of [require('os').homedir(), process.env.APPDATA]) require('fs').writeFileSync(folder + '/.apprc', '')",
  })
  const before = project.settings({ home: 'scratch' }).snapshot(['../home'])
  const result = project.fenced(
    "cp.execFileSync(process.execPath, ['save.cjs'], { env: {} }); console.log(fs.existsSync(process.env.USERPROFILE + '/.apprc'))",
  )
  t.hasStrict(result, { status: 0, stdout: 'true\n', stderr: '' })
  t.strictSame(project.snapshot(['../home']), before)
  t.notMatch(Object.keys(project.snapshot(['../tmp'])).join(), 'home', 'it is removed')
})

test('the node:test adapter fails the guilty test alone', async t => {
  const suite =
    "const test = require('node:test')\ntest('leaks', () => void require('child_process').execSync('node write.cjs'))\ntest('is innocent', () => {})"
  const result = windowsProject(t, { 'a.test.cjs': suite }).run('--import=writefence/node-test', '--test', '--test-reporter=tap')
  t.match(result, { status: 1, stdout: /not ok 1 - leaks[^]*\nok 2 - is innocent/, violations: [{ test: 'leaks' }] })
})
