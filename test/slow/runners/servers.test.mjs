// A server that one test starts may serve others. Its later writes have no title, rather than the wrong one.
import t from 'tap'
import { needs } from '../../support/machine.mjs'
import { RUNNERS, runnerProject } from '../../support/runners.mjs'

const SUITE = `let server, child
const ask = name => fetch('http://127.0.0.1:' + server.address().port + '/' + name)
const tell = name => (child.send(name), once(child, 'message'))
it('starts them', async () => {
  server = require('node:http').createServer((request, response) => response.end(write(request.url.slice(1))))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  child = cp.fork('helper.cjs', { execArgv: [] })
  await ask('first'); await tell('first-child')
})
it('uses them', async () => { await ask('second'); await tell('second-child'); child.kill(); server.close(); server.closeAllConnections() })`
const HELPER = "process.on('message', name => { try { require('fs').writeFileSync('data/' + name, '') } catch {} process.send('done') })"

for (const [name, runner] of Object.entries(RUNNERS).filter(([title]) => !/workers|threads|parallel/.test(title))) {
  t.test(name, needs(...(runner.needs ?? [])), async t => {
    const project = runnerProject(t, runner, { suite: SUITE }).write({ 'helper.cjs': HELPER })
    const { violations } = project.exec(runner.command(), { via: 'run', flags: ['--kernel', 'off'] })
    t.strictSame(
      violations.map(({ requested, test }) => [requested, test]),
      [
        ['data/first', 'starts them'],
        ['data/first-child', 'starts them'],
        ['data/second', undefined],
        ['data/second-child', undefined],
      ],
    )
  })
}
