import t from 'tap'
import { needs } from '../../support/machine.mjs'
import { attempt, lets, mongodb, mysql, REMOTE, stops } from '../../support/servers.mjs'

t.test('MySQL', needs('mysqld'), async t => {
  const server = await mysql(t)
  const [dev, test] = ['shop_dev', 'shop_test'].map(server.on)
  const path = `mysql://localhost:${server.port}/shop_dev`
  const mysql2 = (options, calls) =>
    `const c = await require('mysql2/promise').createConnection({ uri: url, allowPublicKeyRetrieval: true, ${options} }); c.on('error', () => {}); ${calls}`
  const withNone = calls => mysql2("uri: url.replace(/\\w+$/, ''), multipleStatements: true", calls)
  const CLIENT_CODE = {
    mysql2: mysql2('', "await c.execute('delete from t where id = ?', [1])"),
    'mysql2 under TLS': mysql2('ssl: { rejectUnauthorized: false }', "await c.query('truncate t')"),
    knex: "await require('knex')({ client: 'mysql2', connection: url, log: { warn() {} } })('t').del()",
    USE: withNone("await c.query('select 1; use `' + url.split('/').pop() + '`; truncate t')"),
    'a change of user': withNone("await c.changeUser({ database: url.split('/').pop() }); await c.query('truncate t')"),
    'a table that is named with its database': withNone("await c.query(`truncate ${url.split('/').pop()}.t`)"),
  }
  for (const [name, code] of Object.entries(CLIENT_CODE)) {
    stops(t, name, dev, code, { path })
    lets(t, `${name} use a test database`, test, code)
  }
  stops(
    t,
    'IF NOT EXISTS of a database that exists',
    dev,
    withNone("await c.query('create database if not exists shop_dev'); await c.query('drop database shop_dev')"),
  )
  lets(
    t,
    'a database that the run created',
    test,
    withNone("await c.query('set @a = 1; create database if not exists w'); await c.query('use w; drop database w; truncate shop_test.t')"),
  )
  const inTurn = (...statements) => withNone(`for (const sql of ${JSON.stringify(statements)}) await c.query(sql)`)
  const WIPE_TEST = 'truncate shop_test.t'
  stops(t, 'the second table of a DROP', dev, inTurn('use shop_test', 'drop table if exists x, shop_dev.t'), { path })
  stops(
    t,
    'IF NOT EXISTS with notes off',
    dev,
    inTurn('set sql_notes = 0', 'create database if not exists shop_dev', 'truncate shop_dev.t'),
    { path },
  )
  stops(t, 'what follows IF NOT EXISTS in one query', dev, inTurn('create database if not exists shop_dev; use shop_dev; truncate t'), {
    path,
  })
  lets(
    t,
    'set-up go through the database mysql',
    test,
    inTurn('use mysql', 'create database if not exists other_test', 'grant all on shop_test.* to app', WIPE_TEST),
  )
  lets(
    t,
    'an absent database be dropped, made and used in one query',
    test,
    inTurn('drop database if exists w; create database w; use w; create table a (b int)', 'drop database w', WIPE_TEST),
  )
  lets(
    t,
    'two databases be made in one query',
    test,
    inTurn('create database w; create database x', 'drop database w', 'drop database x', WIPE_TEST),
  )
  const dump = [
    '/*!40111 SET @OLD=@@SQL_NOTES, SQL_NOTES=0 */',
    'CREATE DATABASE /*!32312 IF NOT EXISTS*/ `w` /*!40100 DEFAULT CHARACTER SET utf8mb4 */',
    'USE `w`',
  ]
  lets(t, 'a dump make its database', test, inTurn(...dump, 'drop database w', WIPE_TEST))
  t.test('a USE that the server refuses leaves the connection where it was', async t => {
    const code = withNone(
      "await c.query('use mysql'); await c.query('use absent_test').catch(() => {}); await c.query('delete from servers')",
    )
    t.match(attempt(t, test, code).violations, [{ reason: 'maintenance', op: 'DELETE' }])
  })
  t.test('it says so when it loses track', async t => {
    const remote = REMOTE + mysql2("uri: url.replace('127.0.0.1', 'db.invalid'), compress: true", "await c.query('select 1')")
    t.match(attempt(t, test, remote, { settings: { network: 'wide' } }), { status: 0, stderr: /not checked.*compressed/ })
    t.match(attempt(t, test, mysql2('compress: true', "await c.query('select 1')")), { status: 0, stderr: /not checked.*compressed/ })
  })
})

t.test('MongoDB', needs('mongod'), async t => {
  const server = await mongodb(t)
  const [dev, test] = ['shop_dev', 'shop_test'].map(server.on)
  const mongoose = calls => `const { connection } = await require('mongoose').connect(url), client = connection.getClient(); ${calls}`
  const CLIENT_CODE = {
    mongoose: mongoose("await connection.collection('t').deleteMany({})"),
    'a large insert': mongoose(
      "await connection.collection('t').insertMany([{ text: 'x'.repeat(3e6), at: new Date(), re: /a/i }]); await connection.dropDatabase()",
    ),
    'a bulk write through admin': mongoose(
      "await client.bulkWrite([{ name: 'deleteMany', namespace: connection.name + '.t', filter: {} }])",
    ),
  }
  for (const [name, code] of Object.entries(CLIENT_CODE)) {
    stops(t, name, dev, code, { path: `mongodb://localhost:${server.port}/shop_dev` })
    lets(t, `${name} use a test database`, test, `${code}; await client.db().admin().listDatabases(); await client.close()`)
  }
  const out =
    "await client.db('shop_test').collection('empty').aggregate([{ $match: {} }, { $out: { db: connection.name, coll: 't' } }]).toArray()"
  stops(t, 'a pipeline that writes to another database', dev, mongoose(out), { path: `mongodb://localhost:${server.port}/shop_dev` })
})
