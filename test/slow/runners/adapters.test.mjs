// One line in the runner's own settings starts the fence, and fails the guilty test and no other.
import t from 'tap'
import { needs } from '../../support/machine.mjs'
import { RUNNERS, runnerProject } from '../../support/runners.mjs'

const GUILTY = `describe('store', () => {
  it('comes first', () => {})
  it('leaks in a child', () => { cp.execFileSync(process.execPath, ['relay.cjs', 'leak'], { env: {} }) })
  it('comes last', () => {})
})`
const INNOCENT = "describe('other', () => { it('waits', () => sleep(50)) })"
const LATE = "it('starts a timer', () => { setTimeout(() => write('late'), 30) })\nit('waits', () => sleep(200))"

for (const [name, runner] of Object.entries(RUNNERS).filter(([, { adapter }]) => adapter)) {
  t.test(name, needs(...(runner.needs ?? [])), async t => {
    const attempt = (suites, options) => {
      const project = runnerProject(t, runner, suites).write(runner.adapter.files ?? {})
      const result = project.exec(runner.command(...runner.adapter.args), { via: 'none', ...options })
      return { ...result, written: project.snapshot(['data']), output: result.stdout + result.stderr }
    }

    const innocent = attempt({ other: INNOCENT })
    t.equal(innocent.status, 0, 'an innocent suite passes', innocent)
    t.notMatch(innocent.output, /writefence:/, 'and the fence prints nothing')

    for (const via of ['none', 'run']) {
      const guilty = attempt({ suite: GUILTY, other: INNOCENT }, { via })
      t.strictSame([guilty.status, Object.keys(guilty.written)], [1, ['data']], `${via}: the write is blocked`, guilty)
      t.match(guilty.output, runner.adapter.counts(3, 1), `${via}: one test fails`)
      t.match(guilty.output, /leaks in a child[^]*writefence stopped this test[^]*data\/leak/, `${via}: with the reason`)
      t.strictSame(
        [guilty.violations.length, guilty.output.match(/blocked 1 write/g)?.length],
        [1, 1],
        `${via}: it is reported once`,
        guilty,
      )
    }

    const late = attempt({ suite: LATE })
    t.equal(late.status, 1, 'a write after its test has ended fails the run', late)
    t.match(late.violations, [{ test: 'starts a timer' }], 'and is not blamed on the next test')
    t.notMatch(late.output, /writefence stopped this test/)

    const audit = attempt({ suite: GUILTY }, { mode: 'audit' })
    t.match(audit, { status: 0, output: /logged 1 write/ }, 'audit mode fails nothing')
  })
}

t.test("an entry point in vitest's setupFiles fails the run too", async t => {
  const runner = RUNNERS['vitest 4 in forks']
  const project = runnerProject(t, runner, { suite: GUILTY }).write({
    'setup.mjs': "import 'writefence/register'",
    'vitest.config.mjs': "export default { test: { setupFiles: ['./setup.mjs'] } }",
  })
  t.match(project.exec(runner.command(), { via: 'none' }), { status: 1, stderr: /blocked 1 write/ })
})

for (const name of ['jest in band', 'jest in workers', 'jest 29 in band', 'jest 29 in workers']) {
  t.test(`a write after the last test fails the run (${name})`, async t => {
    const runner = RUNNERS[name]
    const late = "cp.spawn('node', ['-e', 'setTimeout(() => require(`./write.cjs`), 100)', 'x', 'late'], { stdio: 'ignore' })"
    for (const suite of ["it('passes', () => {}); afterAll(() => write('late'))", `it('starts a child', () => { ${late} })`]) {
      const result = runnerProject(t, runner, { suite }).exec(runner.command(...runner.adapter.args), { via: 'none' })
      t.strictSame([result.status === 0, result.violations.length], [false, 1], suite)
    }
  })
}

t.test('an adapter that cannot follow its runner says so', async t => {
  const runner = RUNNERS['jest 29 in band']
  const command = runner.command(...runner.adapter.args, '--testRunner=jest-jasmine2')
  t.match(runnerProject(t, runner, { other: INNOCENT }).exec(command, { via: 'none' }), {
    status: 1,
    stderr: /can't follow this version.* of jest/,
  })
})
