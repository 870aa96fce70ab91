import t from 'tap'
import { LINUX, needs } from '../../support/machine.mjs'
import { scratch, symlink } from '../../support/project.mjs'

for (const command of ['run', 'explain', 'report', 'init', 'doctor']) {
  t.test(`${command} has --help, and exits 2 on wrong usage`, async t => {
    const project = scratch(t)
    t.match(project.cli([command, '--help']), { status: 0, stdout: `Usage: writefence ${command}`, stderr: /^$/ })
    t.match(project.cli([command, '--nonsense']), { status: 2, stdout: /^$/, stderr: /unknown option --nonsense/ })
  })
}

t.test('other wrong usage', async t => {
  const project = scratch(t)
  for (const args of [
    [],
    ['explian'],
    ['run'],
    ['run', '--mode'],
    ['run', '--redirect', 'x', 'true'],
    ['explain'],
    ['report'],
    ['report', '--format', 'pdf', 'x'],
    ['init', 'x'],
  ]) {
    t.match(project.cli(args), { status: 2, stderr: /^writefence: / }, args.join(' '))
  }
})

t.test('explain gives the real path, the verdict, the rule and its source', async t => {
  const project = scratch(t, { link: symlink('data/sub') })
  const { status, stdout } = project.cli(['explain', 'link/new', 'free.txt', `${project.home}/.app`])
  t.equal(status, 1)
  t.match(stdout, `link/new: protected\n  leads to  ${project.path('data/sub/new')}\n  because   rule "data/**" in writefence.config.json`)
  t.match(stdout, /free\.txt: free[^]*\.app: protected[^]*built-in rule "~"/)
  t.equal(project.cli(['explain', 'free.txt', './~/.app', '~app']).status, 0)
  t.match(project.cli(['explain', '~/.app']), { status: 1, stdout: `${project.home}/.app: protected` })
  t.equal(project.cli(['explain', '--deny', '*.txt', 'free.txt']).status, 1)
})

t.test('init proposes ignored state files and databases, and never overwrites', needs('git'), async t => {
  const project = scratch(t, {
    'writefence.config.json': null,
    'package.json': '{ "scripts": { "test": "jest" } }',
    '.gitignore': 'state.json\n*.sqlite\ncoverage\nnode_modules\n',
    'db/dev [1].sqlite': '',
    'db/schema.sql': '',
    'coverage/final.json': '',
  })
  project.git('init')
  t.equal(project.cli(['init', '--dry-run']).status, 0)
  t.equal(project.read('writefence.config.json'), undefined)
  t.match(project.cli(['init']), {
    status: 0,
    stdout: /"test": "writefence run -- jest"[^]*NODE_OPTIONS=--import=writefence\/register jest/,
  })
  t.match(JSON.parse(project.read('writefence.config.json')), { defaults: 'wide', deny: { length: 2 } })
  t.equal(project.cli(['explain', 'state.json', 'db/dev [1].sqlite', 'db/schema.sql']).stdout.match(/in writefence\.config/g).length, 2)
  for (const text of ['{ "deny": "mine" }', '{ broken']) {
    project.write({ 'writefence.config.json': text })
    t.match(project.cli(['init']), { status: 0, stdout: /left as it is/ })
    t.equal(project.read('writefence.config.json'), text)
  }
})

t.test('init recommends run for node --test', async t => {
  const { stdout } = scratch(t, { 'package.json': '{ "scripts": { "test": "node --test" } }' }).cli(['init'])
  t.match(stdout, '"writefence run -- node --test"')
  t.notMatch(stdout, 'NODE_OPTIONS')
})

t.test("init shows the runner's adapter", async t => {
  for (const [manifest, line] of [
    [{ scripts: { test: 'node --test' } }, '--import=writefence/node-test'],
    [{ scripts: { test: 'jest' }, devDependencies: { vitest: '*' } }, "setupFilesAfterEnv: ['writefence/jest']"],
    [{ scripts: { test: 'npm run unit', unit: 'c8 mocha' } }, '--require writefence/mocha'],
    [{ scripts: { test: 'turbo test' }, devDependencies: { vitest: '*' } }, /writefence\/vitest[^]*Turborepo keeps/],
  ]) {
    t.match(scratch(t, { 'package.json': JSON.stringify(manifest) }).cli(['init']).stdout, line)
  }
})

t.test('init fences the tests of a script with several steps, and leaves its build and its linters outside', async t => {
  for (const [manifest, line] of [
    [{ scripts: { test: 'npm run build && ava && tsd' } }, '"npm run build && writefence run -- ava && tsd"'],
    [
      { scripts: { test: 'xo && node a.js && ava' } },
      /"xo && writefence run -- npm run unfenced:test --",\n +"unfenced:test": "node a.js && ava"\n$/,
    ],
    [{ scripts: { test: 'tsc && ava || true', 'unfenced:test': 'ava' } }, '"unfenced:test2": "tsc && ava || true"'],
  ]) {
    t.match(scratch(t, { 'package.json': JSON.stringify(manifest) }).cli(['init']).stdout, line)
  }
})

t.test('doctor tries real writes, and points out weak rules and a leaked GIT_DIR', async t => {
  const project = scratch(t, { 'db/dev.sqlite': '' }).settings({ deny: '*.sqlite' })
  const { status, stdout } = project.cli(['doctor'], { env: { GIT_DIR: project.path('.git') } })
  t.equal(status, 0)
  t.match(stdout, /a Worker +fenced +fenced/)
  t.match(stdout, LINUX ? /a shell +not fenced +fenced/ : /a shell +not fenced +not fenced/)
  t.match(stdout, /"\*\*\/\*\.sqlite" would match db\/dev\.sqlite[^]*GIT_DIR is set/)
  t.strictSame(project.leftovers(), [])
})

t.test('doctor exits 1 if a layer is broken', async t => {
  const project = scratch(t)
  project.sh('mkdir ../broken && cp -r node_modules/writefence/dist ../broken && : > ../broken/dist/hook.cjs', { via: 'none' })
  t.match(project.sh('node ../broken/dist/cli.cjs doctor', { via: 'none' }), { status: 1, stdout: /no environment +BROKEN/ })
})
