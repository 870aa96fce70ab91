// Bun with no kernel layer, as on macOS and Windows.
import fs from 'node:fs'
import t from 'tap'
import { HARMLESS, JUDGED, JUDGED_METHODS } from '../../support/bun-members.mjs'
import { blocks, permits } from '../../support/cases.mjs'
import { FS_FILES, FS_WRITES } from '../../support/fs-cases.mjs'
import { NEWEST_TOOLS } from '../../support/machine.mjs'
import { DENIED, scratch, STATE, symlink } from '../../support/project.mjs'
import { source } from '../../support/source.mjs'

const BUN = `${NEWEST_TOOLS}/.bin/bun`
const shared = { via: 'run', sh: './bun main.cjs', env: { WRITEFENCE_KERNEL: 'off' }, files: { ...FS_FILES, bun: symlink(BUN) } }
const inBun = cases =>
  Object.fromEntries(
    Object.entries(cases).map(([title, given]) => {
      const one = typeof given === 'string' ? { code: given } : given
      return [title, { ...one, prepare: project => project.main(one.code) }]
    }),
  )
const WRITE_LATER = "try { require('fs').writeFileSync('state.json', 'x') } catch (error) { console.log(error.code) }"
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='
const DATABASE = "const { Database } = require('bun:sqlite');"

blocks(t, inBun(Object.fromEntries(Object.entries(FS_WRITES).filter(([, { needs }]) => !needs))), shared)
blocks(
  t,
  inBun({
    'Bun.write': "await Bun.write('state.json', 'x')",
    'Bun.write to a Bun.file': "await Bun.write(Bun.file('state.json'), 'x')",
    "a file's write": "await Bun.file('state.json').write('x')",
    "a file's writer": "const writer = Bun.file('data/new').writer(); writer.write('x'); await writer.end()",
    "a file's delete": "await Bun.file('state.json').delete()",
    "a child's output, sent to a file": "Bun.spawnSync(['echo', 'x'], { stdout: Bun.file('state.json') })",
    'Bun.build': "await Bun.build({ entrypoints: ['write.cjs'], outdir: 'data', target: 'node' })",
    'Bun.build onto one file': "await Bun.build({ entrypoints: ['write.cjs'], outdir: '.', naming: 'state.json', target: 'node' })",
    'Bun.Archive.write': "await Bun.Archive.write('state.json', { a: 'x' })",
    "an archive's extract": "await new Bun.Archive({ 'data/a.txt': 'x' }).extract('.')",
    "an image's write": `await new Bun.Image(Buffer.from('${PIXEL}', 'base64')).png().write('data/a.png')`,
    'Bun.SQL': "await new Bun.SQL('sqlite://data/a.db')`create table t (a)`",
    'Bun.mmap': "Bun.mmap('state.json')[0] = 1",
    'named imports': {
      code: "await import('./named.ts')",
      files: { 'named.ts': "import { write } from 'bun'\nawait write('state.json', 'x')" },
    },
    'bun:sqlite': `${DATABASE} new Database('data/app.db').run('CREATE TABLE t (a)')`,
    'Database.open': `${DATABASE} Database.open('data/app.db').run('CREATE TABLE t (a)')`,
    ATTACH: `${DATABASE} const db = new Database(); db.query('ATTACH ? AS live').run('data/app.db'); db.run('CREATE TABLE live.t (a)')`,
    'VACUUM INTO': `${DATABASE} new Database().exec("VACUUM INTO 'data/app.db'")`,
    'node:sqlite': "new (require('node:sqlite').DatabaseSync)('data/app.db').exec('CREATE TABLE t (a)')",
    'a server on a socket': "Bun.serve({ unix: 'data/app.sock', fetch() {} }); process.exit()",
    'a web Worker': { code: "new Worker('./worker.cjs')", files: { 'worker.cjs': WRITE_LATER } },
    'a Worker with no environment': `new (require('worker_threads').Worker)(${JSON.stringify(WRITE_LATER)}, { eval: true, env: {} })`,
    'a Bun child with no environment': { code: "Bun.spawnSync(['./bun', 'write.cjs'], { env: {} })", stdout: '' },
    'a Node child': { code: "await Bun.spawn({ cmd: [Bun.which('node'), 'write.cjs'], env: {} }).exited", stdout: '' },
    'a child of child_process': { code: "cp.execSync('./bun write.cjs', { env: {} })", stdout: '' },
    'a Node that Bun.$ starts': { code: 'await Bun.$`node write.cjs`', stdout: '' },
  }),
  shared,
)
permits(
  t,
  inBun({
    "Bun's own calls on free paths": {
      code: `await Bun.write('new/file', 'x'); await Bun.write(Bun.stdout, await Bun.file('state.json').text()); await Bun.file('free.txt').delete()
        ${DATABASE} console.log(new Database().query('SELECT 1 AS one').get().one, new Database() instanceof Database)`,
      stdout: `${STATE}1 true\n`,
    },
    "a child's default environment, and the shell": {
      code: "process.env.LATE = 'late'; console.log(String(Bun.spawnSync(['sh', '-c', 'echo -$LATE']).stdout), await Bun.$`echo $LATE`.text(), Bun.$.escape('a b'))",
      stdout: /^-\n late\n/,
    },
  }),
  shared,
)

