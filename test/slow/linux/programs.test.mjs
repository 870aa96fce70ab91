import fs from 'node:fs'
import t from 'tap'
import { blocks, permits } from '../../support/cases.mjs'
import { NODE, needs, TOOLS } from '../../support/machine.mjs'
import { scratch } from '../../support/project.mjs'

const createDatabase = project =>
  project.exec(
    [
      'python3',
      '-c',
      'import sqlite3; sqlite3.connect("data/live.db").executescript("pragma journal_mode=wal; create table t(a); insert into t values (1)")',
    ],
    { via: 'none' },
  )

blocks(
  t,
  {
    'a shell redirection': { sh: '(echo x > state.json) 2> /dev/null; true' },
    'sed -i': { sh: 'sed -i s/real/fake/ state.json; true' },
    'rm -rf': { sh: 'rm -rf data; true', many: true },
    "Python's sqlite3": {
      sh: `python3 -I -c 'import sqlite3; sqlite3.connect("data/live.db").executescript("delete from t")'; true`,
      prepare: createDatabase,
      needs: ['linux', 'python3'],
      many: true,
    },
    'a Node that the hook does not reach': { code: `cp.execSync("env -i '${NODE}' write.cjs")`, path: 'state.json' },
    'a static binary': {
      sh: './static',
      files: { 'static.c': '#include <unistd.h>\nint main(void) { unlink("state.json"); }' },
      prepare: project => project.sh('gcc -static static.c -o static', { via: 'none' }),
      needs: ['linux', 'gcc'],
    },
    'git config with an inherited GIT_DIR': {
      sh: 'export GIT_DIR="$PWD/.git"; cd "$TMPDIR"; git config user.name scratch; true',
      prepare: project => project.git('init'),
      watch: ['.git/config'],
      needs: ['linux', 'git'],
      record: { rule: '.git' },
      many: true,
    },
  },
  { via: 'run', stdout: '', needs: ['linux'], record: { layer: 'kernel' } },
)

permits(
  t,
  {
    'a read-only look at a database in WAL mode': {
      sh: `python3 -I -c 'import sqlite3; print(sqlite3.connect("file:data/live.db?mode=ro", uri=True).execute("select a from t").fetchone())'`,
      stdout: '(1,)\n',
      watch: ['state.json'],
    },
  },
  { via: 'run', prepare: createDatabase, needs: ['linux', 'python3'] },
)

t.test('blocks better-sqlite3', needs('linux', 'python3'), async t => {
  // The addon loads only in the Node that built it.
  const builder = fs.readFileSync(`${TOOLS}/.built-by`, 'utf8')
  const wipe = `try { new (require('${TOOLS}/better-sqlite3'))('data/live.db').exec('delete from t').close() } catch (error) { console.log(error.code) }`
  const attempt = via => {
    const project = scratch(t, {
      'wipe.cjs': wipe,
      'a.test.cjs': `\nrequire('child_process').spawnSync('${builder}', ['wipe.cjs'], { stdio: 'inherit' })`,
    })
    createDatabase(project)
    const before = project.read('data/live.db')
    return { result: project.exec([NODE, 'a.test.cjs'], { via }), intact: project.read('data/live.db') === before }
  }
  t.hasStrict(attempt('none'), { intact: false, result: { stdout: '' } })
  t.match(attempt('run'), {
    intact: true,
    result: { status: 1, stdout: /^ERR_WRITEFENCE_DENIED/, stderr: /data\/live\.db[^]*wipe\.cjs[^]*a\.test\.cjs:2/ },
  })
})

t.test('a record names the program, its command line and its ancestry up to the test', needs('linux'), async t => {
  const project = scratch(t, {
    'test/a.test.cjs': "\nrequire('child_process').execSync('sh tool.sh; true')",
    'tool.sh': 'touch data/new; true',
  })
  t.match(project.exec([NODE, 'test/a.test.cjs'], { via: 'run' }).violations[0], {
    layer: 'kernel',
    program: /\/touch$/,
    command: 'touch data/new',
    requested: 'data/new',
    ancestry: ['sh tool.sh', /sh -c/, /a\.test\.cjs/],
    spawnedAt: [/test\/a\.test\.cjs:2/],
  })
})

t.test("a write that both layers see is one record, the hook's", needs('linux'), async t => {
  const code =
    "fs.writeFileSync('state.json', 'x'); await fs.promises.cp('data/sub', 'data/x/y', { recursive: true }); fs.mkdtempSync('data/t'); fs.rmSync('data', { recursive: true })"
  const { records } = scratch(t).node(code, { via: 'run', mode: 'audit' })
  t.strictSame(
    records.map(({ layer, op }) => `${layer} ${op}`),
    ['hook open', 'hook cp', 'hook mkdtemp', 'hook rm'],
  )
})
