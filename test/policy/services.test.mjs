// A row is the outcome under "block", the outcome under "wide" with its reason, the use, and the facts that differ from the usual ones.
import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { decideService, parseUrl } = await source('policy/services', 'settings/urls')

const USUAL = { services: [], peer: { isFromNode: true }, wasCreated: () => false, serverOwner: () => 'older' }

function use(url, action = 'change') {
  const [{ scheme, host, port = 1, name }] = parseUrl(url)
  return { kind: 'url', scheme, endpoints: [{ host, port }], name, action: scheme === 'tcp' ? 'unread' : action }
}
const onSocket = url => ({ ...use(url), endpoints: [{ host: 'localhost' }] })
const named = kind => url => ({ kind, effect: kind === 'env-file' ? 'deny' : 'allow', urls: parseUrl(url) })
const [envFile, testVariable, disposable] = ['env-file', 'test-variable', 'disposable'].map(named)
const having = (...services) => ({ services })
const on = (owner, more) => ({ serverOwner: () => owner, ...more })

const check = (title, rows) =>
  table(t, title, rows, (subject, facts) => {
    const [report, block, wide] = ['report', 'block', 'wide'].map(network => decideService(subject, { ...USUAL, ...facts, network }))
    const isReportRight = report.outcome === (wide.outcome === 'free' ? 'free' : 'noted')
    return isReportRight ? `${block.outcome}, ${wide.outcome} ${wide.reason}` : `${report.outcome} under "report"`
  })

const [SHOP, CACHE, MAIL, API] = ['postgres://localhost:1/shop', 'redis://localhost:1/1', 'tcp://localhost:1', 'http://localhost:1']
const at = name => `postgres://localhost:1/${name}`
const SERVER = 'redis://localhost:1'

check('what a development env file names is protected, whatever its name and its server', [
  ['protected, protected env-file', use(SHOP), having(envFile(SHOP))],
  ...['own', 'container', 'outsider'].map(owner => ['noted, protected env-file', use(SHOP), on(owner, having(envFile(SHOP)))]),
  ...[CACHE, at('ci-portal-local'), at('test'), MAIL].map(url => ['noted, protected env-file', use(url), having(envFile(url))]),
  ['noted, protected env-file', use(SERVER), on('own', having(envFile(CACHE)))],
  ['noted, protected env-file', use(SHOP), on('own', having(envFile(at('*'))))],
  ['noted, protected env-file', use(`${API}/a`), on('container', having(envFile(API)))],
  ['noted, protected env-file', use('https://db/v2', 'unread'), having(envFile('postgres://db/shop'))],
  ['protected, protected env-file', use(SHOP), having(disposable(SHOP), testVariable(SHOP), envFile(SHOP))],
])

check('it names nothing else', [
  ['free, free for-tests', use(at('shop_test')), having(envFile(at('shop_test')))],
  ['free, free for-tests', use(at('shop_ci')), having(envFile(SHOP), envFile(at('*')))],
  ['free, free for-tests', use('redis://localhost:2/1'), having(envFile(CACHE))],
  ['free, free own-server', use(at('other')), on('container', having(envFile(SHOP)))],
  ['free, free made', use(SHOP), { wasCreated: () => true, ...having(envFile(SHOP)) }],
  ['free, free own-server', use(`${API}/a`), on('own', having(envFile(API)))],
  ['free, free own-server', use(MAIL), { peer: { isOwn: true }, ...having(envFile(MAIL)) }],
  ['free, free test-variable', use(SHOP), having(envFile(at('*')), testVariable(SHOP))],
  ['free, free for-tests', onSocket(CACHE), having(envFile(MAIL), envFile(at('1')))],
  [
    'free, free own-server',
    onSocket('redis://localhost/0'),
    on('own', { peer: { socket: '/a' }, ...having(envFile('redis://localhost/0')) }),
  ],
  ['free, free own-server', use(SHOP), on('own', having(envFile(API)))],
  ['protected, protected maintenance', use(at('postgres'), 'create')],
  ['free, free harmless', use(`${API}/a`, 'read'), having(envFile(API))],
  ['free, free harmless', use(at('postgres'), 'read'), having(envFile(at('postgres')))],
  ['noted, noted unread-local', use(MAIL), { peer: {}, ...having(envFile(SHOP)) }],
])

check('a test variable frees one database, and `disposable` what it matches', [
  ['free, free test-variable', use(at('shop_dev')), having(testVariable(at('shop_dev')))],
  ['free, free test-variable', use('tcp://mail:25'), having(testVariable('tcp://mail:25'))],
  ['protected, protected database', use(at('other')), having(testVariable(SHOP))],
  ['protected, protected whole-server', use(SERVER), having(testVariable(CACHE))],
  ['protected, protected request', use(`${API}/a`), having(testVariable(API), testVariable(MAIL))],
  ['free, free disposable', use(SHOP), having(disposable(at('sh*')))],
  ['free, free disposable', use(SERVER), having(disposable(SERVER))],
  ['protected, protected env-file', use(SERVER), having(disposable(SERVER), envFile(CACHE))],
])

check('a name that says its data is real is protected behind a new listener too', [
  ['protected, protected database', use(at('shop_dev'))],
  ['noted, protected real-name', use(at('shop_dev')), on('own')],
  ['noted, protected real-name', use(at('prod_test'))],
  ['free, free made', use(at('shop_dev'), 'create')],
  ['noted, protected default-name', use('mongodb://db/test')],
  ['free, free for-tests', use('mongodb://localhost/test')],
  ['free, free own-server', use('mongodb://db/test'), on('own')],
])

check("a server that someone else starts meanwhile is not the run's", [
  ['noted, protected others-server', use(`${API}/a`), on('outsider')],
  ['noted, protected others-server', use(SHOP), on('outsider')],
  ['free, free for-tests', use(at('shop_test')), on('outsider')],
  ['free, free own-server', use(SHOP), on('container')],
])

check('what no reader understands is protected on a remote host, and pointed out on this one', [
  ['noted, protected unread', use('tcp://mail:25')],
  ['noted, protected unread', use('https://a.invalid/live', 'unread')],
  ['noted, noted unread-local', use(MAIL)],
  ['free, free own-server', use(MAIL), on('own')],
  ['free, free no-rule', use('tcp://a.invalid:443'), { peer: {} }],
  ['free, free no-rule', { ...use(MAIL), action: 'address' }, having(envFile(MAIL))],
])