t.test('`bun test` fails on a swallowed write, and the summary gives the line', async t => {
  const project = scratch(t, { 'a.test.ts': `import { test } from 'bun:test'\ntest('saves', () => { ${WRITE_LATER} })` })
  const result = project.exec([BUN, 'test'], { via: 'run', flags: ['--kernel', 'off'] })
  t.match(result, { status: 1, stdout: DENIED, stderr: /1 pass[^]*blocked 1 write[^]*a\.test\.ts:2/ })
  t.equal(project.read('state.json'), STATE)
})

t.test('with the kernel layer on, one attempt is one record', async t => {
  for (const mode of ['strict', 'audit']) {
    const { violations } = scratch(t).exec([BUN, '-e', "await Bun.write('state.json', 'x').catch(() => {})"], { via: 'run', mode })
    t.match(violations, { length: 1, 0: { layer: 'hook' } }, mode)
  }
})

t.test('a write by Bun.$ is found afterwards, and the shell is named', async t => {
  const result = scratch(t).exec([BUN, '-e', 'await Bun.$`echo x > state.json`'], { via: 'run', flags: ['--kernel', 'off'] })
  t.match(result, { status: 1, stderr: /changed with no write seen[^]*Bun\.\$ echo x > state\.json/ })
})

t.test('an entry point in a Bun outside any run says what to do', async t => {
  const result = scratch(t).exec([BUN, '-e', "require('writefence/register')"], { via: 'none' })
  t.match(result, { status: 2, stderr: /writefence run -- bun/ })
})

permits(
  t,
  inBun({
    'a build into a free folder': "for (const outdir of ['out', '.']) await Bun.build({ entrypoints: ['a.mjs'], outdir })",
  }),
  { ...shared, files: { ...shared.files, 'a.mjs': 'export default 1' } },
)

t.test('every member of Bun, and every method in its types that takes a place to write to, is classified', async t => {
  const { UNSEEN_MEMBERS } = await source('layers/bun/guards/spawns')
  const known = [JUDGED, ...UNSEEN_MEMBERS, HARMLESS].join(' ').split(/\s+/)
  const members = scratch(t).exec([BUN, '-p', 'Object.getOwnPropertyNames(Bun).join(" ")'], { via: 'none' }).stdout.trim().split(' ')
  const types = fs.readFileSync(`${NEWEST_TOOLS}/bun-types/bun.d.ts`, 'utf8')
  const declared = [...types.matchAll(/^ {2}function (\w+)/gm)].map(([, name]) => name)
  t.strictSame(
    [...new Set([...members, ...declared])].filter(name => !known.includes(name)),
    [],
  )
  const methods = [...types.matchAll(/^ {4}(?:static )?(\w+)\(\s*(?:path|dest\w*|out\w*)\??: /gm)].map(([, name]) => name)
  t.ok(methods.includes('extract'), 'the search finds a known writer')
  t.strictSame(
    methods.filter(name => !JUDGED_METHODS.split(' ').includes(name)),
    [],
  )
})
