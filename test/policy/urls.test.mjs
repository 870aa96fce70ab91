// Rules that are URLs, through `writefence explain`, which connects to nothing.
import t from 'tap'
import { scratch } from '../support/project.mjs'
import { source } from '../support/source.mjs'

const { isNamedForTests, splitRules } = await source('policy/urls', 'settings/source')

function protectedAmong(t, settings, urls, env) {
  const { stdout } = scratch(t)
    .settings(settings)
    .cli(['explain', ...urls], { env })
  t.notMatch(stdout, /secret/)
  return [...stdout.matchAll(/^\S+: (protected|free)$/gm)].map(([, verdict]) => verdict === 'protected')
}

const CASES = [
  [
    { network: 'block' },
    ['postgres://u:secret@db/shop', 'mysql://db/latest', 'redis://localhost', 'redis://db/3', 'https://a.invalid/?secret'],
    ['postgres://db/shop_test', 'redis://[::1]/3'],
  ],
  [{}, [], ['postgres://db/shop']],
  [{ deny: 'postgresql://localhost' }, ['postgres://127.0.0.2:6000/a_test'], ['postgres://db/a', 'mysql://localhost/a']],
  [{ deny: '${DATABASE_URL}' }, ['postgres://db:6000/a'], ['postgres://db:6001/a', 'postgres://db:6000/b']],
  [
    { deny: 'https://*.a.invalid/v1/**' },
    ['https://x.a.invalid/v1', 'https://x.a.invalid:8443/v1/b/c'],
    ['https://a.invalid/v1', 'https://x.a.invalid/v10'],
  ],
  [{ deny: 'tcp://10.0.0.5:9092' }, ['tcp://10.0.0.5:9092', 'redis://10.0.0.5:9092/1'], ['tcp://10.0.0.5:9093']],
  [{ deny: 'postgres://db/prod', allow: 'postgres://db' }, ['postgres://db/prod'], ['postgres://db/other']],
  [{ deny: 'postgres://db', allow: 'postgres://db/scratch' }, ['postgres://db/prod'], ['postgres://db/scratch']],
  [{ deny: 'mongodb+srv://main.x.invalid/a' }, ['mongodb://shard-1.x.invalid/a'], ['mongodb://shard-1.y.invalid/a']],
]

t.test('each rule covers what it names', async t => {
  for (const [settings, guarded, free] of CASES) {
    const verdicts = protectedAmong(t, settings, [...guarded, ...free], { DATABASE_URL: 'postgres://u:secret@db:6000/a?password=secret' })
    t.strictSame(verdicts, [...guarded.map(() => true), ...free.map(() => false)], JSON.stringify(settings))
  }
})

t.test('a URL that can name nothing is a settings error, which tells no secret', async t => {
  for (const deny of ['amqp://u:secret@host', 'postgres://u:secret@host:99999']) {
    const { status, stderr } = scratch(t).settings({ deny }).node('')
    t.strictSame([status, /unknown scheme|port/.test(stderr), stderr.includes('secret')], [2, true, false], deny)
  }
})

t.test('"test" has to be a word of the name', async t => {
  const names = [
    'test',
    'app_test_3',
    'appTest',
    'APP-TESTS',
    'test1',
    'app_e2e',
    'appE2E',
    'ci_app',
    'latest',
    'contest',
    'city',
    'testimonials',
  ]
  t.strictSame(
    names.filter(name => !isNamedForTests(name)),
    names.slice(-4),
  )
})

t.test("a URL's own colons don't split a variable", async t => {
  const rules = ['a', 'postgres://u:p@db:5432/a', 'b/c', 'tcp://[::1]:80', 'redis://db', '${A}', 'https://a.invalid:8443']
  t.strictSame(splitRules(rules.join(':'), ':'), rules)
})

t.test("a record of a connection keeps the program and its script, and none of a client's arguments", async t => {
  const { programText } = await source('protocol/command-text')
  const commands = ['node node_modules/.bin/mocha a.js', 'python3 seed.py secret', 'redis-cli set a b', 'curl http://a/bin/b.js']
  t.strictSame(commands.map(programText), ['node node_modules/.bin/mocha', 'python3 seed.py', 'redis-cli', 'curl'])
})
