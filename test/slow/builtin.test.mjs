import fs from 'node:fs'
import t from 'tap'
import { blocks, permits } from '../support/cases.mjs'
import { needs, REPOSITORY } from '../support/machine.mjs'
import { FOLDER, scratch, symlink } from '../support/project.mjs'
import { source } from '../support/source.mjs'

const NONE = { 'writefence.config.json': null }
const write = file => `fs.mkdirSync(path.dirname(${file}), { recursive: true }); fs.writeFileSync(${file}, 'x')`
const inHome = name => write(`process.env.HOME + '/${name}'`)
const repository = project => void (project.git('init'), project.git('add', 'free.txt'), project.git('commit', '-m', 'first'))

blocks(
  t,
  {
    "a subprocess's write to a dot-folder in home": {
      code: "cp.execSync('node write.cjs ~/.someapp/state.json')",
      files: { '../home/.someapp': FOLDER },
      stdout: '',
      record: { rule: '~', source: 'built-in' },
    },
    'the real home, after HOME has changed':
      "const real = process.env.HOME; process.env.HOME = process.env.TMPDIR; fs.writeFileSync(real + '/a', '')",
    'a linked package': {
      code: "fs.writeFileSync('node_modules/@a/b/state', '')",
      files: { 'node_modules/@a/b': symlink('../../../linked'), '../linked': FOLDER },
    },
    '.env': "fs.writeFileSync('.env.local', '')",
    '.npmrc': "fs.writeFileSync('.npmrc', '')",
    'the git folder': { code: "fs.writeFileSync('.git/config', '')", prepare: repository, needs: ['git'] },
    "git's index, written in place": { code: "fs.writeFileSync('.git/index', '')", prepare: repository, needs: ['git'] },
    'removing the project': 'fs.rmSync(process.cwd(), { recursive: true })',
  },
  { files: NONE, watch: ['../home', '../linked', '.git', '.env.local', '.npmrc', 'free.txt'] },
)

permits(
  t,
  {
    'the workspace':
      "fs.writeFileSync('state.json', ''); fs.rmSync('data', { recursive: true }); fs.mkdirSync('a'); fs.writeFileSync('a/.env', '')",
    'temp and /dev': `${write("process.env.TMPDIR + '/a'")}; fs.writeFileSync('/dev/null', 'x')`,
    'caches, with their missing parents': [
      '.npm/_logs/a',
      '.cache/ms-playwright/a',
      '.local/share/pnpm/store/a',
      '.config/configstore/update-notifier-a.json',
    ]
      .map(inHome)
      .join(';'),
    __pycache__: { code: inHome('app/__pycache__/a.pyc'), files: { '../home/app': FOLDER } },
    "a test's fake HOME": {
      stdout: "[ 'a' ]\n",
      code: `const HOME = fs.mkdtempSync(process.env.TMPDIR + '/'); cp.execSync('node write.cjs ~/a', { env: { ...process.env, HOME } }); console.log(fs.readdirSync(HOME))`,
    },
  },
  { files: NONE },
)

const tryWrites = (project, files, options) =>
  project
    .node(`for (const file of ${JSON.stringify(files)}) try { ${write('file')} } catch { console.log(file) }`, options)
    .stdout.split('\n')
    .filter(Boolean)

t.test('XDG folders and CI files count as they were set at launch', async t => {
  const project = scratch(t, NONE)
  const env = { XDG_DATA_HOME: project.path('../xdg'), APPDATA: project.path('../roaming'), GITHUB_OUTPUT: project.path('../home/output') }
  t.strictSame(tryWrites(project, ['../xdg/app/a', '../roaming/a', '../home/output', '../xdg/pnpm/store/a'], { env }), [
    '../xdg/app/a',
    '../roaming/a',
  ])
})

t.test("the account's home is protected though HOME points elsewhere", async t => {
  const { stdout } = scratch(t, NONE).node(
    "console.log(require('writefence').explain(require('os').userInfo().homedir + '/.someapp').rule)",
  )
  t.equal(stdout, '~\n')
})

t.test('a project inside home is free, and the rest of home is not', async t => {
  t.strictSame(tryWrites(scratch(t, NONE, 'home/code/app'), ['out/a', '../other/a', '../../.bashrc']), ['../other/a', '../../.bashrc'])
})

t.test('defaults can be turned off', async t => {
  t.strictSame(tryWrites(scratch(t), ['.env', '../home/a', 'state.json'], { env: { WRITEFENCE_DEFAULTS: 'false' } }), ['state.json'])
})

t.test("the file behind the root's stdout is free", needs('linux'), async t => {
  const project = scratch(t, NONE).main("fs.appendFileSync('/dev/stdout', 'x')")
  t.hasStrict(project.sh('node main.cjs > ~/out'), { status: 0, stderr: '' })
  t.equal(project.read('../home/out'), 'x')
})

t.test("a worktree's real git folder is protected", needs('git'), async t => {
  const project = scratch(t, NONE)
  repository(project)
  project.git('worktree', 'add', '../tree')
  const options = { cwd: '../tree', via: 'run' }
  t.strictSame(tryWrites(project, ['../project/.git/config', '.git', '../project/free.txt'], options), ['../project/.git/config', '.git'])
})

t.test('git status refreshes its index, and git clone copies what it may not link', needs('git', 'linux'), async t => {
  const project = scratch(t, NONE)
  repository(project)
  const line =
    'touch -d 2001-01-01 free.txt && git status -s -uno && git diff && git clone -q . "$TMPDIR/clone" && cat "$TMPDIR/clone/free.txt"'
  t.hasStrict(project.sh(line, { via: 'run' }), { status: 0, stdout: 'free', stderr: '' })
})

t.test('a hard link out of home gets EXDEV, and is no violation', async t => {
  const result = scratch(t, { ...NONE, '../home/a': '' }).node("fs.linkSync(process.env.HOME + '/a', 'twin')")
  t.hasStrict(result, { status: 0, stdout: 'EXDEV\n', stderr: '' })
})

for (const via of ['hook', 'run']) {
  t.test(`points out a change to an old git-ignored file (${via})`, needs('git'), async t => {
    const project = scratch(t, { ...NONE, '.gitignore': 'state.json\ncoverage\nnew.db\n', 'coverage/a': '' })
    repository(project)
    const { status, stderr } = project.node(
      "for (const file of ['state.json', 'coverage/a', 'new.db', 'new.db', 'free.txt']) fs.writeFileSync(file, 'x')",
      { via },
    )
    t.strictSame([status, project.read('state.json')], [0, 'x'])
    t.match(stderr, /changed 1 git-ignored file[^]*state\.json[^]*main\.cjs:1[^]*"deny": \["state\.json"\]/)
  })
}

t.test('the manual lists every built-in path', async t => {
  const { TOOL_PATHS, SYSTEM_SOCKETS, BUSES, PROTECTED_VARIABLES } = await source('settings/tools', 'settings/defaults')
  const manual = fs.readFileSync(`${REPOSITORY}/docs/built-in-rules.md`, 'utf8')
  t.strictSame(
    [...PROTECTED_VARIABLES.map(name => `$${name}`), ...Object.values(TOOL_PATHS).flat(), ...SYSTEM_SOCKETS, ...BUSES].filter(
      path => !manual.includes(`\`${path}\``),
    ),
    [],
  )
})
