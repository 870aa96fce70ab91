import t from 'tap'
import { blocks, permits } from '../../support/cases.mjs'
import { FS_FILES, FS_INNOCENT, FS_WRITES, TREE_WRITES } from '../../support/fs-cases.mjs'
import { DENIED, HOOK, scratch } from '../../support/project.mjs'

blocks(t, FS_WRITES, { files: FS_FILES })
blocks(t, TREE_WRITES)
blocks(t, {
  'a reference captured before the hook': {
    files: { 'early.cjs': "globalThis.early = require('fs').writeFileSync" },
    sh: "node --require ./early.cjs -e \"try { early('state.json', 'x') } catch (error) { console.log(error.code) }\"",
  },
  'a named import': {
    code: "await import('./named.mjs')",
    files: { 'named.mjs': "import { rm } from 'node:fs/promises'\nawait rm('data', { recursive: true })" },
  },
})

permits(t, FS_INNOCENT, { files: FS_FILES })
permits(t, {
  'bad data or options for a protected path': {
    stdout: /^(?:ERR_.*\n){4}$/,
    code: `for (const call of [() => fs.writeFileSync('state.json', 1), () => fs.chmodSync('state.json', 'x'),
    () => fs.rmSync('data', { recursive: true, maxRetries: -1 }), () => fs.cpSync('free.txt', 'state.json', { force: 1 })])
    try { call() } catch (error) { console.log(error.code, error.message) }`,
  },
  "a look at fs's functions": {
    stdout: /writeFileSync,writeFileSync,3/,
    code: 'for (const api of [fs, fs.promises]) console.log(Object.entries(api).map(([key, value]) => [key, value?.name, value?.length]).join())',
  },
  "the program's own errors, with their stacks": {
    stdout: /ENOENT[^]*node:fs/,
    code: "try { fs.writeFileSync('missing/file', 'x') } catch (error) { console.log(error.stack.split('\\n').slice(0, 3)) }",
  },
})

t.test("a child's uncaught error shows none of our code", async t => {
  const project = scratch(t, { 'fail.cjs': "require('fs').openSync('missing/file', 'w')" })
  const [control, fenced] = ['none', 'hook'].map(
    via => project.node("cp.spawnSync('node', ['fail.cjs'], { stdio: 'inherit' })", { via }).stderr,
  )
  t.equal(fenced.slice(fenced.indexOf('Error: ENOENT')), control.slice(control.indexOf('Error: ENOENT')))
  t.ok(fenced.length < control.length + 200, 'nor its source line', { fenced })
})

for (const call of [
  "rmSync('app', { recursive: true })",
  "rm('app', { recursive: true }, () => {})",
  "promises.rm('app', { recursive: true })",
]) {
  t.test(`${call}, captured before the hook, leaves the whole tree`, async t => {
    const project = scratch(t, {
      'early.cjs': "globalThis.early = { ...require('fs'), promises: { ...require('fs').promises } }",
      'app/a': '',
      'app/keep/b': '',
    })
    const before = project.settings({ deny: 'app/keep' }).snapshot(['app'])
    const { violations } = project.main(`await early.${call}`).sh('node -r ./early.cjs main.cjs')
    t.strictSame([project.snapshot(['app']), violations.length], [before, 1])
  })
}

t.test('the error names the path, the call and the rule', async t => {
  const project = scratch(t)
  const { stdout } = project.node(
    "try { fs.unlinkSync('data/a.txt') } catch (error) { console.log(JSON.stringify({ ...error, stack: error.stack })) }",
  )
  t.match(JSON.parse(stdout), { code: DENIED, path: project.path('data/a.txt'), syscall: 'unlink', rule: 'data/**', stack: /main\.cjs:1/ })
})

t.test('a callback is called later, in its async context', async t => {
  const { stdout } = scratch(t).node(`const store = new (require('async_hooks').AsyncLocalStorage)()
    store.run('context', () => fs.unlink('state.json', error => console.log(error.code, store.getStore())))
    console.log('returned')`)
  t.equal(stdout, `returned\n${DENIED} context\n`)
})

t.test("a stream's record names the line that made the stream", async t => {
  const { violations } = scratch(t).node("\nfs.createWriteStream('state.json').on('error', () => {})")
  t.match(violations[0].stack, /main\.cjs:2/)
})

t.test('--pending-deprecation prints nothing', async t => {
  const { stderr, status } = scratch(t).node("cp.execSync('node write.cjs out', { stdio: 'inherit' })", {
    env: { NODE_OPTIONS: `${HOOK} --pending-deprecation` },
  })
  t.strictSame([status, stderr], [0, ''])
})
