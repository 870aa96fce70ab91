// Rules that are URLs, through `writefence explain`, which connects to nothing.
import t from 'tap'
import { scratch } from '../../support/project.mjs'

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

t.test('a rule that does not do what it seems to gets a warning, which tells no secret', async t => {
  const env = { TEST_URL: 'postgres://u:secret@db/a?schema=secret', SECURE_URL: 'postgres://db/a?sslmode=require' }
  const warningFor = settings => scratch(t, { '.env': 'A=redis://localhost' }).settings(settings).node('', { env }).stderr
  for (const settings of [
    { allow: 'postgres://db/a?schema=secret_*' },
    { disposable: '${TEST_URL}' },
    { deny: 'https://a.invalid/?secret' },
  ])
    t.match(warningFor(settings), /^(?![^]*secret)[^]*the query of .* is ignored/)
  t.match(warningFor({ disposable: 'redis://localhost/0' }), 'does not free what A in .env names')
  t.equal(warningFor({ allow: '${SECURE_URL}', deny: 'mysql://db', disposable: 'redis://localhost/1' }), '')
})

t.test('"redirect" takes no URL', async t => {
  for (const target of ['postgres://u:secret@db/a', '${DATABASE_URL}']) {
    const project = scratch(t).settings({ redirect: { DATABASE_URL: target } })
    t.match(project.node('', { env: { DATABASE_URL: 'postgres://u:secret@db/a' } }), {
      status: 2,
      stderr: /^(?![^]*secret)[^]*is given a URL/,
    })
  }
})
