import t from 'tap'
import { NODE, needs, REPOSITORY } from '../support/machine.mjs'
import { scratch } from '../support/project.mjs'

t.test('the demo tells its story', needs('linux', 'python3'), async t => {
  const { status, stdout, stderr } = scratch(t).exec([NODE, `${REPOSITORY}/docs/demo/run.mjs`], { via: 'none' })
  t.strictSame([status, stderr], [0, ''])
  t.match(
    stdout,
    /at packages\/engine\/state\.js:10\n.*\n *reached through +node_modules\/engine -> packages\/engine\n *spawned at +test\/warmup\.test\.js:8/,
  )
  t.match(stdout, /\$ writefence undo\nPut back packages\/engine\/state\.json\n/)
  t.match(stdout, /blocked 1 write[^]*packages\/ledger\/state\.json[^]*python3 -m ledger[^]*test\/ledger\.test\.js:6/)
})
