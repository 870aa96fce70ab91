import t from 'tap'
import { CLIENTS, needs, NODE } from '../../support/machine.mjs'
import { symlink } from '../../support/project.mjs'
import { attempt, lets, postgres, stops } from '../../support/servers.mjs'

const pg = (
  where,
  ...statements
) => `{ const client = new (require('pg').Client)(${where}); client.on('error', () => {}); await client.connect()
  for (const sql of ${JSON.stringify(statements)}) await client.query(sql).catch(error => { if (error.code !== '42P04') throw error }); await client.end() }`
const other = name => `url.replace(/\\w+$/, '${name}')`

const CLIENT_CODE = {
  pg: pg('url', 'truncate t'),
  'pg under TLS': pg('{ connectionString: url, ssl: { rejectUnauthorized: false } }', 'truncate t'),
  'a pool': "await new (require('pg').Pool)({ connectionString: url }).query('delete from t where id = $1', [1])",
  'postgres.js': `await (await import('${CLIENTS}/postgres/src/index.js')).default(url).unsafe('truncate t')`,
  knex: "await require('knex')({ client: 'pg', connection: url, log: { warn() {} } })('t').del()",
  Drizzle: "await require('drizzle-orm/node-postgres').drizzle(url).execute('truncate t')",
}
const PRISMA = {
  'schema.prisma':
    'generator client {\n provider = "prisma-client-js"\n output = "tmp/client"\n}\ndatasource db {\n provider = "postgresql"\n}\nmodel t {\n id Int @id\n}',
  'node_modules/@prisma': symlink(`${CLIENTS}/@prisma`),
}

