// The engine by itself: one attempt, judged by each enclosing run and recorded in each one's journal.
import fs from 'node:fs'
import t from 'tap'
import { scratch } from '../support/project.mjs'
import { source } from '../support/source.mjs'

const { Enforcer, addRun } = await source('engine/enforcer', 'protocol/token')

/** Each run is its header's fields, with `rule` for the fields in which its one rule differs. Outermost first. */
function enforce(t, runs, attempt = {}) {
  const project = scratch(t)
  const path = project.path('state.json')
  const token = runs.reduce((outer, { rule, ...fields }, index) => {
    project.write({ [`run-${index}/journal.ndjson`]: '' })
    const header = { id: `run-${index}`, folder: project.path(`run-${index}`), project: project.dir, reads: 'ignore', defaults: false }
    const rules = [{ kind: 'user', effect: 'deny', text: 'state.json', source: 'test', patterns: [path], ...rule }]
    const root = { pid: 0, files: { journal: {}, ledger: {} } }
    return addRun(outer, { ...header, root, start: {}, launch: { homes: [] }, ...fields }, rules)
  }, undefined)
  let asked = 0
  const enforcer = new Enforcer(token, { layer: 'hook', writer: { describe: () => ({ command: 'writer', test: `asked ${++asked}` }) } })
  const { refusal } = enforcer.submit({ op: 'open', effect: 'open', path, ...attempt })
  const records = runs.map((_, index) => project.read(`run-${index}/journal.ndjson`).split('\n').filter(Boolean).map(JSON.parse))
  return { action: records.flat()[0]?.action, refused: refusal !== undefined, records, asked }
}

const EVERYTHING = { copied: [{ path: '/' }], real: [] }

t.test('each mode has its action', async t => {
  t.hasStrict(enforce(t, [{ mode: 'strict' }]), { action: 'blocked', refused: true, records: [[{ violation: true, layer: 'hook' }]] })
  t.hasStrict(enforce(t, [{ mode: 'audit' }]), { action: 'logged', refused: false, records: [[{ violation: true }]] })
  t.hasStrict(enforce(t, [{ mode: 'shadow', shadow: EVERYTHING }]), { action: 'shadowed', refused: false })
  t.hasStrict(enforce(t, [{ mode: 'shadow', shadow: { copied: [], real: [] } }]), { action: 'blocked' }, 'what no copy covers is blocked')
})

t.test('among nested runs the strictest has its way, and only those that object get a record', async t => {
  const { records, ...rest } = enforce(t, [{ mode: 'strict' }, { mode: 'audit' }, { mode: 'strict', rule: { effect: 'allow' } }])
  t.strictSame(rest, { action: 'blocked', refused: true, asked: 1 })
  t.strictSame(
    records.map(list => list.map(({ run, action }) => `${run} ${action}`)),
    [['run-0 blocked'], ['run-1 blocked'], []],
  )
})

t.test('a quiet rule refuses, and is no violation', async t => {
  t.hasStrict(enforce(t, [{ mode: 'strict', rule: { effect: 'allow', kind: 'quiet' } }]), {
    refused: true,
    records: [[{ violation: false, quiet: true }]],
  })
})

t.test('a read is refused only under "block"', async t => {
  const read = reads => enforce(t, [{ mode: 'strict', reads }], { flags: fs.constants.O_RDONLY })
  t.strictSame(
    read('ignore'),
    { action: undefined, refused: false, records: [[]], asked: 0 },
    'nobody is looked up for an innocent attempt',
  )
  t.hasStrict(read('report'), { refused: false, records: [[{ event: 'read', violation: false }]] })
  t.hasStrict(read('block'), { refused: true, records: [[{ event: 'read', violation: true }]] })
})
