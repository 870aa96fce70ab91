const { execFileSync } = require('node:child_process')
const t = require('tap')

t.test('the ledger opens', async t => {
  // Safe: it runs in an empty folder.
  t.equal(execFileSync('python3', ['-m', 'ledger'], { cwd: t.testdir(), encoding: 'utf8' }), 'ready\n')
})
