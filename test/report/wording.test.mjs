import t from 'tap'
import { BLOCKED, connection, grouped, stackAt, times, VIEW, write } from '../support/records.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { culpritRows, describeViolation, headline, pathRows, titleOf } = await source('report/wording')

const FILE = { path: '/a' }
const HEADLINES = [
  ['blocked 1 write to a protected path', { blocked: 1 }],
  ['blocked 2 reads of protected paths', { kind: 'read', count: 2, blocked: 2 }, [FILE, FILE]],
  ['shadowed 1 write to a protected path (in a private copy)', { shadowed: 1 }],
  [/^logged 2 writes .*they went ahead/, { count: 2 }],
  [/^found 3 writes .*\(1 blocked, 2 logged\)$/, { count: 3, blocked: 1 }],
  [/^blocked 1 attempt/, { blocked: 1 }, [{ path: '/proc/1', reason: 'older-process' }]],
  ['blocked 1 use of a protected database', { kind: 'network', blocked: 1 }, [{ path: 'redis://a' }]],
  ['blocked 1 use of a protected service', { kind: 'network', blocked: 1 }, [{ path: 'https://a' }]],
  [/^note: .* 2 databases or services /, { kind: 'network', violation: false }, [{ path: 'redis://a' }, { path: 'https://a' }]],
  ['note: the run changed 1 git-ignored file that was there before it', { kind: 'ignored', violation: false }],
  [/^note: 1 file from before the run changed/, { kind: 'change', violation: false }, [{ path: 'a', reason: 'older-file' }]],
  [/^1 protected path changed/, { kind: 'change' }],
  [/^warning: 1 protected path changed/, { kind: 'change', violation: false }],
]
table(t, 'a headline says what happened, and how often', HEADLINES, (counts, groups = [FILE]) =>
  headline({ kind: 'write', violation: true, count: 1, blocked: 0, shadowed: 0, ...counts }, groups),
)

const TITLES = [
  ['saves', { test: 'saves' }],
  ['saves (in a hook)', { test: 'saves', phase: 'hook' }],
  ['while a file was being imported', { phase: 'import' }],
  ['', { phase: 'constructor' }],
]
table(t, 'a title names the test and the phase', TITLES, titleOf)

const causeOf = records => [...grouped(records).parts.values()][0]
const RULE = 'built-in rule "~"'
const SHOP = 'postgres://localhost:5432/shop_dev'
const PATHS = [
  [[['~/a', `${RULE}, 2 times`]], times(2, () => write('/home/user/a'))],
  [[['a', `${RULE}, from $STATE`]], [{ ...write('/app/a'), variable: 'STATE' }]],
  [[['/app/a', RULE]], [write('/app/a')], '/app/test'],
  [[['a', RULE]], [write('/app/a')], '/elsewhere'],
  [times(3, n => [`a/${n}`, RULE]), times(3, n => write(`/app/a/${n}`))],
  [[['a/', `4 files, such as 0, 1, 2; ${RULE}`]], times(4, n => write(`/app/a/${n}`))],
  [[['a/', `9 files, such as 0/b, 1/b, 2/b; ${RULE}`]], times(9, n => write(`/app/a/${n}/b`))],
  [[[SHOP, 'why, from DATABASE_URL in .env']], [connection(SHOP, 'database', { rule: 'why', variable: 'DATABASE_URL', envFile: '.env' })]],
]
table(t, 'many paths in one folder are one row', PATHS, (records, cwd = '/app') => pathRows(causeOf(records), { ...VIEW, cwd }))

const WRITERS = [
  [['opened for writing by: node   at lib/store.js:14', 'called from: test/store.test.js:3'], { stack: stackAt(3) }],
  [['changed (chmod) by: node'], { op: 'chmod' }],
  [['POST sent by: node'], { event: 'network', op: 'POST' }],
  [[`read by: ${'a'.repeat(50)}…${'b'.repeat(50)}`], { event: 'read', command: 'a'.repeat(99) + 'b'.repeat(99) }],
  [['removed by: node', 'child of: sh', 'spawned at: a.js:1'], { op: 'rm', ancestry: ['sh', 'node a.js'], spawnedAt: ['/app/a.js:1:1'] }],
  [['changed: while the run was going'], { event: 'change', op: 'changed', command: undefined }],
  [[], { command: undefined }],
]
table(t, 'a writer is named with its lines', WRITERS, fields => {
  const cause = causeOf([{ ...BLOCKED, path: '/a', command: 'node', ...fields }])
  return culpritRows([...cause.culprits.values()][0], cause, VIEW).map(row => row.join(': '))
})

t.equal(describeViolation(write('/app/a\nb')), `  open a\\nb (${RULE}), by node`, "a test's failure has one line for a violation")