t.test('PostgreSQL', needs('postgres', 'openssl'), async t => {
  const server = await postgres(t)
  const [dev, test, maintenance] = ['shop_dev', 'shop_test', 'postgres'].map(server.on)
  const path = `postgres://localhost:${server.port}/shop_dev`

  for (const [name, code] of Object.entries(CLIENT_CODE)) {
    stops(t, name, dev, code, { path })
    lets(t, `${name} use a test database`, test, code)
  }

  // Prisma would download a schema engine that `generate` never starts, so it is given a stand-in.
  const generate = `cp.execFileSync('${NODE}', ['${CLIENTS}/prisma/build/index.js', 'generate'], { stdio: 'ignore' })`
  const prisma = `${generate}; const adapter = new (require('@prisma/adapter-pg').PrismaPg)({ connectionString: url })
    await new (require('./tmp/client').PrismaClient)({ adapter }).t.deleteMany()`
  const forPrisma = { files: PRISMA, env: { PRISMA_SCHEMA_ENGINE_BINARY: '/bin/true', CHECKPOINT_DISABLE: '1' } }
  stops(t, 'Prisma', dev, prisma, { ...forPrisma, path, stdout: /DENIED|writefence/ })
  lets(t, 'Prisma use a test database', test, prisma, forPrisma)

  const bySocket = database => pg(JSON.stringify({ host: server.folder, port: server.port, user: 'app', database }), 'truncate t')
  const wide = { settings: { network: 'block', defaults: 'wide' } }
  stops(t, 'the socket like the port', dev, bySocket('shop_dev'), { ...wide, path })
  lets(t, 'the socket reach a test database', test, bySocket('shop_test'), { ...wide, via: 'run' })
  stops(t, 'a name that only ends in "test"', server.on('latest'), CLIENT_CODE.pg)
  stops(
    t,
    'a change in the maintenance database',
    maintenance,
    pg('url', "select 'a;'; /* b */ with gone as (delete from t returning id) select 1"),
  )
  stops(t, 'the drop of another database', dev, pg(other('postgres'), 'DROP DATABASE IF EXISTS "shop_dev"'), { path })
  stops(t, 'a database that the run only tried to create', dev, pg(other('postgres'), 'create database shop_dev') + CLIENT_CODE.pg, {
    path,
  })
  const ownDatabase =
    pg(other('postgres'), 'create database w1') + pg(other('w1'), 'create table a ()') + pg(other('postgres'), 'drop database w1')
  lets(t, 'a database that the run created', test, ownDatabase + CLIENT_CODE.pg)
  const anew = ['drop database if exists w3', 'create database w3', 'grant all on database w3 to app', 'drop database w3']
  lets(t, 'an absent database be dropped and made', test, pg(other('postgres'), ...anew) + CLIENT_CODE.pg)
  const withPostgresJs = `const sql = (await import('${CLIENTS}/postgres/src/index.js')).default(${other('postgres')}, { onnotice() {} })
    for (const text of ${JSON.stringify(anew)}) await sql.unsafe(text);`
  lets(t, 'postgres.js do the same', test, withPostgresJs + CLIENT_CODE.pg)
  t.test('a refusal that waited for the server names its test', async t => {
    const suite = `const url = process.env.URL\nrequire('node:test')('drops', async () => ${pg(other('postgres'), 'drop database shop_dev')})`
    t.match(attempt(t, dev, [NODE, 'a.test.cjs'], { files: { 'a.test.cjs': suite } }).stderr, /drops +a.test.cjs:2/)
  })
  stops(t, 'a URL in "deny", whatever "network" says', test, CLIENT_CODE.pg, { settings: { network: 'ignore', deny: '${URL}' } })
  stops(t, 'it in shadow mode', dev, CLIENT_CODE.pg, { via: 'run', mode: 'shadow' })
  stops(
    t,
    'it in a Worker',
    dev,
    `await require('events').once(new (require('worker_threads').Worker)(${JSON.stringify(`const url = process.env.URL; (async () => ${CLIENT_CODE.pg})()`)}, { eval: true }), 'exit')`,
  )

  const psql = (name, ...statements) =>
    `${server.psql} -q 'host=127.0.0.1 port=${server.port} user=app sslmode=disable dbname=${name}' ${statements.map(sql => `-c '${sql}'`).join(' ')}`
  const inScript = (...lines) => ({ files: { 'run.sh': lines.join('\n') } })
  stops(t, 'psql, under the kernel layer', dev, ['sh', 'run.sh'], { path, ...inScript(psql('shop_dev', 'truncate t')) })
  stops(
    t,
    'psql on a database that it only tried to create',
    dev,
    ['sh', 'run.sh'],
    inScript(psql('postgres', 'create database shop_dev'), psql('shop_dev', 'truncate t')),
  )
  lets(
    t,
    'psql use what it created',
    test,
    ['sh', '-e', 'run.sh'],
    inScript(
      psql('postgres', 'set client_min_messages = error', 'drop database if exists w2', 'create database w2'),
      psql('w2', 'select'),
      psql('postgres', 'drop database w2'),
      psql('shop_test', 'truncate t'),
    ),
  )
  const secure = [server.psql, '-qc', 'truncate t', `${dev.url}?sslmode=require`]
  stops(t, 'psql under TLS, by its address', dev, secure, { settings: { deny: `postgres://localhost:${server.port}` } })

  t.test('it says so when it cannot read a connection', async t => {
    t.match(attempt(t, dev, secure), { status: 0, stderr: `tcp://localhost:${server.port} was not checked` })
  })

  t.test('with no setting it is pointed out, and the run stays green', async t => {
    t.match(attempt(t, dev, CLIENT_CODE.pg, { settings: {} }), {
      status: 0,
      isIntact: false,
      stderr: /note: the run used 1 database.*\n[^]*shop_dev/,
    })
    t.hasStrict(attempt(t, dev, CLIENT_CODE.pg, { settings: { defaults: false } }), { status: 0, stderr: '' })
  })

  t.test('the summary names the test, the variable, its file and the line, and its rule works', async t => {
    const files = {
      '.env': `URL="${dev.url}"\n`,
      'a.test.cjs': `const url = process.env.URL\nrequire('node:test')('starts empty', async () => ${CLIENT_CODE.pg})`,
    }
    const { stderr } = attempt(t, dev, [NODE, '--test', 'a.test.cjs'], { files })
    t.match(
      stderr,
      /blocked 1 use of a protected database from 1 test\s+starts empty +a.test.cjs:2\s+postgres:.*shop_dev.*named by URL in \.env[^]*such as shop_test/,
    )
    const allow = JSON.parse(/"allow": (\[.*\])/.exec(stderr)[1])
    t.hasStrict(attempt(t, dev, CLIENT_CODE.pg, { settings: { network: 'block', allow } }), { status: 0, stderr: '' })
  })
})
