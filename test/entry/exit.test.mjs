import fs from 'node:fs'
import t from 'tap'
import { NODE, needs, REPOSITORY } from '../support/machine.mjs'
import { scratch, STATE, until } from '../support/project.mjs'

const WRITE = "require('./write.cjs');"

const ENDINGS = {
  'a natural end': ['', 1],
  'process.exit(0)': ['process.exit(0)', 1],
  'a later exit listener that sets 0': ["process.on('exit', () => { process.exitCode = 0 })", 1],
  'an exit listener that exits': ["process.on('exit', () => process.exit(0))", 1],
  'removed listeners': ["process.removeAllListeners('exit')", 1],
  'signal-exit': [`require('${REPOSITORY}/node_modules/signal-exit').onExit(() => { process.exitCode = 0 })`, 1],
  'a status whose low byte is 0': ['process.exitCode = 256', 1],
  'a status of its own': ['process.exitCode = 7', 7],
  'an uncaught error': ["setTimeout(() => { throw new Error('x') })", 1],
  'a stubbed process.stderr': ['process.stderr.write = () => true; console.error = () => {}', 1],
}
for (const [title, [code, status]] of Object.entries(ENDINGS)) {
  t.test(`a swallowed write fails the run after ${title}`, async t => {
    const project = scratch(t)
    const result = project.node(WRITE + code)
    t.strictSame([result.status, result.stdout, project.leftovers()], [status, '', []])
    t.equal(result.stderr.match(/writefence: blocked 1 write/g)?.length, 1)
  })
}

t.test('a write in the last exit listener counts', async t => {
  t.match(scratch(t).node(`process.on('exit', () => { ${WRITE} })`), { status: 1, stderr: /blocked 1 write/ })
})

t.test('a clean run prints nothing and leaves nothing', async t => {
  const project = scratch(t)
  t.hasStrict(project.node("cp.execSync('node write.cjs out'); process.exitCode = 3"), { status: 3, stdout: '', stderr: '' })
  t.strictSame(fs.readdirSync(project.temp), [])
})

t.test('the summary waits for room in a full pipe', async t => {
  const fill = "process.stderr; try { for (;;) fs.writeSync(2, 'x') } catch {}; fs.writeFileSync('full', '')"
  const project = scratch(t).main(`${WRITE} new (require('net').Socket)({ fd: 2, readable: false }); ${fill}`)
  t.match(project.sh('node main.cjs 2>&1 | { while [ ! -e full ]; do sleep 0.05; done; sleep 0.3; tail -n 8; }').stdout, 'blocked 1 write')
})

t.test('only the root prints', async t => {
  const { stdout } = scratch(t).node("console.log(cp.spawnSync(process.execPath, ['write.cjs'], { encoding: 'utf8' }).output)")
  t.equal(stdout, "[ null, '', '' ]\n")
})

for (const flag of ['--import', '--require']) {
  for (const [entry, variable, status] of [
    ['', 'audit', 0],
    ['', undefined, 1],
    ['/strict', 'audit', 1],
    ['/audit', 'strict', 0],
  ]) {
    t.test(`${flag}=writefence/register${entry} with WRITEFENCE_MODE=${variable}`, async t => {
      const project = scratch(t)
      const result = project.node("cp.execSync('node write.cjs')", {
        mode: variable,
        env: { NODE_OPTIONS: `${flag}=writefence/register${entry}` },
      })
      t.strictSame([result.status, project.read('state.json')], [status, status ? STATE : 'changed'])
    })
  }
}

t.test('an entry point on the command line is not repeated by fork', async t => {
  const { stderr, status } = scratch(t)
    .main("cp.fork('write.cjs')")
    .exec([NODE, '--import', 'writefence/register', 'main.cjs'], { via: 'none' })
  t.strictSame([status, stderr.match(/writefence: blocked/g).length], [1, 1])
})

t.test('a record is on disk though the writer is killed at once', async t => {
  const { status, violations } = scratch(t).node(`cp.spawnSync(process.execPath, ['-e', "${WRITE} process.kill(process.pid, 'SIGKILL')"])`)
  t.strictSame([status, violations.length], [1, 1])
})

for (const signal of ['SIGTERM', 'SIGKILL']) {
  t.test(`a root killed by ${signal} dies by it, its child stays fenced, and the next run sweeps up`, async t => {
    const project = scratch(t, { 'late.sh': 'touch ready; while [ ! -e go ]; do sleep 0.05; done; node write.cjs' })
    const root = project.main("cp.spawn('sh', ['late.sh'], { stdio: 'inherit' })").start([NODE, 'main.cjs'])
    await until(() => project.read('ready') !== undefined)
    root.kill(signal)
    await until(() => root.signalCode)
    project.write({ go: '' })
    t.match(await root.ended, { signal, violations: [{ action: 'blocked' }] })
    t.equal(project.read('state.json'), STATE)
    project.node('')
    t.strictSame(project.leftovers(), [])
  })
}

for (const via of ['hook', 'run']) {
  t.test(`on a terminal, violations are printed while the root goes on (${via})`, needs('script', 'linux'), async t => {
    const project = scratch(t).main(`${WRITE} const timer = setInterval(() => fs.existsSync('stop') && clearInterval(timer), 20)`)
    const line = via === 'run' ? 'node node_modules/writefence/dist/cli.cjs run -- node main.cjs' : 'node main.cjs'
    const root = project.start(['script', '-qec', line, '/dev/null'], { via: via === 'run' ? 'none' : via, env: { NO_COLOR: '1' } })
    await until(() => root.output.stdout.includes('blocked 1 write'))
    project.write({ stop: '' })
    const { status, stdout } = await root.ended
    t.strictSame([status, stdout.match(/blocked 1 write/g).length], [1, 1])
    t.match(stdout, 'reported earlier in this run: state.json')
    t.notMatch(stdout, '\u001b[')
  })
}
