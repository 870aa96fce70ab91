import t from 'tap'
import { needs } from '../../support/machine.mjs'
import { attempt, lets, mongodb, mysql, redis, stops } from '../../support/servers.mjs'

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
  t.test('it says so when it loses track', async t => {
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
})

t.test('Redis', needs('redis-server'), async t => {
  const server = await redis(t)
  const [first, last] = [0, 15].map(server.on)
  const ioredis = (options, call) =>
    `await new (require('ioredis'))(url, { maxRetriesPerRequest: 3, retryStrategy: () => 5, ${options} }).on('error', () => {}).${call}`
  const CLIENT_CODE = {
    ioredis: ioredis('retryStrategy: null', 'flushdb()'),
    'node-redis':
      "await (await require('redis').createClient({ url, socket: { reconnectStrategy: false } }).on('error', () => {}).connect()).flushDb()",
  }
  const anyError = { stdout: /./ }
  for (const [name, code] of Object.entries(CLIENT_CODE)) {
    stops(t, name, first, code, { ...anyError, path: `redis://localhost:${server.port}/0` })
    lets(t, `${name} use another number`, last, code)
  }
  stops(
    t,
    'a driver that keeps trying, with one record',
    first,
    `await Promise.race([${ioredis('', 'flushdb()').slice(6)}, require('timers/promises').setTimeout(500)])`,
    { stdout: /^/ },
  )
  stops(t, 'FLUSHALL', last, ioredis('retryStrategy: null', 'flushall()'), { ...anyError, path: `redis://localhost:${server.port}` })
  stops(t, 'a client whose number was refused', { ...first, url: server.on(99).url }, CLIENT_CODE.ioredis, anyError)
  // The name leads to the test's own server, and stands in for a remote one.
  const remote = `const dns = require('dns'), { lookup } = dns; dns.lookup = (_, ...rest) => lookup('127.0.0.1', ...rest)
    await new (require('ioredis'))({ host: 'cache.invalid', port: ${server.port}, db: 15, retryStrategy: null }).on('error', () => {}).flushdb()`
  stops(t, 'every number of a remote server', last, remote, { ...anyError, path: `redis://cache.invalid:${server.port}/15` })
  stops(t, 'redis-cli, under the kernel layer', first, [server.cli, '-p', server.port, 'flushdb'])
  const crowded = String.raw`import socket
first = socket.create_connection(('127.0.0.1', ${server.port}))
first.send(b'*1\r\n$4\r\nPING\r\n'); first.recv(99)
for _ in range(5100):
    with socket.socket(type=socket.SOCK_DGRAM) as other: other.connect(('127.0.0.1', ${server.port}))
first.send(b'*1\r\n$7\r\nFLUSHDB\r\n'); first.recv(99)`
  stops(t, 'a connection that thousands of silent ones have followed', first, ['python3', 'a.py'], { files: { 'a.py': crowded } })
})
