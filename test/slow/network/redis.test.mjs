// Every driver has its default settings, with which it tries a lost connection again for ever.
import t from 'tap'
import { CLIENTS, needs, NODE } from '../../support/machine.mjs'
import { DENIED, scratch, until } from '../../support/project.mjs'
import { attempt, lets, redis, REMOTE, stops } from '../../support/servers.mjs'

const ioredis = (calls, where = 'url') => `const client = new (require('ioredis'))(${where}).on('error', () => {}); ${calls}`
const nodeRedis = calls => `const client = await require('redis').createClient({ url }).on('error', () => {}).connect(); ${calls}`
const FLUSH = 'await client.flushdb()'
const serversError = { stdout: new RegExp(`unknown command '${DENIED}: writefence protects redis:`) }

t.test('Redis', needs('redis-server'), async t => {
  const server = await redis(t)
  const [first, last] = [0, 15].map(server.on)
  const whole = `redis://localhost:${server.port}`
  const CLIENT_CODE = {
    ioredis: ioredis(FLUSH),
    'node-redis': nodeRedis('await client.flushDb()'),
    'a large value': nodeRedis("await client.set('k', Buffer.alloc(3e6))"),
  }
  for (const [name, code] of Object.entries(CLIENT_CODE)) {
    stops(t, name, first, code, { ...serversError, path: `${whole}/0` })
    lets(t, `${name} use another number`, last, code)
  }
  stops(t, 'FLUSHALL', last, ioredis('await client.flushall()'), { ...serversError, path: whole })
  stops(t, 'a whole transaction with one refused command', last, ioredis('await client.multi().flushdb().flushall().exec()'), {
    stdout: /EXECABORT/,
  })
  stops(t, 'a client whose number was refused', { ...first, url: server.on(99).url }, ioredis(FLUSH), serversError)
  const remote = REMOTE + ioredis(FLUSH, `{ host: 'cache.invalid', port: ${server.port}, db: 15 }`)
  stops(t, 'every number of a remote server', last, remote, { ...serversError, path: `redis://cache.invalid:${server.port}/15` })

  t.test('the commands around a refused one get their own answers', async t => {
    const code =
      ioredis(`const all = await client.pipeline().echo('a').config('SET', 'maxmemory', 1).get('k').shutdown().config('GET', 'maxmemory').exec()
      console.log(JSON.stringify(all.map(([error, value]) => (error ? 'refused' : Object.values([value].flat()).at(-1)))))`)
    const { stdout, violations } = attempt(t, last, code)
    t.match(stdout, /^\["a","refused","live","refused",(?:"0"|\{"maxmemory":"0"\})\]/)
    t.match(violations, [{ op: 'CONFIG SET', reason: 'whole-server' }])
  })

  t.test('it says so when commands went out before the server refused SELECT', async t => {
    const code = ioredis('await client.ping(); await client.pipeline().select(99).flushdb().exec()')
    t.match(attempt(t, first, code).stderr, /\/0 was not fully checked: the server refused SELECT/)
  })

  t.test('a teardown that is refused before it closes its client does not hang the run', async t => {
    const suite = `const { test, after } = require('node:test'), url = process.env.URL; ${ioredis("test('a', () => {})")}
      after(async () => { ${FLUSH}; await client.quit() })`
    t.match(attempt(t, first, [NODE, '--test', 'a.test.cjs'], { files: { 'a.test.cjs': suite } }), { status: 1, isIntact: true })
  })

  t.test('a run that goes on after a refusal shows it, off a terminal too', async t => {
    const project = scratch(t).settings({ network: 'block' })
    project.main(`const url = '${first.url}'; ${ioredis(`${FLUSH}.catch(() => {})`)}; process.stdin.resume()`)
    const run = project.start([NODE, 'main.cjs'], { via: 'run', env: { NODE_PATH: CLIENTS } })
    await until(() => run.output.stderr.includes('still going'))
    t.match(run.output.stderr, `${whole}/0`)
    run.stdin.end()
    t.equal((await run.ended).status, 1)
  })

  stops(t, 'redis-cli, under the kernel layer', first, [server.cli, '-p', server.port, 'flushdb'])
  const python = code => ({
    files: { 'a.py': `import socket\nfirst = socket.create_connection(('127.0.0.1', ${server.port}), 30)\n${code}` },
  })
  const crowded = String.raw`first.send(b'*1\r\n$4\r\nPING\r\n'); first.recv(99)
for _ in range(5100):
    with socket.socket(type=socket.SOCK_DGRAM) as other: other.connect(('127.0.0.1', ${server.port}))
first.send(b'*1\r\n$7\r\nFLUSHDB\r\n'); first.recv(99)`
  stops(t, 'a connection that thousands of silent ones have followed', first, ['python3', 'a.py'], python(crowded))
  const partial = String.raw`first.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
first.sendall(b'*2\r\n$6\r\nSELECT\r\n$2\r\n15\r\n'); first.recv(99)
first.sendall(b'*3\r\n$3\r\nSET\r\n$1\r\nb\r\n$9000000\r\n' + b'x' * 9000000 + b'\r\n'); assert first.recv(99) == b'+OK\r\n'
first.sendall(b'*1\r\n$8\r\nFLUSHALL\r\n'); first.recv(99)`
  stops(t, 'what follows sends that went only in part', first, ['python3', 'a.py'], { ...python(partial), path: whole })
})

t.test('a node of a cluster refuses SELECT, and ioredis goes on in database 0', needs('redis-server'), async t => {
  const server = await redis(t, { isCluster: true })
  stops(t, 'it', { ...server.on(0), url: server.on(3).url }, ioredis(FLUSH), {
    ...serversError,
    path: `redis://localhost:${server.port}/0`,
  })
})
