// Real servers, each started by the test in a scratch folder and on a free local port. So each is older than any run.
import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import net from 'node:net'
import os from 'node:os'
import path from 'node:path'
import { CLIENTS, findProgram, IS_ROOT, NODE } from './machine.mjs'
import { DENIED, scratch, until } from './project.mjs'

export const SECRET = 'hunter2'
/** Put before some code, this makes every host name lead to the test's own servers, which then stand in for remote ones. */
export const REMOTE = "{ const dns = require('dns'), { lookup } = dns; dns.lookup = (_, ...rest) => lookup('127.0.0.1', ...rest) }"
/** PostgreSQL refuses to run as root. */
const ACCOUNT = IS_ROOT ? { uid: 65534, gid: 65534 } : {}

export async function freePort() {
  const probe = net.createServer()
  await once(probe.listen(0, '127.0.0.1'), 'listening')
  const { port } = probe.address()
  await once(probe.close(), 'close')
  return port
}

const execute = ([file, ...args], options) => spawnSync(file, args.map(String), { encoding: 'utf8', ...options })
const beside = (program, name) => path.join(path.dirname(fs.realpathSync(findProgram(program))), name)

/** `commandFor` gets the folder and the port, and may prepare the folder. */
async function serve(t, commandFor, isReady) {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'wf-server-')))
  if (IS_ROOT) fs.chownSync(folder, ACCOUNT.uid, ACCOUNT.gid)
  const [port, options] = [await freePort(), { cwd: folder, env: { PATH: '/usr/bin:/bin', HOME: folder }, ...ACCOUNT }]
  const [file, ...args] = commandFor({ folder, port, options })
  const child = spawn(file, args.map(String), { ...options, stdio: 'ignore', detached: true })
  t.teardown(async () => {
    process.kill(-Number(child.pid), 'SIGKILL')
    await once(child, 'exit')
    fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 })
  })
  await until(() => isReady({ folder, port }))
  return { folder, port }
}

const certificate = options =>
  execute('openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem'.split(' '), options)

/** `on(name)` gives a place with data in it: `reset` puts the data there, and `isIntact` looks for it. */
export async function postgres(t) {
  const psql = ({ folder, port }) => [beside('postgres', 'psql'), '-h', folder, '-p', port, '-U', 'app', '-Atqc']
  const server = await serve(
    t,
    ({ folder, port, options }) => {
      execute([beside('postgres', 'initdb'), '-D', 'data', '-U', 'app', '-A', 'trust', '-N'], options)
      certificate(options)
      const tls = ['ssl=on', `ssl_key_file=${folder}/key.pem`, `ssl_cert_file=${folder}/cert.pem`].flatMap(setting => ['-c', setting])
      return [findProgram('postgres'), '-D', 'data', '-p', port, '-k', folder, '-F', ...tls]
    },
    place => execute([...psql(place), 'select 1', 'postgres']).status === 0,
  )
  const sql = (name, text) => execute([...psql(server), text, name]).stdout.trim()
  const on = name => ({
    url: `postgres://app:${SECRET}@127.0.0.1:${server.port}/${name}`,
    reset: () => (sql('postgres', `create database ${name}`), sql(name, 'drop table if exists t; create table t as select 1 id')),
    isIntact: () => sql(name, 'select count(*) from t') === '1',
  })
  return { ...server, on, psql: beside('postgres', 'psql') }
}

export async function mysql(t) {
  const base = [findProgram('mysqld'), '--no-defaults', '--datadir=DATA', '--mysqlx=off', '--innodb-flush-log-at-trx-commit=0']
  const inClient = (port, text) => {
    const code = `require('mysql2/promise').createConnection({ host: '127.0.0.1', port: ${port}, user: 'root', multipleStatements: true })
      .then(async c => { console.log(JSON.stringify((await c.query(process.argv[1]))[0])); await c.end() })`
    return execute([NODE, '-e', code, text], { env: { NODE_PATH: CLIENTS } })
  }
  const server = await serve(
    t,
    ({ folder, port, options }) => {
      const command = base.map(word => word.replace('DATA', `${folder}/data`))
      execute([...command, '--initialize-insecure'], options)
      return [...command, `--port=${port}`, '--bind-address=127.0.0.1', `--socket=${folder}/mysqld.sock`]
    },
    ({ port }) => inClient(port, `create user app identified by '${SECRET}'; grant all on *.* to app with grant option`).status === 0,
  )
  const on = name => ({
    url: `mysql://app:${SECRET}@127.0.0.1:${server.port}/${name}`,
    reset: () => inClient(server.port, `drop database if exists ${name}; create database ${name}; create table ${name}.t as select 1 id`),
    isIntact: () => inClient(server.port, `select * from ${name}.t`).stdout.includes('"id":1'),
  })
  return { ...server, on }
}

export async function mongodb(t) {
  const inClient = (port, name, call) => {
    const code = `const client = new (require('mongodb').MongoClient)('mongodb://127.0.0.1:${port}/?serverSelectionTimeoutMS=500')
      client.db('${name}').collection('t').${call}.then(console.log).finally(() => client.close())`
    return execute([NODE, '-e', code], { env: { NODE_PATH: CLIENTS } })
  }
  const server = await serve(
    t,
    ({ folder, port }) => [findProgram('mongod'), '--dbpath', folder, '--port', port, '--bind_ip', '127.0.0.1', '--nounixsocket'],
    ({ port }) => inClient(port, 'a', 'countDocuments()').status === 0,
  )
  const on = name => ({
    url: `mongodb://127.0.0.1:${server.port}/${name}?appName=${SECRET}`,
    reset: () => inClient(server.port, name, 'insertOne({})'),
    isIntact: () => Number(inClient(server.port, name, 'countDocuments()').stdout) > 0,
  })
  return { ...server, on }
}

