// Whose a database or a service is, by the project's env files, with real servers.
import t from 'tap'
import { CLIENTS, needs, NODE } from '../../support/machine.mjs'
import { emptyScratch, scratch, until } from '../../support/project.mjs'
import { freePort, lets, mock, mongodb, notes, postgres, REMOTE, SECRET, stops } from '../../support/servers.mjs'

const wide = (files, more) => ({ settings: { network: 'wide', ...more }, files })
const pg = (
  where,
  ...statements
) => `{ const client = new (require('pg').Client)(${where}); client.on('error', () => {}); await client.connect()
  for (const sql of ${JSON.stringify(statements)}) await client.query(sql); await client.end() }`
const WIPE = pg('url', 'truncate t')

t.test('PostgreSQL', needs('postgres', 'openssl'), async t => {
  const server = await postgres(t)
  const [portal, shop, dev, test] = ['ci_portal', 'shop', 'shop_dev', 'shop_test'].map(server.on)
  const named = { '.env': `DATABASE_URL=${portal.url}` }

  stops(t, 'a database whose name misleads', portal, WIPE, wide(named))
  stops(
    t,
    'one that is named in parts',
    portal,
    WIPE,
    wide({ '.env.local': `DB_HOST=localhost\nDB_PORT=${server.port}\nDB_NAME=ci_portal` }),
  )
  notes(t, 'it under "block"', portal, WIPE, /named by DATABASE_URL in \.env[^]*"network": "wide" stops this/, { files: named })
  lets(t, 'a test database beside it be used', test, WIPE, wide(named))
  lets(t, 'what only .env.test names be used', shop, WIPE, wide({ ...named, '.env.test': `DATABASE_URL=${shop.url}` }))
  lets(t, 'a disposable database be used', shop, WIPE, wide(named, { disposable: 'postgres://localhost/shop' }))

  // The tunnel is started with no environment, so that nothing reads what it passes on.
  const port = await freePort()
  const files = {
    'tunnel.cjs': `const net = require('net'); net.createServer(c => c.pipe(net.connect(${server.port}, '127.0.0.1')).pipe(c)).listen(${port}, () => console.log('up'))`,
  }
  const tunnelled = `const tunnel = cp.spawn('sh', ['-c', 'exec env -i ${NODE} tunnel.cjs']); await require('events').once(tunnel.stdout, 'data')
    try { ${pg(`url.replace('${server.port}', '${port}')`, 'truncate t')} } finally { tunnel.kill(); await require('events').once(tunnel, 'exit') }`
  stops(t, 'a development database behind a tunnel', dev, tunnelled, wide(files))
  stops(t, 'a named one behind a tunnel', shop, tunnelled, wide({ ...files, '.env': `A=postgres://localhost:${port}/shop` }))
  notes(
    t,
    'psql under TLS to a server that holds a named database',
    test,
    [server.psql, '-qc', 'truncate t', `${test.url}?sslmode=require`],
    'not checked',
    wide(named),
  )

  lets(t, "a CI service's only database be used", server.on('postgres'), WIPE, {
    ...wide(),
    env: { TEST_DATABASE_URL: server.on('postgres').url },
  })

  t.test('behind a port that a container engine publishes during the run, only what .env names is protected', needs('linux'), async t => {
    for (const place of [shop, portal]) place.reset()
    const project = scratch(t, { ...files, '.env': `A=postgres://localhost:${port}/ci_portal` }).settings({ network: 'wide' })
    const wipe = name => `try { ${pg(`'postgres://app@127.0.0.1:${port}/${name}'`, 'truncate t')} } catch {}`
    project.main(`console.log('ready'); fs.readFileSync(0); ${wipe('shop')} ${wipe('ci_portal')}`)
    const run = project.start([NODE, 'main.cjs'], { via: 'run', env: { NODE_PATH: CLIENTS } })
    await until(() => run.output.stdout)
    // `--title` would not do, since Node 24 renames its main thread afterwards.
    const standIn = `fs.writeFileSync('/proc/self/comm', 'docker-proxy'); require('./tunnel.cjs')`
    const proxy = project.start([NODE, '-e', standIn], { via: 'none' })
    await until(() => proxy.output.stdout)
    run.stdin.end()
    t.strictSame([(await run.ended).status, shop.isIntact(), portal.isIntact()], [1, false, true])
  })

  t.test('`init` makes a database that its run created disposable, and offers that for an older one', async t => {
    shop.reset()
    const project = emptyScratch(t, { 'package.json': '{}' })
    const adopt = code => (project.main(code), project.cli(['init', '--', NODE, 'main.cjs'], { env: { NODE_PATH: CLIENTS } }))
    const setUp = pg(
      `'${server.on('postgres').url}'`,
      'drop database if exists scratch',
      'create database scratch',
      'create database w_1735689600000',
      'create database app_development',
    )
    t.equal(adopt(setUp).status, 0)
    t.match(project.read('writefence.config.json'), new RegExp(`"disposable": \\[\\s*"postgres://localhost:${server.port}/scratch"\\s*\\]`))
    t.equal(adopt(pg(`'${server.on('postgres').url}'`, 'drop database scratch')).status, 0, 'the next run may drop it')
    t.match(adopt(pg(`'${shop.url}'`, 'truncate t')), { status: 1, stdout: /shop" +\(or under "disposable"/ })
    t.ok(shop.isIntact())
  })
})

t.test('MongoDB', needs('mongod'), async t => {
  const server = await mongodb(t)
  const wipe = where => `await (await require('mongoose').connect(${where})).connection.collection('t').deleteMany({})`
  const [local, remote] = ['127.0.0.1', 'db.invalid'].map(host => `'mongodb://${host}:${server.port}'`)
  stops(t, "the driver's default database, where .env names none", server.on('test'), wipe(local), wide({ '.env': `A=${local}` }))
  stops(t, 'that database on a remote host', server.on('test'), REMOTE + wipe(remote), wide())
  lets(t, 'it be used on this machine otherwise', server.on('test'), wipe(local), wide())

  // The test's own name server answers every question about SRV records with one host, and any other with nothing.
  const names = `const dns = require('dns'), answerer = require('dgram').createSocket('udp4').on('message', (query, from) => {
      const end = query.indexOf(0, 12) + 5, isSrv = query[end - 3] === 33, host = Buffer.from('\\x02ac\\x01x\\x07invalid\\0')
      const record = isSrv ? [192, 12, 0, 33, 0, 1, 0, 0, 0, 9, 0, 6 + host.length, 0, 0, 0, 0, ${server.port >> 8}, ${server.port & 255}, ...host] : []
      answerer.send(Buffer.from([query[0], query[1], 129, 128, 0, 1, 0, +isSrv, 0, 0, 0, 0, ...query.subarray(12, end), ...record]), from.port, from.address)
    })
    await new Promise(done => answerer.bind(0, '127.0.0.1', done)); dns.setServers(['127.0.0.1:' + answerer.address().port]); ${REMOTE}`
  const allowed = wide({}, { allow: 'mongodb+srv://staging.x.invalid' })
  lets(t, 'an allowed cluster be used', server.on('shop'), names + wipe("'mongodb+srv://staging.x.invalid/shop?tls=false'"), allowed)
  stops(t, 'another cluster in its domain', server.on('shop'), names + wipe("'mongodb+srv://live.x.invalid/shop?tls=false'"), allowed)
})

t.test('what no reader understands', async t => {
  const smtp = await mock(
    t,
    String.raw`net.createServer(s => { let isData; s.on('error', () => {}).write('220 a\r\n')
    s.on('data', b => { if (!isData) s.write((isData = /^DATA/.test(b)) ? '354 a\r\n' : '250 a\r\n'); else if (String(b).endsWith('.\r\n')) hit(), s.write('250 a\r\n') }) }).listen(port, '127.0.0.1', up)`,
  )
  const mail = host =>
    `${REMOTE} await require('nodemailer').createTransport({ host: '${host}', port: ${smtp.port} }).sendMail({ from: 'a@a.invalid', to: 'b@a.invalid', text: '${SECRET}' })`
  // nodemailer looks names up by itself, so a remote host is reached through a plain socket.
  const byHand = `${REMOTE} const socket = require('net').connect(${smtp.port}, 'mail.invalid'), once = require('events').once
    for (const line of ['DATA', '.']) await once(socket, 'data'), socket.write(line + '\\r\\n'); await once(socket, 'data')`
  stops(t, 'mail to a server that .env names', smtp, mail('127.0.0.1'), {
    ...wide({ '.env': `MAIL_URL=smtp://a:${SECRET}@localhost:${smtp.port}` }),
    stdout: /./,
  })
  notes(t, 'mail to another local server', smtp, mail('127.0.0.1'), `tcp://localhost:${smtp.port}  (not checked`, wide())
  stops(t, 'mail to a remote host', smtp, byHand, { ...wide(), path: `tcp://mail.invalid:${smtp.port}` })
  const lookedUp = byHand.replace(`${smtp.port}, 'mail.invalid'`, `{ port: ${smtp.port}, host: '127.0.0.1', servername: 'mail.invalid' }`)
  stops(t, 'a denied name that the client has looked up by itself', smtp, lookedUp, { settings: { deny: 'tcp://mail.invalid' } })
  notes(t, 'mail to a remote host under "block"', smtp, byHand, 'mail.invalid')

  const sockets = await mock(
    t,
    String.raw`http.createServer().on('upgrade', (request, s) => {
      const accept = require('crypto').createHash('sha1').update(request.headers['sec-websocket-key'] + '258EAFA5-E914-47DA-95CA-C5AB0DC85B11').digest('base64')
      s.on('error', () => {}).on('data', () => { hit(); s.end() }).write('HTTP/1.1 101 a\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ' + accept + '\r\n\r\n')
    }).listen(port, '127.0.0.1', up)`,
  )
  const frame = `${REMOTE} const socket = new (require('ws'))('ws://db.invalid:${sockets.port}/v2'), once = require('events').once
    await once(socket, 'open'); socket.send('a'); await once(socket, 'close')`
  const closed = { stdout: /^/, path: `http://db.invalid:${sockets.port}/v2` }
  stops(t, 'a WebSocket to a remote host', sockets, frame, { ...wide(), ...closed })
  stops(t, "one to a denied database's host", sockets, frame, {
    settings: { network: 'ignore', deny: 'postgres://db.invalid/shop' },
    ...closed,
  })
  lets(t, 'an allowed one be used', sockets, frame, wide({}, { allow: `ws://db.invalid:${sockets.port}/v2` }))
})
