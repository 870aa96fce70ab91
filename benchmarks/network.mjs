import { CLIENTS, findProgram, NODE } from '../test/support/machine.mjs'
import { HOOK } from '../test/support/project.mjs'
import { mongodb, mysql, postgres, redis, service } from '../test/support/servers.mjs'
import { afterwards, cleanUp, environment, loop, medians, project } from './measure.mjs'
import { ratio } from './table.mjs'

/** Two processes that run the same code differ by several percent for as long as they live, so each side has this many. */
const CLIENTS_PER_SIDE = 3
const [WARM_UP, BATCH] = [6000, 50]

const database = (start, program, name) => async owner => {
  const place = findProgram(program) && (await start(owner)).on(name)
  if (place) place.reset()
  return place?.url
}
const HTTP = `const http = require('http'), agent = new http.Agent({ keepAlive: true })
  const request = (path, method, body) => new Promise(done => http.request(url + path, { agent, method }, answer => answer.resume().on('end', done)).end(body))`

/** What is measured, its server, and code that defines `once`. No two messages in a row are alike. */
const LOOPS = [
  [
    'A small PostgreSQL query',
    database(postgres, 'postgres', 'bench_test'),
    "const pool = new (require('pg').Pool)({ connectionString: url }), once = n => pool.query('select $1::int', [n])",
  ],
  [
    'A small MySQL query',
    database(mysql, 'mysqld', 'bench_test'),
    "const pool = require('mysql2/promise').createPool({ uri: url, allowPublicKeyRetrieval: true }), once = n => pool.query('select ?', [n])",
  ],
  [
    'A small MongoDB query',
    database(mongodb, 'mongod', 'bench_test'),
    "const table = new (require('mongodb').MongoClient)(url).db().collection('t'), once = n => table.findOne({ n })",
  ],
  [
    'A Redis command',
    database(redis, 'redis-server', 3),
    "const client = new (require('ioredis'))(url), once = n => client.set('key' + n, n)",
  ],
  ['An HTTP GET', async owner => (await service(owner)).url, `${HTTP}, once = n => request('/items/' + n, 'GET')`],
  [
    'An HTTP POST that a rule allows',
    async owner => (await service(owner)).url,
    `${HTTP}, once = n => request('/items', 'POST', 'n=' + n)`,
    url => ({ WRITEFENCE_ALLOW: url }),
  ],
]

const client = code => `const url = process.argv[2]; ${code}
  process.stdin.on('end', () => process.exit()).on('data', async line => {
    const count = Number(line)
    const start = performance.now()
    for (let n = 0; n < count; n++) await once(n)
    console.log((performance.now() - start) * 1000 / count)
  })`

/** Loops on one open connection, to servers that are older than the run. */
export async function network() {
  for (const [title, serve, code, rules] of LOOPS) {
    const place = project(undefined, { 'client.cjs': client(code) })
    const url = await serve({ teardown: afterwards })
    const side = async settings => {
      const env = { ...environment(place, HOOK), NODE_PATH: CLIENTS, ...settings }
      const clients = Array.from({ length: CLIENTS_PER_SIDE }, () => loop(place, [NODE, 'client.cjs', url], env))
      for (const ask of clients) await ask(WARM_UP)
      return () => (clients.push(clients.shift()), clients[0](BATCH))
    }
    const us = await medians(601, {
      block: url && (await side({ WRITEFENCE_NETWORK: 'block', ...rules?.(url) })),
      ignore: url && (await side({ WRITEFENCE_NETWORK: 'ignore' })),
    })
    ratio(`${title}, with \`"network": "block"\``, '`"ignore"`', us.block, us.ignore, 'µs')
    await cleanUp()
  }
}
