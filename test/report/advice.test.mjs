import t from 'tap'
import { BLOCKED, connection, denied, grouped, groupsOf, stackAt, times, VIEW, write } from '../support/records.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { adviceFor } = await source('report/advice')

const HOME = write('/home/user/a')
const OLD = { ...BLOCKED, path: '/app/index.d.ts', rule: 'older than the run', command: 'node node_modules/.bin/tsc', project: undefined }
const STATE = denied('/nowhere/a', 'other', { variable: 'STATE' })
const CHANGE = { ...denied('/app/a', 'a'), event: 'change' }
const spawned = (command, more) => ({ level: 30, event: 'spawn', command, ...more })

const ADVICE = [
  ['This lies in your home. Give the tests their own:  "home": "scratch"\nIf it is meant, permit it with "allow": ["~/a"].', [HOME]],
  [/^The tests have a scratch home/, [HOME], { scratchHome: true }],
  [/globalPassThroughEnv/, [HOME], { inTurborepo: true }],
  [/^Point the tests at a copy.*--mode shadow/, [HOME, STATE]],
  [/^Point the tests at a copy or a fixture\.\n/, [STATE], { isShadowMode: true }],
  [/"redirect": \{"STATE":"a"\}/, [STATE], { redirects: [{ name: 'STATE', path: '/nowhere/a', text: 'a' }] }],
  [/\["a"\] and take "a\/\*\*" out of "deny"\.$/, [denied('/app/a', 'a/**')]],
  [/\["a\/b"\]\.$/, [denied('/app/a/b', 'a/**')]],
  [/^GIT_DIR is set/, [{ ...write('/app/.git/config'), reason: 'git' }], { gitVariable: 'GIT_DIR' }],
  [/^Have the test start a server/, [{ ...write('/run/a.sock'), reason: 'older-socket' }]],
  [/^git tracks \/app\/index\.d\.ts, and/, [{ ...OLD, why: 'tracked' }]],
  [/^An earlier run made \/app\/\$& and 1 more, but/, ['/app/$&', '/app/b'].map(path => ({ ...OLD, path, why: 'changed' }))],
  [/^No run inside the fence is known to have made/, [{ ...OLD, why: 'unknown' }]],
  [/run it before the fence starts/, [{ ...OLD, stack: 'at emit (/app/node_modules/tool/index.js:1:1)' }]],
  [/^Point the tests at a copy/, [{ ...OLD, command: 'node node_modules/.bin/mocha', stack: stackAt(3) }]],
  [/^Point the tests at a copy/, [{ ...OLD, test: 'builds' }]],
  [/\] and 2 more, which `writefence report` lists/, times(42, n => write(`/srv/${n}/a`))],
  [
    'Point DATABASE_URL at a test database, such as shop_test.\nIf only the tests use it, say so with "disposable": ["postgres://db/shop_dev"].\nIf it is meant, permit it with "allow": ["postgres://db/shop_dev"].',
    [connection('postgres://db/shop_dev', 'database', { variable: 'DATABASE_URL' })],
  ],
  [/^Point A at a test database, such as shop_test\.\nIf it is meant/, [connection('postgres://db/shop', 'env-file', { variable: 'A' })]],
  [/FLUSHDB in place of FLUSHALL[^]*frees all of its databases/, [connection('redis://localhost:1', 'env-file')]],
  [/redis:\/\/localhost:1\/15/, [connection('redis://localhost:1/0', 'redis')]],
  [/\["http:\/\/a\/hooks\/\*"\]/, [connection('http://a/hooks/Xq9vLm3Rt7', 'request')]],
  [/"http:\/\/a\/0", /, times(13, n => connection(`http://a/${n}`, 'request'))],
  [/redis:\/\/localhost\/15/, [connection('redis://localhost/0', 'redis')]],
  [/a mock\.\n"network": "wide" stops this.*end this note/, [connection('https://a.invalid/b', 'request', { violation: false })]],
  [/take "tcp:\/\/a" out of "deny"\.$/, [connection('tcp://a:1', 'user', { rule: 'tcp://a' })]],
  [/^No program ran.*\n.*\n.*"verify": "warn"/, [CHANGE]],
  [
    /:\n {2}make {3}in "builds" {3}at a\.js:1\n {2}sh\n/,
    [CHANGE, spawned('sh'), spawned('make', { test: 'builds', spawnedAt: ['/app/a.js:1:1'] })],
  ],
  [/at about that time.*\n {2}make\nOn Linux/, [{ ...CHANGE, suspects: [{ command: 'make' }] }, spawned('sh')]],
]
table(t, 'each cause gets the step that cures it', ADVICE, (records, options) => {
  const groups = groupsOf(records)
  return adviceFor(grouped(records), groups[0].kind, groups, { ...VIEW, ...options }).join('\n')
})
