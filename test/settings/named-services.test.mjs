// Env files as people save them, through `writefence explain`, which connects to nothing.
import { execFileSync } from 'node:child_process'
import t from 'tap'
import { needs } from '../support/machine.mjs'
import { scratch } from '../support/project.mjs'
import { source } from '../support/source.mjs'

const { runsIn } = await source('protocol/token')
const SHOP = 'postgres://localhost:5432/shop'
const LOGIN = 'postgres://app:hunter2@localhost'

function listed(t, files, options) {
  const { stdout, stderr } = scratch(t, files).settings({ network: 'wide' }).cli(['explain'], options)
  t.notMatch(stdout + stderr, 'hunter2')
  return [...stdout.matchAll(/^ {2}(\S.*)\n {4}(\w+)/gm)].map(([, service, verdict]) => `${service} ${verdict}`)
}

t.test('every way of saving a file gives the same service', async t => {
  const line = `DATABASE_URL=${LOGIN}/shop`
  const files = [
    `\ufeff${line}\r\n`,
    Buffer.from(`\ufeff${line}\r\n`, 'utf16le'),
    Buffer.from(`# café\n${line}`, 'latin1'),
    'DATABASE_URL=postgres://app:a@hunter2#1@localhost/shop',
    `a stray line\nexport DATABASE_URL = "${LOGIN}/shop" # mine\n`,
    `# DATABASE_URL=${LOGIN}/old\nDATABASE_URL='postgres://app:\${SECRET}@$WHERE/\${WHAT:-shop}'\nWHERE=localhost\nSECRET=hunter2`,
  ]
  for (const text of files) t.strictSame(listed(t, { '.env': text }), [`DATABASE_URL in .env: ${SHOP} protected`])
})

t.test('each development file counts, in every package, and no example does', async t => {
  const names = ['.env.development.local', '.env.local', '.env.production', 'packages/a/.env']
  const files = [...names, '.env.example', '.env.production.example', '.env.staging', 'other/.env'].map(name => [name, `A=${SHOP}`])
  const workspace = { 'package.json': '{ "workspaces": ["packages/*"] }', 'packages/a/package.json': '{}' }
  t.strictSame(
    listed(t, { ...workspace, ...Object.fromEntries(files) }),
    names.map(name => `A in ${name}: ${SHOP} protected`),
  )
})

t.test('test variables take their other parts from .env, and never free its database', async t => {
  const files = {
    '.env': 'DB_HOST=db\nDB_PORT=5432\nDB_NAME=shop\nTEST_DB_NAME=one',
    '.env.test': 'DB_NAME=two\nOTHER_URL=postgres://db/shop',
    '.env.test.local': 'DB_HOST=localhost\nDB_PORT=5432\nADMIN_URL=mysql://localhost',
  }
  t.strictSame(
    listed(t, files, { env: { npm_config_test_url: SHOP, DATABASE_URL_TESTS: `${LOGIN}/three`, DATABASE_URL: `${LOGIN}/four` } }),
    [
      'DB_NAME in .env: postgres://db:5432/shop protected',
      'TEST_DB_NAME in .env: postgres://db:5432/one free',
      'OTHER_URL in .env.test: postgres://db:5432/shop protected',
      'DB_NAME in .env.test: postgres://db:5432/two free',
      'DATABASE_URL_TESTS: postgres://localhost:5432/three free',
    ],
  )
})

t.test("another port makes a database of the same name the tests' own", async t => {
  const files = { '.env': 'PGHOST=localhost\nPGDATABASE=shop', '.env.test': 'PGPORT=5433' }
  t.equal(listed(t, files).at(-1), 'PGPORT in .env.test: postgres://localhost:5433/shop free')
})

t.test('variables that refer to each other without end are read quickly', async t => {
  t.strictSame(listed(t, { '.env': `A=${'$B'.repeat(2000)}\nB=${'$A'.repeat(2000)}\nC=${SHOP}` }), [`C in .env: ${SHOP} protected`])
})

t.test('a file that cannot be read is named, and stops nothing', needs('mkfifo'), async t => {
  const project = scratch(t, { '.env.local': '#'.repeat(1024 * 1024 + 1), '.env.production/a': '' }).settings({ network: 'wide' })
  execFileSync('mkfifo', [project.path('.env')])
  const { status, stderr } = project.node('')
  t.strictSame([status, stderr.match(/\.env\S* is [^,]*/g)], [0, ['.env is no regular file', '.env.local is larger than 1 MiB']])
})

t.test("no secret reaches the run's token", async t => {
  const project = scratch(t, { '.env': `A=${LOGIN}/shop?password=hunter2\nB=https://a.invalid/hunter2\nDB_PASSWORD=hunter2` })
  const token = project.cli(['run', '--', 'printenv', 'WRITEFENCE_RUN']).stdout
  const rules = JSON.stringify(runsIn(token.trim()).map(run => [run.header, run.rules()]))
  t.strictSame([rules.includes('a.invalid'), rules.includes('hunter2')], [true, false])
})