export async function redis(t, { isCluster = false } = {}) {
  const cli = beside('redis-server', 'redis-cli')
  const call = (port, ...args) => execute([cli, '-p', port, ...args]).stdout.trim()
  const cluster = isCluster ? ['--cluster-enabled', 'yes', '--cluster-port', await freePort()] : []
  const server = await serve(
    t,
    ({ port }) => [findProgram('redis-server'), '--port', port, '--bind', '127.0.0.1', '--save', '', ...cluster],
    ({ port }) => call(port, 'ping') === 'PONG',
  )
  if (isCluster) call(server.port, 'cluster', 'addslotsrange', 0, 16383)
  await until(() => call(server.port, 'set', 'k', 'live') === 'OK')
  const on = number => ({
    url: `redis://127.0.0.1:${server.port}/${number}`,
    reset: () => call(server.port, '-n', number, 'set', 'k', 'live'),
    isIntact: () => call(server.port, '-n', number, 'get', 'k') === 'live',
  })
  return { ...server, on, cli }
}

/** Any request but a GET changes it. It is also a proxy that leads only to itself. `kind` is http, https or http2. */
export async function service(t, kind = 'http') {
  const code = `const port = Number(process.argv[1]), tls = { key: fs.readFileSync('key.pem'), cert: fs.readFileSync('cert.pem') }
    const handle = (request, response) => request.resume().on('end', () => { if (request.method !== 'GET') fs.writeFileSync('hit', ''); response.end('ok') })
    const server = ${kind === 'https' ? 'https.createServer(tls, handle)' : `${kind}.createServer(handle)`}
    server.on('connect', (_, client) => { client.write('HTTP/1.1 200 OK\\r\\n\\r\\n'); client.on('error', () => {}).pipe(net.connect(port, '127.0.0.1')).pipe(client) })
    server.on('error', () => {}).listen(port, '127.0.0.1', () => fs.writeFileSync('up', ''))`
  const { folder, port } = await serve(
    t,
    place => (certificate(place.options), ['env', '-i', NODE, '-e', code, place.port]),
    place => fs.existsSync(`${place.folder}/up`),
  )
  const url = `${kind === 'https' ? 'https' : 'http'}://127.0.0.1:${port}`
  return { port, url, reset: () => fs.rmSync(`${folder}/hit`, { force: true }), isIntact: () => !fs.existsSync(`${folder}/hit`) }
}

/** A server of Node's. `code` has `port`, calls `up` when it listens, and `hit` when it is changed. */
export async function mock(t, code) {
  const prelude = "const port = Number(process.argv[1]), [up, hit] = ['up', 'hit'].map(name => () => fs.writeFileSync(name, ''));"
  const { folder, port } = await serve(
    t,
    place => ['env', '-i', NODE, '-e', prelude + code, place.port],
    place => fs.existsSync(`${place.folder}/up`),
  )
  return {
    port,
    url: `tcp://127.0.0.1:${port}`,
    reset: () => fs.rmSync(`${folder}/hit`, { force: true }),
    isIntact: () => !fs.existsSync(`${folder}/hit`),
  }
}

/** Runs Node code, or a command in a list, with the place's URL in $URL. Code that fails prints the code of its error, or of that error's cause. */
export function attempt(t, place, deed, { settings = { network: 'block' }, env, files, ...how } = {}) {
  const project = scratch(t, files).settings(settings)
  const options = { ...how, env: { NODE_PATH: CLIENTS, URL: place.url, ...env } }
  const wrapped = `const { URL: url } = process.env; try { ${deed} } catch (error) { console.log((error.cause ?? error).code ?? error) } process.exit()`
  place.reset()
  const result = Array.isArray(deed) ? project.exec(deed, { via: 'run', ...options }) : project.node(wrapped, options)
  t.notMatch(result.stderr + (project.read(project.log) ?? ''), SECRET, 'no secret is told')
  return { ...result, isIntact: place.isIntact() }
}

/** The deed does its damage without the fence, and is stopped with it. */
export function stops(t, title, place, deed, { path: url, stdout = Array.isArray(deed) ? /^/ : `${DENIED}\n`, ...options } = {}) {
  t.test(`stops ${title}`, async t => {
    t.match(attempt(t, place, deed, { ...options, via: 'none' }), { isIntact: false }, 'it does its damage without the fence')
    const result = attempt(t, place, deed, options)
    t.match(result, {
      isIntact: true,
      stdout,
      violations: { length: 1, 0: { event: 'network', action: 'blocked', ...(url && { path: url }) } },
    })
    t.ok(result.status > 0, 'it ends by itself, and fails')
  })
}

/** The deed goes ahead, and the run stays green with a note. */
export function notes(t, title, place, deed, note, options) {
  t.test(`points out ${title}`, async t => t.match(attempt(t, place, deed, options), { isIntact: false, status: 0, stderr: note }))
}

export function lets(t, title, place, deed, options) {
  t.test(`lets ${title}`, async t => t.hasStrict(attempt(t, place, deed, options), { isIntact: false, status: 0, stderr: '' }))
}
