const { execFileSync } = require('node:child_process')
const path = require('node:path')
const t = require('tap')

t.test('the engine warms up', async t => {
  // Safe: it runs in an empty folder.
  const cli = path.join(__dirname, '../node_modules/engine/cli.js')
  t.equal(execFileSync(process.execPath, [cli], { cwd: t.testdir(), encoding: 'utf8' }), 'ready\n')
})
