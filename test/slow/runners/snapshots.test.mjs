// Under "wide" a runner may update its snapshots, even those that stand in a test's own file.
import t from 'tap'
import { needs, NODE } from '../../support/machine.mjs'
import { RUNNERS, runnerProject } from '../../support/runners.mjs'

const INLINE = 'it("inline", () => { expect(process.env.VALUE).toMatchInlineSnapshot(); expect(process.env.VALUE).toMatchSnapshot() })'
const IN_FILE = "import { expect } from 'vitest'; it('file', () => expect(process.env.VALUE).toMatchFileSnapshot('../expected/out.txt'))"
const NODE_TEST = "it('file', t => { t.assert.snapshot(process.env.VALUE); t.assert.fileSnapshot(process.env.VALUE, 'expected/out.txt') })"
const OWN_WRITE = "it('writes', () => { try { require('fs').appendFileSync(require('path').resolve('expected/out.txt'), 'x') } catch {} })"

const CASES = [
  ['jest in band', INLINE, ['-u'], ['test/suite.test.cjs']],
  ['jest 29 in workers', INLINE, ['-u', '--config={"prettierPath":null}'], ['test/suite.test.cjs']],
  ['vitest 4 in forks', `${IN_FILE}\n${INLINE}`, ['-u'], ['test/suite.test.mjs', 'expected/out.txt']],
  ['vitest 5 in threads', `${IN_FILE}\n${INLINE}`, ['-u'], ['test/suite.test.mjs', 'expected/out.txt']],
  ['node:test', NODE_TEST, ['--test-update-snapshots'], ['expected/out.txt'], [24]],
]

for (const [name, suite, flags, updated, more = []] of CASES) {
  const runner = RUNNERS[name]
  t.test(name, needs('git', ...(runner.needs ?? []), ...more), async t => {
    const project = runnerProject(t, runner, { suite }).write({ 'expected/out.txt': 'old' })
    project.git('init')
    project.git('add', 'test', 'expected')
    for (const [VALUE, how] of Object.entries({ first: { via: 'hook' }, second: { via: 'run' }, third: { via: 'run', mode: 'shadow' } })) {
      if (how.mode && project.exec([NODE, '-e', ''], how).stderr) continue
      const result = project.exec(runner.command(...flags), { ...how, env: { VALUE } })
      t.strictSame([result.status, result.records.filter(({ level }) => level > 30)], [0, []], VALUE, result)
      for (const file of updated) t.match(project.read(file), VALUE, file)
    }
    project.write({ [`test/own.test.${runner.format ?? 'cjs'}`]: `${runner.head}\n${OWN_WRITE}` })
    const guilty = project.exec(runner.command(...flags), { via: 'run', env: { VALUE: 'last' } })
    t.match(guilty, { status: 1, violations: { length: 1, 0: { test: 'writes' } } }, "a test's own write is still blocked")
  })
}
