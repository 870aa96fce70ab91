import fs from 'node:fs'
import t from 'tap'
import { REPOSITORY } from '../support/machine.mjs'
import { source } from '../support/source.mjs'
import { table, throws } from '../support/table.mjs'

const { checkSource, CHOICES, KEYS, splitRules, variableSource } = await source('settings/source')

/** Leaves only the text of each rule or path. */
const texts = settings =>
  JSON.parse(JSON.stringify(settings, (_, value) => (value instanceof Map ? Object.fromEntries(value) : (value?.text ?? value))))

const FILES = [
  [{}, { $schema: 'a', '//': 'a note', mode: undefined }],
  [{ mode: 'audit' }, { mode: ' Audit ' }],
  [
    { deny: ['a'], allow: ['b', 'c'], quiet: [] },
    { deny: 'a', allow: ['b', 'c'], quiet: [] },
  ],
  ...[true, 1, '1', 'Yes', 'on', 'true'].map(defaults => [{ defaults: true }, { defaults }]),
  ...[false, 0, '0', 'no', ' OFF', 'false'].map(defaults => [{ defaults: false }, { defaults }]),
  [{ defaults: 'wide' }, { defaults: 'WIDE' }],
  ...[null, 2, ['wide'], 'narrow'].map(defaults => [throws(/"defaults" can't be/), { defaults }]),
  [{ undo: false }, { undo: ' Off' }],
  [{ undo: true }, { undo: true }],
  [throws(/"undo" can't be "wide"\. Use true or false/), { undo: 'wide' }],
  [{ log: 'a.log' }, { log: ' a.log ' }],
  [{ log: null }, { log: false }],
  [throws(/"log" takes a file's path/), { log: true }],
  [{ redirect: { STATE: 'a' } }, { redirect: { STATE: 'a' } }],
  ...['', 'A=B', 'NODE_OPTIONS', 'writefence_mode'].map(name => [throws(/can't set a variable/), { redirect: { [name]: 'a' } }]),
  [throws(/needs a path for STATE/), { redirect: { STATE: ' ' } }],
  [throws(/maps variables to paths/), { redirect: ['a'] }],
  [throws(/Use one of: strict, audit, shadow\.$/), { mode: 'something else' }],
  [throws(/Did you mean "scratch"/), { home: 'scrach' }],
  [throws(/"deny" takes paths/), { deny: [['a']] }],
  [throws(/stand at the top level/), { writefence: {} }],
  [throws(/must be an object/), null],
]
table(t, "a file's values are checked", FILES, values => texts(checkSource(values, '/app', () => 'a.json')))

const VARIABLES = [
  [{}, { WRITEFENCE_MODE: ' ', WRITEFENCE_DENY: '', WRITEFENCE_DENNY: '' }],
  [{}, { WRITEFENCE_RUN: 'a', WRITEFENCE_CONFIG: 'a', WRITEFENCE_SOMETHING_OF_MINE: 'a' }],
  [{ deny: ['a', 'b'] }, { WRITEFENCE_DENY: 'a::b:' }],
  [{ allow: ['a', 'redis://localhost:6379/0', 'b'] }, { WRITEFENCE_ALLOW: 'a:redis://localhost:6379/0:b' }],
  [{ log: 'a:b' }, { WRITEFENCE_LOG: 'a:b' }],
  [throws(/Did you mean WRITEFENCE_NETWORK/), { WRITEFENCE_NETWROK: 'block' }],
  [throws(/--redirect NAME=PATH/), { WRITEFENCE_REDIRECT: 'A=b' }],
]
table(t, 'variables are read like a file', VARIABLES, env => texts(variableSource(env, '/app')))

t.strictSame(
  variableSource({ WRITEFENCE_DENY: 'a' }, '/app').deny,
  [{ text: 'a', source: 'WRITEFENCE_DENY', anchor: '/app' }],
  'a rule keeps its source',
)

const RULES = ['a', 'postgres://u:p@db:5432/a', 'b/c', 'tcp://[::1]:80', 'redis://db', '${A}', 'https://a.invalid:8443']
t.strictSame(splitRules(RULES.join(':'), ':'), RULES, "a URL's own colons don't split a variable")
t.strictSame(splitRules('C:\\a;tcp://db:1', ';'), ['C:\\a', 'tcp://db:1'], 'on Windows only a semicolon splits')

t.strictSame(splitRules('program:open:data:program:a', ':'), ['program:open', 'data', 'program:a'], "a program's colon splits no list")

t.test('the schema has every key and value', async t => {
  const { properties } = JSON.parse(fs.readFileSync(`${REPOSITORY}/schema.json`, 'utf8'))
  const sorted = keys => keys.toSorted((a, b) => a.localeCompare(b))
  t.strictSame(sorted(Object.keys(properties)), sorted(['$schema', '//', ...KEYS]))
  for (const [key, choices] of Object.entries(CHOICES)) t.hasStrict(properties[key], { enum: choices, default: choices[0] })
})
