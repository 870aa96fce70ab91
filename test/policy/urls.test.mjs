import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { addressText, endpointOf, isAddress, isLoopback, isUrl, parseEndpoint, ruleForUrl, urlOf } = await source('policy/urls')

const yesAndNo = (yes, no) => [...yes.map(text => [true, text]), ...no.map(text => [false, text])]

const ADDRESSES = yesAndNo(['10.0.0.5', '::1', 'fe80::1'], ['db', 'db1', '1password.invalid', ''])
table(t, 'an address is told from a host name', ADDRESSES, isAddress)

const LOOPBACK = yesAndNo(
  [
    'localhost',
    'LOCALHOST.',
    'app.localhost',
    '127.0.0.1',
    '127.10.20.30',
    '127.1',
    '::ffff:127.0.0.1',
    '0.0.0.0',
    '::1',
    '::',
    '0:0:0:0:0:0:0:1',
  ],
  ['notlocalhost', 'localhost.invalid', '127.invalid', '127', '10.127.0.1', '128.0.0.1', '::2', 'fe80::1', ''],
)
table(t, 'every name and address of this machine is a loopback', LOOPBACK, isLoopback)

const URLS = yesAndNo(
  ['postgres://db', 'mongodb+srv://db', 'S3://a', 'x-y.z://a'],
  ['data/a', 'C://data', 'data/http://a', 'mailto:a', '://a'],
)
table(t, 'a URL begins with a scheme, which is longer than a drive letter', URLS, isUrl)

const HOSTS = [
  ['db.invalid', 'DB.invalid'],
  ['localhost', '127.0.0.2'],
  ['localhost', '[::1]'],
  ['fe80::1', '[FE80::1]'],
  ['10.0.0.5', '::ffff:10.0.0.5'],
  ['::ffff:a00:5', '::ffff:a00:5'],
  ['1::ffff:10.0.0.5', '1::ffff:10.0.0.5'],
]
table(t, 'each host has one spelling', HOSTS, host => endpointOf(host, 80).host)

const AUTHORITIES = [
  [{ host: 'db', port: 6000 }, 'db:6000', 5432],
  [{ host: 'db', port: 5432 }, 'db', 5432],
  [{ host: 'db', port: undefined }, 'db'],
  [{ host: 'db', port: 6000 }, 'user:p@ss:1@db:6000'],
  [{ host: 'fe80::1', port: 6000 }, '[fe80::1]:6000'],
  [{ host: 'localhost', port: 80 }, '[::1]', 80],
  [{ host: '', port: 6000 }, ':6000'],
]
table(t, 'an endpoint has the host and the port, and never the password', AUTHORITIES, parseEndpoint)

const BYTES = [
  ['10.0.0.5', '0a000005'],
  ['10.0.0.5', '0000 0000 0000 0000 0000 ffff 0a00 0005'],
  ['::1', '0000 0000 0000 0000 0000 0000 0000 0001'],
  ['::', '0000 0000 0000 0000 0000 0000 0000 0000'],
  ['2001:db8::ff', '2001 0db8 0000 0000 0000 0000 0000 00ff'],
  ['fe80::', 'fe80 0000 0000 0000 0000 0000 0000 0000'],
  ['1:0:2:3:4:5:6:7', '0001 0000 0002 0003 0004 0005 0006 0007'],
]
table(t, 'an address is written in its usual short form', BYTES, hex => addressText(Buffer.from(hex.replaceAll(' ', ''), 'hex')))

const use = (scheme, host, port, name, action = 'change') => ({ kind: 'url', scheme, endpoints: [{ host, port }], name, action })

const WRITTEN = [
  ['postgres://db:5432/shop', use('postgres', 'db', 5432, 'shop')],
  ['redis://localhost:6379', use('redis', 'localhost', 6379, undefined)],
  ['mysql://localhost/shop', use('mysql', 'localhost', undefined, 'shop')],
  ['tcp://[fe80::1]:9092', use('tcp', 'fe80::1', 9092, undefined)],
  ['postgres://db:5432/a%20b%2F%2A%3F%23%40%25', use('postgres', 'db', 5432, 'a b/*?#@%')],
  ['https://a.invalid/v1/orders', use('https', 'a.invalid', 443, '/v1/orders')],
  ['http://a.invalid/', use('http', 'a.invalid', 80, '/')],
  ['http://a.invalid:443/', use('http', 'a.invalid', 443, '/')],
  ['redis://', { scheme: 'redis', endpoints: [] }],
]
table(t, "a subject's URL can be used as a rule, and leaves out only HTTP's usual port", WRITTEN, urlOf)

