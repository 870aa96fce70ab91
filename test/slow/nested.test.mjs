import t from 'tap'
import { needs, NODE } from '../support/machine.mjs'
import { HOOK, scratch, STATE } from '../support/project.mjs'

const INNER = { 'inner/writefence.config.json': '{ "deny": "own.txt", "allow": "../state.json" }', 'inner/package.json': '{}' }
const STARTS = {
  'an entry point in a shell line': `NODE_OPTIONS=${HOOK} node`,
  'an entry point as an argument': `node ${HOOK}`,
  'writefence run': 'node ../node_modules/writefence/dist/cli.cjs run -- node',
}

for (const via of ['hook', 'run']) {
  for (const [title, start] of Object.entries(STARTS)) {
    const nest = (project, file) =>
      project.node(
        `const { status, stderr } = cp.spawnSync('${start} ../write.cjs ${file}', { shell: true, cwd: 'inner' })
        console.log(status, /blocked 1 write[^]*own\\.txt/.test(stderr))`,
        { via },
      )

    t.test(`${title}, inside ${via}: its own violations stay with it`, async t => {
      const project = scratch(t, INNER)
      t.hasStrict(nest(project, 'inner/own.txt'), { status: 0, stdout: '1 true\n', stderr: '' })
      t.equal(project.read('inner/own.txt'), undefined)
    })

    t.test(`${title}, inside ${via}: it can't loosen the outer rules`, async t => {
      const project = scratch(t, INNER)
      t.match(nest(project, 'state.json'), { status: 1, stderr: /blocked 1 write/ })
      t.strictSame([project.read('state.json'), project.leftovers()], [STATE, []])
    })
  }
}

t.test('a nested run with no hook left in its environment is still under the kernel layer', needs('linux'), async t => {
  const line = `cd inner; env -i '${NODE}' ../node_modules/writefence/dist/cli.cjs run --mode audit -- /bin/sh -c 'echo > ../state.json'; true`
  const project = scratch(t, { ...INNER, 'nest.sh': line })
  const { status, violations } = project.sh('sh nest.sh', { via: 'run' })
  t.match(violations, [{ layer: 'kernel', path: project.path('state.json') }])
  t.strictSame([status, project.read('state.json')], [1, STATE])
})

t.test('runs nest to the stated limit, and one more is refused', async t => {
  const project = scratch(t, {
    'nest.cjs': `const depth = Number(process.argv[2])
      if (depth === 1) process.argv.pop(), require('./write.cjs')
      else process.exitCode = require('child_process').spawnSync(process.execPath, ['${HOOK}', __filename, depth - 1], { stdio: 'inherit' }).status`,
  })
  t.match(project.exec([NODE, 'nest.cjs', '32']), { status: 1, stderr: /blocked 1 write/ })
  t.match(project.exec([NODE, 'nest.cjs', '33']), { status: 2, stderr: /the limit is 32 runs/ })
  t.equal(project.read('state.json'), STATE)
})

const members = {
  'a/package.json': '{ "writefence": { "deny": "a.db", "mode": "audit" } }',
  'b/package.json': '{}',
  'b/writefence.config.json': '{ "deny": "b.db" }',
}
const WORKSPACES = {
  npm: { 'package.json': '{ "workspaces": ["packages/*"] }' },
  yarn: { 'package.json': '{ "workspaces": { "packages": ["packages/**"] } }' },
  pnpm: { 'pnpm-workspace.yaml': "packages:\n  - 'packages/*'\n" },
}
for (const [title, files] of Object.entries(WORKSPACES)) {
  t.test(`a ${title} workspace loses no package's rules`, async t => {
    const project = scratch(t, {
      ...files,
      ...Object.fromEntries(Object.entries(members).map(([name, text]) => [`packages/${name}`, text])),
    })
    const code =
      "for (const file of ['state.json', 'packages/a/a.db', 'packages/b/b.db', 'a.db']) try { fs.writeFileSync(__dirname + '/' + file, '') } catch {}"
    const seen = cwd => project.node(code, { cwd }).violations.map(({ rule, action }) => `${action} ${rule}`)
    t.strictSame(seen('.'), ['blocked state.json', 'blocked a.db', 'blocked b.db'], 'from the root')
    t.strictSame(seen('packages/a'), ['logged state.json', 'logged a.db'], 'from a package, whose mode is the nearest')
  })
}
