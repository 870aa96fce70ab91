import fs from 'node:fs'
import t from 'tap'
import { NODE } from '../../support/machine.mjs'
import { provesFence, suiteFiles, tool, toolProject } from '../../support/suites.mjs'

const nodeTest = { test: { test: 'node:test' } }
const jest = { format: 'cjs', pass: "expect(require('../sum.cjs')(1, 2)).toMatchSnapshot()" }
const vitest = { test: { '{ test, expect }': 'vitest', sum: '../sum.cjs' }, pass: 'expect(sum(1, 2)).toMatchSnapshot()' }
const FILES = ['test/app.test.mjs', 'test/other.test.mjs']

const RUNNERS = {
  'tap, with coverage and snapshots': [
    tool('tap', '--snapshot', '--allow-incomplete-coverage', '-R', 'tap'),
    { test: { tap: 'tap', sum: '../sum.cjs' }, call: 'tap.test', parameter: 't', pass: 't.matchSnapshot(sum(1, 2))' },
  ],
  'node --test': [[NODE, '--test', '--test-reporter=tap', ...FILES], nodeTest],
  'jest in workers, with coverage and snapshots': [tool('jest', '--maxWorkers=2', '--workerIdleMemoryLimit=1GB', '--coverage', '-u'), jest],
  'jest in band': [tool('jest', '--runInBand', '-u'), jest],
  'vitest in forks, with coverage and snapshots': [tool('vitest', 'run', '--pool=forks', '--coverage', '-u'), vitest],
  'vitest in threads': [tool('vitest', 'run', '--pool=threads', '-u'), vitest],
  mocha: [tool('mocha', '--parallel', '--jobs=2', '--timeout=60000'), { call: 'it', format: 'cjs' }],
  ava: [tool('ava', '--timeout=2m'), { test: { test: 'ava' }, parameter: 't', pass: 't.pass()' }],
  tsx: [tool('tsx', 'test/app.test.mts'), { ...nodeTest, format: 'mts' }],
  c8: [tool('c8', NODE, '--test', '--test-reporter=tap', ...FILES), nodeTest],
}

for (const [title, [command, suite]] of Object.entries(RUNNERS)) {
  t.test(title, async t => {
    const project = toolProject(t, {
      ...suiteFiles(suite),
      'sum.cjs': 'module.exports = (a, b) => a + b',
      '.gitignore': 'coverage\n.tap\nnode_modules\n',
    })
    project.git('init')
    provesFence(t, project, (via, env) => {
      for (const folder of ['test/__snapshots__', 'tap-snapshots']) fs.rmSync(project.path(folder), { recursive: true, force: true })
      return project.exec(command, { via, env })
    })
  })
}

t.test('node --test with --require is one run', async t => {
  const project = toolProject(t, suiteFiles(nodeTest))
  const env = { NODE_OPTIONS: '--require=writefence/register', SAVE_TO: 'state.json' }
  const result = project.exec([NODE, '--test', '--test-reporter=tap', ...FILES], { env })
  t.match(result, { status: 1, stdout: /# fail 0/, stderr: /blocked 1 write[^]*app\.test\.mjs:2/, violations: { length: 1 } })
})

t.test('200 jest files in band, each loading an entry point: one patch, one record', async t => {
  const files = Array.from({ length: 200 }, (_, n) => [
    `many/${n}.test.js`,
    `test('n', () => { if (${n} === 199) try { require('fs').unlinkSync('state.json') } catch {} })`,
  ])
  const project = toolProject(t, { ...Object.fromEntries(files), 'state.json': '' })
  const result = project.exec(tool('jest', '--runInBand', '--transform={}', '--setupFiles=writefence/register'))
  t.match(result, { status: 1, stderr: /200 passed[^]*blocked 1 write/, violations: { length: 1, 0: { stack: /199\.test\.js/ } } })
})

t.test('violations() fails the guilty jest test from an afterEach', async t => {
  const project = toolProject(t, {
    ...suiteFiles({ format: 'cjs' }),
    'setup.cjs': `const { violations } = require('writefence'); let since
      beforeEach(() => { since = Date.now() })
      afterEach(() => expect(violations({ since })).toEqual([]))`,
  })
  t.match(
    project.exec(tool('jest', '--runInBand', '--setupFilesAfterEnv=./setup.cjs'), { env: { SAVE_TO: 'state.json' } }).stderr,
    /FAIL test\/app[^]*1 failed, 1 passed/,
  )
})
