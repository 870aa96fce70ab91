// Two processes that run the very same loop differ by up to 8% for as long as they live, which is more than is to be measured.
// So one process has both connections. The fence does not see the second being opened, and leaves it unread as `ignore` does.
import { CLIENTS, findProgram, NODE } from '../test/support/machine.mjs'
import { HOOK } from '../test/support/project.mjs'
import { mongodb, mysql, postgres, redis, service } from '../test/support/servers.mjs'
import { afterwards, cleanUp, environment, loop, medians, project } from './measure.mjs'
import { ratio } from './table.mjs'

const [WARM_UP_ROUNDS, ROUNDS, BATCH] = [60, 401, 50]

const database = (start, program, name) => async owner => {
  const place = findProgram(program) && (await start(owner)).on(name)
  if (place) place.reset()
  return place?.url
}
const web = async owner => (await service(owner)).url
const HTTP = `const http = require('http'), agent = new http.Agent({ keepAlive: true })
  const request = (path, method, body) => new Promise(done => http.request(url + path, { agent, method }, answer => answer.resume().on('end', done)).end(body))`

/** What is measured, its server, and code that returns one step of the loop. No two messages in a row are alike. */
const LOOPS = [
  [
    'A small PostgreSQL query',
    database(postgres, 'postgres', 'bench_test'),
    "const pool = new (require('pg').Pool)({ connectionString: url }); return n => pool.query('select $1::int', [n])",
  ],
  [
    'A small MySQL query',
    database(mysql, 'mysqld', 'bench_test'),
    "const pool = require('mysql2/promise').createPool({ uri: url, allowPublicKeyRetrieval: true }); return n => pool.query('select ?', [n])",
  ],
  [
    'A small MongoDB query',
    database(mongodb, 'mongod', 'bench_test'),
    "const table = new (require('mongodb').MongoClient)(url).db().collection('t'); return n => table.findOne({ n })",
  ],
  [
    'A Redis command',
    database(redis, 'redis-server', 3),
    "const client = new (require('ioredis'))(url); return n => client.set('key' + n, n)",
  ],
  ['An HTTP GET', web, `${HTTP}; return n => request('/items/' + n, 'GET')`],
  ['An HTTP POST that a rule allows', web, `${HTTP}; return n => request('/items', 'POST', 'n=' + n)`, url => ({ WRITEFENCE_ALLOW: url })],
]

const client = code => `const url = process.argv[2], { prototype } = require('net').Socket, guarded = prototype.connect
  const open = async connect => { prototype.connect = connect; const step = (() => { ${code} })(); await step(0); return step }
  const opened = (async () => ({ unread: await open(guarded[Symbol.for('writefence.original')]), read: await open(guarded) }))()
  process.stdin.on('end', () => process.exit()).on('data', async line => {
    const step = (await opened)[String(line).trim()], start = performance.now()
    for (let n = 0; n < ${BATCH}; n++) await step(n)
    console.log((performance.now() - start) * 1000 / ${BATCH})
  })`

/** Loops on one open connection, to servers that are older than the run. */
export async function network() {
  for (const [title, serve, code, rules] of LOOPS) {
    const place = project(undefined, { 'client.cjs': client(code) })
    const url = await serve({ teardown: afterwards })
    const ask = url && loop(place, [NODE, 'client.cjs', url], { ...environment(place, HOOK), NODE_PATH: CLIENTS, ...rules?.(url) })
    const sides = { read: ask && (() => ask('read')), unread: ask && (() => ask('unread')) }
    await medians(WARM_UP_ROUNDS, sides)
    const us = await medians(ROUNDS, sides)
    ratio(`${title}, with \`"network": "wide"\``, 'an unread connection', us.read, us.unread, 'µs')
    await cleanUp()
  }
}