/** A rule from a URL. Its host, its port and its name may each be left out. */
const ruleWith = effect => url => {
  const [, scheme, host, port, path] = /^(\w+):\/\/([^:/]+)?(?::(\d+))?(\/.*)?$/.exec(url)
  const name = scheme.startsWith('http') ? path : path?.slice(1)
  return { effect, text: `${effect} ${url}`, urls: [{ scheme, host, port: port && Number(port), name }] }
}
const [deny, allow] = [ruleWith('deny'), ruleWith('allow')]
const database = (name, action) => use('postgres', 'db', 5432, name, action)
const request = path => use('https', 'a.invalid', 443, path)
const SHOP = database('shop')

/** A row says whether the rule covers the subject. */
const checkCovers = (title, rows) => table(t, title, rows, (rule, subject) => ruleForUrl([rule], subject) === rule)

checkCovers('each part of a rule has to fit, and one that is left out matches anything', [
  ...['postgres://db:5432/shop', 'postgres://db/shop', 'postgres://db', 'postgres://', 'tcp://db:5432'].map(url => [true, deny(url), SHOP]),
  ...['mysql://db', 'postgres://db2', 'postgres://d', 'postgres://db:6000', 'postgres://db/sho', 'tcp://db:6000'].map(url => [
    false,
    deny(url),
    SHOP,
  ]),
  [false, deny('postgres://db/shop'), database('shop/old')],
  [false, { effect: 'deny', patterns: ['/app'] }, SHOP],
])

checkCovers('a server is matched by any of its names, and a Unix socket by any port', [
  [true, deny('postgres://10.0.0.5'), { ...SHOP, endpoints: [...SHOP.endpoints, { host: '10.0.0.5', port: 5432 }] }],
  [true, deny('postgres://localhost:6000'), use('postgres', 'localhost', undefined, 'shop')],
])

const starRows = (glob, fitting, others) =>
  yesAndNo(fitting, others).map(([fits, name]) => [fits, deny(`postgres://db/${glob}`), database(name)])
checkCovers('a star stands for any text, or for none', [
  ...starRows('app_*', ['app_', 'app_dev'], ['app', 'my_app_dev']),
  ...starRows('*_dev', ['_dev', 'app_dev'], ['app_dev2']),
  ...starRows('ab*ba', ['abba', 'ab-ba'], ['aba']),
  ...starRows('*a*b*', ['ab', 'xaxbx', 'bab'], ['ba', 'a', 'b', 'xx']),
  ...starRows('a*a*a', ['aaa', 'a-a-a'], ['aa', 'a-a']),
  ...starRows('a**b', ['ab', 'axb'], ['ax']),
  [true, deny('https://*.a.invalid'), use('https', 'x.a.invalid', 8443, '/')],
  [false, deny('https://*.a.invalid'), request('/')],
])

const pathRows = (glob, fitting, others) =>
  yesAndNo(fitting, others).map(([fits, path]) => [fits, deny(`https://a.invalid${glob}`), request(path)])
checkCovers('a path covers what it matches and all below, and ** stands for any number of names', [
  ...pathRows('', ['/', '/a/b'], []),
  ...pathRows('/v1', ['/v1', '/v1/', '//v1/a/b'], ['/', '/v10', '/a/v1']),
  ...pathRows('/v1/*', ['/v1/a', '/v1/a/b'], ['/v1']),
  ...pathRows('/*/send', ['/a/send'], ['/send', '/a/b/send']),
  ...pathRows('/v1/**/send', ['/v1/send', '/v1/a/b/send', '/v1/a/send/b'], ['/v1/a/b', '/v2/send']),
])

