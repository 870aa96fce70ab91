import t from 'tap'
import { blocks, permits } from '../../support/cases.mjs'
import { scratch } from '../../support/project.mjs'

const start = (options, script = "'./write.cjs'") =>
  `const { Worker, SHARE_ENV } = require('worker_threads'); new Worker(${script}, ${options})`

const THREADS = {
  'a Worker': start('{}'),
  'a Worker with no environment': start('{ env: {} }'),
  'a Worker with no execArgv': start('{ execArgv: [] }'),
  'a Worker with neither': start('{ env: {}, execArgv: [] }'),
  'a Worker that shares the environment': `delete process.env.NODE_OPTIONS; ${start('{ env: SHARE_ENV, execArgv: [] }')}`,
  'an eval Worker': start('{ eval: true }', `"require('./write.cjs')"`),
  "a Worker's Worker": start('{ eval: true, env: {} }', JSON.stringify(start('{ env: {} }'))),
  "a Worker's child": start(
    '{ eval: true, env: {} }',
    `"require('child_process').spawnSync(process.execPath, ['write.cjs'], { env: {} })"`,
  ),
  'the thread of module hooks': "require('module').register('./hooks.mjs', require('url').pathToFileURL(__filename))",
}
const shared = { stdout: '', path: 'state.json', files: { 'hooks.mjs': "import './write.cjs'" } }

blocks(t, THREADS, shared)

const inChild = Object.entries(THREADS).map(([title, code]) => [
  `${title}, in a child`,
  { code: "cp.spawnSync(process.execPath, ['child.cjs'])", files: { 'child.cjs': code } },
])
blocks(t, Object.fromEntries(inChild), shared)

blocks(
  t,
  {
    'a Worker in a root with options for the whole process': { sh: `node --title=x --max-old-space-size=200 -e "${start('{}')}"` },
    'a --loader': {
      sh: "node -e \"child_process.spawnSync(process.execPath, ['--loader', './hooks.mjs', 'free.mjs'])\"",
      files: { 'free.mjs': '' },
    },
  },
  shared,
)

permits(t, {
  "a Worker's options": {
    code: `${start("Object.freeze({ eval: true, env: { A: '1' }, workerData: 2, argv: [3] })", `"console.log(process.env.A, require('worker_threads').workerData, process.argv.at(-1), process.execArgv)"`)}`,
    stdout: '1 2 3 []\n',
  },
  'a subclass of Worker': {
    code: "const { Worker } = require('worker_threads'); class Mine extends Worker {}; const mine = new Mine('', { eval: true }); console.log(mine instanceof Mine, mine instanceof Worker, Worker.name)",
    stdout: 'true true Worker\n',
  },
  'bad options for a Worker': { code: start('{ env: 1 }'), stdout: 'ERR_INVALID_ARG_TYPE\n' },
})

t.test('a Worker that is given its own variables sees only those, and its own Workers are still fenced', async t => {
  const inner = "console.log(Object.keys(process.env).join()); new (require('worker_threads').Worker)('./write.cjs')"
  const project = scratch(t, { 'inner.cjs': inner })
  t.match(project.node("new (require('worker_threads').Worker)('./inner.cjs', { env: { A: '1' } })"), { status: 1, stdout: /^A\n$/ })
})
