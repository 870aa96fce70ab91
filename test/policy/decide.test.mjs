// The decision is pure, so its tests are a table.
import t from 'tap'
import { source } from '../support/source.mjs'

const { decide } = await source('policy/decide')

const [deny, allow] = ['deny', 'allow'].map(effect => kind => ({ kind, effect }))
const PATH = { kind: 'path', path: '/a', action: 'change' }
const CONNECT = { kind: 'path', path: '/a', action: 'connect' }
const PROCESS = { kind: 'process', pid: 7 }
const FILE = { rule: allow('workspace'), owner: () => 'older-file' }

const CASES = [
  ['protected user', PATH, { rule: deny('user') }],
  ['protected home', PATH, { rule: deny('home'), defaults: true }],
  ['free temp', PATH, { rule: allow('temp') }],
  ['protected outside', PATH, {}],
  ['noted outside', PATH, { defaults: true }],
  ['free no-rule', PATH, { defaults: false }],
  ['free no-rule', PATH, { willFailAnyway: () => true }],
  ['protected user', { ...PATH, action: 'read' }, { rule: deny('user') }],
  ['free no-rule', { ...PATH, action: 'read' }, { rule: deny('home') }],
  ['free made', PATH, { ...FILE, owner: () => 'made' }],
  ['protected older-file', PATH, FILE],
  ['noted older-file', PATH, { ...FILE, defaults: true }],
  ['protected older-socket', CONNECT, { rule: allow('temp'), isOlder: true }],
  ['protected older-socket', CONNECT, { rule: deny('home'), isOlder: true }],
  ['protected home', { ...CONNECT, action: 'remove' }, { rule: deny('home'), isOlder: true }],
  ['free no-rule', CONNECT, { rule: deny('home'), isOlder: false }],
  ['free no-rule', CONNECT, { rule: allow('system-socket'), isOlder: true }],
  ['protected older-process', PROCESS, { rule: allow('device'), isOlder: true }],
  ['free no-rule', PROCESS, { rule: allow('user'), isOlder: true }],
  ['free no-rule', PROCESS, { isOlder: true, defaults: false }],
]

t.test('each subject gets its verdict', async t => {
  for (const [expected, subject, facts] of CASES) {
    const { outcome, reason } = decide(subject, Object.freeze({ defaults: 'wide', willFailAnyway: () => false, ...facts }))
    t.equal(`${outcome} ${reason}`, expected, JSON.stringify([subject.kind, subject.action, facts]))
  }
})
