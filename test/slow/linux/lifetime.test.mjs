import fs from 'node:fs'
import t from 'tap'
import { CLI, NODE, needs, REPOSITORY } from '../../support/machine.mjs'
import { processesOf } from '../../support/processes.mjs'
import { scratch, STATE, until } from '../../support/project.mjs'

const LATE = {
  'late.sh': 'while [ ! -e go ]; do sleep 0.05; done; echo x > /dev/null && echo x > out; (echo x > state.json) 2> /dev/null; touch over',
}

async function servedToTheEnd(t, project) {
  project.write({ go: '' })
  await until(() => project.read('over') !== undefined)
  t.strictSame([project.read('out'), project.read('state.json')], ['x\n', STATE], 'it can write, and is still fenced')
  await until(() => processesOf(project).length === 0)
  t.strictSame(project.leftovers(), [], 'nothing stays behind')
}

t.test('nothing outlives a plain run', needs('linux'), async t => {
  const project = scratch(t)
  project.sh('true', { via: 'run' })
  t.strictSame([processesOf(project), project.leftovers()], [[], []])
})

t.test('run does not wait for a daemon', needs('linux', 'setsid'), async t => {
  const project = scratch(t, LATE)
  t.match(project.sh('setsid sh late.sh > /dev/null 2>&1 < /dev/null &', { via: 'run' }), {
    status: 0,
    stderr: /outlived the run[^]*sh late\.sh/,
  })
  await servedToTheEnd(t, project)
  t.match(project.records(), [{ op: 'outlived' }, { layer: 'kernel', action: 'blocked' }])
})

t.test('the supervisor is killed', needs('linux'), async t => {
  const project = scratch(t, LATE)
  const run = project.start(['sh', '-c', 'echo ready; sh late.sh'], { via: 'run' })
  await until(() => run.output.stdout)
  run.kill('SIGKILL')
  await servedToTheEnd(t, project)
})

t.test('the supervisor is killed in the middle of calls', needs('linux'), async t => {
  for (let round = 0; round < 8; round++) {
    const project = scratch(t)
    const run = project.start(['sh', '-c', 'echo ready; while [ ! -e go ]; do echo x > out || echo failed; done; echo over'], {
      via: 'run',
    })
    await until(() => project.read('out') !== undefined)
    run.kill('SIGKILL')
    await until(() => run.signalCode)
    project.write({ go: '' })
    t.hasStrict(await run.ended, { stdout: 'ready\nover\n', stderr: '' })
    await until(() => processesOf(project).length === 0)
  }
})

t.test('the supervisor outlasts garbage collection', needs('linux'), async t => {
  const project = scratch(t, { 'collect.cjs': 'setInterval(gc, 5).unref()' })
  t.equal(
    project.exec([NODE, '--expose-gc', '-r', './collect.cjs', CLI, 'run', '--', 'sh', '-c', 'sleep 0.3; echo x > out'], { via: 'none' })
      .status,
    0,
  )
})

t.test('an orphan is still seen, and named', needs('linux'), async t => {
  const project = scratch(t, { ...LATE, go: '' })
  t.match(project.sh('(sh late.sh &); while [ ! -e over ]; do sleep 0.05; done', { via: 'run' }), {
    status: 1,
    violations: [{ command: 'sh late.sh' }],
  })
})

for (const size of ['1', '16']) {
  t.test(`with UV_THREADPOOL_SIZE=${size}`, needs('linux'), async t => {
    t.match(scratch(t).sh('rm -f state.json', { via: 'run', env: { UV_THREADPOOL_SIZE: size } }), { violations: [{ layer: 'kernel' }] })
  })
}

t.test('with no koffi, auto goes on with the hook and require exits 2', async t => {
  const project = scratch(t)
  fs.cpSync(`${REPOSITORY}/dist`, project.path('../bare/dist'), { recursive: true })
  const run = kernel => project.exec([NODE, '../bare/dist/cli.cjs', 'run', '--kernel', kernel, '--', NODE, 'write.cjs'], { via: 'none' })
  t.match(run('auto'), { status: 1, stderr: /^writefence: the kernel layer is unavailable: [^\n]*hook alone\.\n\nwritefence: blocked/ })
  t.match(run('require'), { status: 2, stderr: /unavailable/ })
  t.match(run('off'), { status: 1, stderr: /^\nwritefence: blocked/ })
  t.strictSame([project.read('state.json'), project.leftovers()], [STATE, []])
})

t.test('where the kernel refuses, auto says so and require exits 2', needs('linux'), async t => {
  const inner = kernel => scratch(t).exec([NODE, CLI, 'run', '--kernel', kernel, '--', 'true'], { via: 'run' })
  t.match(inner('auto'), { status: 0, stderr: /^writefence: the kernel layer is unavailable: [^\n]*EBUSY[^\n]*\n$/ })
  t.match(inner('require'), { status: 2, stderr: /EBUSY/ })
})

t.test('as an unprivileged user', needs('linux', 'root', 'setpriv'), async t => {
  const project = scratch(t)
  // That user may not be able to reach the repository, or this Node.
  for (const name of ['dist', 'node_modules/koffi', 'node_modules/@koromix'])
    fs.cpSync(`${REPOSITORY}/${name}`, project.path(`../copy/${name}`), { recursive: true })
  project.exec(['chown', '-Rh', '65534', project.base], { via: 'none' })
  const asNobody = (...command) =>
    project.exec(['setpriv', '--reuid=65534', '--regid=65534', '--clear-groups', ...command], { via: 'none' })
  if (asNobody(NODE, '-v').status !== 0) return t.pass('', { skip: 'needs a Node that any user can run' })
  const result = asNobody(
    NODE,
    '../copy/dist/cli.cjs',
    'run',
    '--kernel=require',
    '--',
    'sh',
    '-c',
    'touch out; rm -f state.json; node write.cjs',
  )
  t.match(result, { status: 1, violations: [{ layer: 'kernel' }, { layer: 'hook' }] })
  t.strictSame([project.read('state.json'), project.read('out'), project.leftovers()], [STATE, '', []])
})

t.test('a fault in the supervisor ends it, and the command goes on under the standby', needs('linux'), async t => {
  const project = scratch(t, { 'fault.cjs': "process.on('SIGURG', () => { throw new Error('planted') })" })
  const line = 'kill -URG $PPID; while kill -0 $PPID 2> /dev/null; do sleep 0.02; done; echo x > state.json; echo went on'
  const result = await project.start([NODE, '-r', './fault.cjs', CLI, 'run', '--', 'sh', '-c', line], { via: 'none' }).ended
  t.match(result, { status: 2, stdout: 'went on', stderr: /fault of its own: Error: planted/ })
  await until(() => processesOf(project).length === 0)
  t.equal(project.read('state.json'), STATE)
})
