import { CLIENTS, findProgram, NODE } from '../test/support/machine.mjs'
import { HOOK } from '../test/support/project.mjs'
import { postgres, service } from '../test/support/servers.mjs'
import { afterwards, environment, loop, medians, project } from './measure.mjs'
import { ratio } from './table.mjs'

const CLIENT = `const http = require('http'), url = process.argv[2], agent = new http.Agent({ keepAlive: true })
  const database = url.startsWith('postgres') && new (require('${CLIENTS}/pg').Pool)({ connectionString: url, allowExitOnIdle: true })
  const once = n => database ? database.query('select $1::int', [n]) : new Promise(done => http.get(url, { agent }, answer => answer.resume().on('end', done)))
  process.stdin.on('data', async () => {
    const start = performance.now()
    for (let n = 0; n < 200; n++) await once(n)
    console.log((performance.now() - start) * 1000 / 200)
  })`

/** Loops on one open connection, to servers that are older than the run. */
export async function network() {
  const place = project(undefined, { 'client.cjs': CLIENT })
  const owner = { teardown: afterwards }
  const database = findProgram('postgres') && (await postgres(owner)).on('bench_test')
  if (database) database.reset()
  const urls = { 'A small PostgreSQL query': database?.url, 'A small HTTP request': (await service(owner)).url }
  for (const [title, url] of Object.entries(urls)) {
    const side = WRITEFENCE_NETWORK => {
      const ask = url && loop(place, [NODE, 'client.cjs', url], { ...environment(place, HOOK), WRITEFENCE_NETWORK })
      return ask && (() => ask('go'))
    }
    const us = await medians(151, { block: side('block'), ignore: side('ignore') })
    ratio(`${title}, with \`"network": "block"\``, '`"ignore"`', us.block, us.ignore, 'µs')
  }
}
