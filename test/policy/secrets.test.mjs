import fc from 'fast-check'
import t from 'tap'
import { holds } from '../support/property.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { ruleForUrl, withoutSecrets, withoutTokens } = await source('policy/secrets', 'policy/urls')

const LOGINS = [
  ['postgres://db/a', 'postgres://user:secret@db/a'],
  ['postgres://db:1/a', 'postgres://db:1/a?password=secret'],
  ['postgres://db/a', 'postgres://user:se/cret@db/a'],
  ['postgres://db/a', 'postgres://user:se@cret@db/a'],
  ['postgres://db/Shop_1x9Z', 'postgres://user:se;cret@db/Shop_1x9Z'],
  ['https://host:1/@scope', 'https://host:1/@scope#secret'],
  ['postgres://db/a', 'postgres://user:se;c=ret@db/a'],
  ['postgres://db/a', 'postgres://user:12#se@c/ret@db/a?user=a@b'],
  ['postgres://db/a', 'postgres://user:se?c=ret@db/a'],
  ['redis://[::1]:1', 'redis://:secret@[::1]:1'],
  ['sqlserver://db:1433', 'sqlserver://db:1433;database=a;password=secret'],
  ['sqlserver://db', 'sqlserver://db;user id=sa;password=p@secret'],
  ['wss://host/v1/*', 'wss://host/v1/Xq9vLm3Rt7'],
]
table(t, 'a URL loses its login and its parameters', LOGINS, withoutSecrets)

const TOKENS = [
  ['/services/*/*/*', '/services/T024BE7LD/B01/Xq9vLm3Rt7Kp1Zw8Yb'],
  ['/api/webhooks/*/*', '/api/webhooks/12/onlyletters'],
  ['/bot*/sendMessage', '/bot123456:ABC-def_1234/sendMessage'],
  ['/v3/*', '/v3/9aa3d95b3bc440fa88ea12eaa4456161'],
  ['/ping/*/fail', '/ping/1234-5f1c-4d2e-9b7a/fail'],
  ['/a/*', '/a/qwertyuiopasdfghjkl'],
  ['/a/*', '/a/QwErTyUiOp'],
  ['/a/*', '/a/kdqzwmeb'],
  ['/a/*', '/a/jane@a.invalid'],
  ['/ab-cd-ef-gh-ij-kl-*', '/ab-cd-ef-gh-ij-kl-mn'],
  ['/*/*', '/Xq9/word12'],
  ['/uploads-*/a.png', '/uploads-8f3a9c/a.png'],
  ['/sk_live_*', '/sk_live_4eC39HqLyjW'],
]
table(t, 'a path loses whatever may be a token', TOKENS, withoutTokens)

const PLAIN = [
  '/',
  '/v1/orders/42/',
  '/my-test-bucket-1/a.txt',
  '/bucket2024',
  '/s3bucket/i18n',
  '/e2e-uploads',
  '/@scope',
  '/_bulk',
  '/-/npm/v1/Messages.json',
  '/hooks/**',
  '/app_*',
]
table(
  t,
  'plain words, small numbers and wildcards stay',
  PLAIN.map(path => [path, path]),
  withoutTokens,
)

const names = fc.array(fc.stringMatching(/^[\w.:@-]{1,30}$/), { minLength: 1, maxLength: 5 })
holds(t, 'what is shown still works as a rule for the request', [names], parts => {
  const name = `/${parts.join('/')}`
  const rule = { effect: 'allow', urls: [{ scheme: 'http', name: withoutTokens(name) }] }
  return ruleForUrl([rule], { scheme: 'http', endpoints: [{ host: 'a' }], name, action: 'change' }) === rule
})