checkCovers('what reaches every database of a server is stopped by denying one, and not permitted by allowing one', [
  [true, deny('postgres://db/shop'), database(undefined)],
  [false, allow('postgres://db/shop'), database(undefined)],
  [true, allow('postgres://db'), database(undefined)],
])

checkCovers('before any byte is sent, only a tcp rule denies, and any allow for the address counts', [
  [true, deny('tcp://db'), database(undefined, 'connect')],
  [false, deny('postgres://db'), database(undefined, 'connect')],
  [true, allow('mysql://db/shop'), database(undefined, 'connect')],
  [false, allow('postgres://other'), database(undefined, 'connect')],
])

const unread = port => use('tcp', 'db', port, undefined, 'unread')
checkCovers("a connection that can't be read is judged by the rules that name only an address", [
  [true, deny('postgres://db'), unread(5432)],
  [true, deny('postgres://db:6000'), unread(6000)],
  [true, deny('tcp://db'), unread(6000)],
  [false, deny('postgres://db'), unread(6000)],
  [false, deny('postgres://db/shop'), unread(5432)],
])

const webSocket = (host, port) => use('https', host, port, '/v2', 'unread')
checkCovers("a WebSocket to a database's host may carry its protocol", [
  [true, deny('postgres://db/shop'), webSocket('db', 443)],
  [true, allow('postgres://db:5432/shop'), webSocket('db', 443)],
  [true, allow('https://db/v2'), webSocket('db', 443)],
  [true, deny('postgres://localhost:6000/shop'), webSocket('localhost', 6000)],
  [false, deny('postgres://localhost/shop'), webSocket('localhost', 3000)],
  [false, deny('postgres:///shop'), webSocket('db', 443)],
  [false, deny('postgres://*/shop'), webSocket('db', 443)],
  [false, deny('https://db/v1'), webSocket('db', 443)],
  [false, deny('postgres://db/shop'), use('https', 'db', 443, '/v2', 'read')],
])

/** A row is the effect that wins for the subject, the denied URL and the allowed one. */
const WINNERS = [
  ['deny', 'postgres://db/shop', 'postgres://db'],
  ['deny', 'postgres://db/shop', 'postgres://db/s*'],
  ['deny', 'postgres://db/shop', 'postgres://db:5432'],
  ['deny', 'postgres://db:5432', 'postgres://db'],
  ['deny', 'postgres://db:5432/shop', 'postgres://db:5432/s*'],
  ['deny', 'postgres://db', 'postgres://'],
  ['deny', 'postgres://db', 'tcp://db'],
  ['deny', 'https://a.invalid/v1/pay', 'https://a.invalid/v1', request('/v1/pay')],
  ['allow', 'postgres://db', 'postgres://db'],
  ['allow', 'postgres://db', 'postgres://db/shop'],
  ['allow', 'postgres://db', 'postgres://db:5432'],
  ['allow', 'postgres://db', 'postgres://*:5432'],
  ['allow', 'postgres://db/shop', 'postgres://db:5432/s*'],
  ['allow', 'postgres://db/s*', 'postgres://db/*p'],
  ['allow', 'postgres:///shop', 'postgres://db'],
  ['allow', 'tcp://db:5432', 'postgres://db'],
  ['allow', 'postgres://localhost:6000/shop', 'postgres://localhost:5432', use('postgres', 'localhost', undefined, 'shop')],
  ['allow', 'https://a.invalid/v1', 'https://a.invalid/v1/pay', request('/v1/pay')],
]
table(
  t,
  'allow wins, unless the deny names something inside it',
  WINNERS,
  (denied, allowed, subject = SHOP) => ruleForUrl([deny(denied), allow(allowed)], subject).effect,
)

const SEVERAL = [
  ['allow postgres://db/shop', [allow('postgres://'), deny('postgres://db'), allow('postgres://db/shop')]],
  ['allow postgres://db/shop', [allow('postgres://'), allow('postgres://db'), allow('postgres://db/shop')]],
  ['deny postgres://db/shop', [deny('postgres://db'), deny('postgres://db/shop')]],
  [undefined, []],
]
table(t, 'a deny has to lie inside every allow, and of rules that agree the last is named', SEVERAL, rules => ruleForUrl(rules, SHOP)?.text)
