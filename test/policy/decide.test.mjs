// A row is the verdict, the subject, and the facts that differ from the usual ones.
import t from 'tap'
import { questionsAsked } from '../support/questions.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { decide, isProtected, nameOf } = await source('policy/decide')

const [yes, no] = [() => true, () => false]
const USUAL_FACTS = {
  defaults: 'wide',
  network: 'block',
  rule: undefined,
  isOlder: false,
  owner: () => 'older-file',
  willFailAnyway: no,
  leadsToFreePath: no,
  isEmptyFolder: yes,
  isNewFolder: false,
  wasRefusedManager: no,
  wasCreated: no,
  services: [],
  peer: {},
  serverOwner: () => 'older',
}

const deniedBy = (kind, more) => ({ rule: { kind, effect: 'deny' }, ...more })
const allowedBy = (kind, more) => ({ rule: { kind, effect: 'allow' }, ...more })
const older = facts => ({ ...facts, isOlder: true })

const onPath = (action, path = '/a') => ({ kind: 'path', path, action })
const connectTo = path => onPath('connect', path)
const [CHANGE, REMOVE, READ, CONNECT] = ['change', 'remove', 'read', 'connect'].map(action => onPath(action))
const SIGNAL = { kind: 'process', pid: 7 }
const use = (scheme, name, action = 'change', host = 'localhost') => ({ kind: 'url', scheme, endpoints: [{ host, port: 1 }], name, action })

const verdictOn = (subject, facts) => decide(subject, Object.freeze({ ...USUAL_FACTS, ...facts }))
const check = (title, rows) =>
  table(t, title, rows, (subject, facts) => {
    const { outcome, reason } = verdictOn(subject, facts)
    return `${outcome} ${reason}`
  })

check('a rule that covers a path decides a change to it', [
  ['protected user', CHANGE, deniedBy('user')],
  ['protected user', CHANGE, deniedBy('user', { defaults: false })],
  ['protected home', CHANGE, deniedBy('home', { defaults: true })],
  ['free user', CHANGE, allowedBy('user')],
  ['free temp', CHANGE, allowedBy('temp')],
])

check('a path that no rule covers is outside the workspace, unless the system would refuse the call', [
  ['protected outside', CHANGE],
  ['noted outside', CHANGE, { defaults: true }],
  ['free no-rule', CHANGE, { defaults: false }],
  ['free no-rule', CHANGE, { willFailAnyway: yes }],
])

check("in the workspace only an older file is someone else's", [
  ['protected older-file', CHANGE, allowedBy('workspace')],
  ['noted older-file', CHANGE, allowedBy('workspace', { defaults: true })],
  ['free workspace', CHANGE, allowedBy('workspace', { defaults: false })],
  ...['absent', 'folder', 'made', 'output', 'remembered', 'snapshot', 'made-unseen'].map(owner => [
    `free ${owner}`,
    CHANGE,
    allowedBy('workspace', { owner: () => owner }),
  ]),
])

check("only the user's rules protect against reading", [
  ['protected user', READ, deniedBy('user')],
  ['free user', READ, allowedBy('user')],
  ['free no-rule', READ, deniedBy('home')],
  ['free no-rule', READ, allowedBy('workspace')],
  ['free no-rule', READ],
])

check('a missing parent of a free path may be made', [
  ['free harmless', onPath('mkdir'), deniedBy('home', { leadsToFreePath: yes })],
  ['protected home', onPath('mkdir'), deniedBy('home')],
  ['protected home', CHANGE, deniedBy('home', { leadsToFreePath: yes })],
])

const onFolder = (action, more) => ({ ...onPath(action), entry: { mode: 0o40755 }, ...more })
check("an older folder's mode and place are someone else's, but not its times", [
  ['protected older-file', onFolder('change', { setsModeOrOwner: true }), allowedBy('workspace')],
  ...['remove', 'rmdir', 'land'].map(action => ['protected older-file', onFolder(action), allowedBy('workspace')]),
  ['free folder', onFolder('change'), allowedBy('workspace')],
  ['free folder', onFolder('land', { arriving: { mode: 0o40755 } }), allowedBy('workspace')],
  ['protected older-file', onFolder('land', { arriving: { mode: 0o40700 } }), allowedBy('workspace')],
  ['protected user', onFolder('change'), deniedBy('user')],
])

check("a new file that may be anyone's is only noted", [['noted new-file', REMOVE, allowedBy('workspace', { owner: () => 'new-file' })]])

const NEW_PARENT = { leadsToFreePath: yes, isNewFolder: true }
check('such a parent may get its mode, and be removed again if it is empty', [
  ['free harmless', CHANGE, deniedBy('home', NEW_PARENT)],
  ['free harmless', onPath('rmdir'), deniedBy('home', NEW_PARENT)],
  ['protected home', REMOVE, deniedBy('home', NEW_PARENT)],
  ['protected home', onPath('land'), deniedBy('home', NEW_PARENT)],
  ['protected home', CHANGE, deniedBy('home', { leadsToFreePath: yes })],
  ['protected home', CHANGE, deniedBy('home', { isNewFolder: true })],
])

check('setting the mode or the owner that an entry has is no write', [
  ['free harmless', onPath('set-again'), deniedBy('user')],
  ['free harmless', onPath('set-again'), allowedBy('workspace')],
  ['free remembered', onPath('set-again'), allowedBy('workspace', { owner: () => 'remembered' })],
])

check('rmdir of a folder that holds something is harmless, since it will fail', [
  ['free harmless', onPath('rmdir'), deniedBy('home', { isEmptyFolder: no })],
  ['protected home', onPath('rmdir'), deniedBy('home')],
  ['protected home', REMOVE, deniedBy('home', { isEmptyFolder: no })],
])

check('a hard link to an older file is refused under "wide", and otherwise gets no note', [
  ['protected older-file', onPath('link'), allowedBy('workspace')],
  ['free harmless', onPath('link'), allowedBy('workspace', { defaults: true })],
])

check('a socket that is older than the run is protected wherever it is, even where files are free', [
  ...['temp', 'workspace', 'device', 'git-index'].flatMap(kind =>
    ['connect', 'remove', 'land'].map(action => ['protected older-socket', onPath(action, '/tmp/agent.sock'), older(allowedBy(kind))]),
  ),
  ['protected older-socket', connectTo('/app/server.sock'), older(allowedBy('workspace', { owner: () => 'output' }))],
  ['protected older-socket', CONNECT, older(deniedBy('home'))],
  ['protected older-socket', CONNECT, older(deniedBy('user'))],
  ['protected older-socket', CONNECT, older()],
  ['noted older-socket', CONNECT, older(allowedBy('temp', { defaults: true }))],
  ['free no-rule', CONNECT, older({ defaults: false })],
])

check("an older socket is free if the user allows it, or if it is the system's, a tool's or writefence's own", [
  ...['user', 'quiet', 'own', 'tool', 'system-socket'].map(kind => ['free no-rule', CONNECT, older(allowedBy(kind))]),
  ['free no-rule', REMOVE, older(allowedBy('user'))],
])

check('a deny rule protects a socket from removal, but not from a connection', [
  ['protected home', REMOVE, older(deniedBy('home'))],
  ['free no-rule', CONNECT, deniedBy('home')],
  ['free no-rule', CONNECT],
])

check("the message bus is free, except to a process that was refused the service manager's socket", [
  ['free no-rule', CONNECT, older(allowedBy('bus'))],
  ['protected older-socket', CONNECT, older(allowedBy('bus', { wasRefusedManager: yes }))],
])

check('under "block", a connection to the socket of a database is judged later, by what is sent', [
  ...['/tmp/.s.PGSQL.5432', '/tmp/mysql.sock', '/run/mysqld/mysqld.sock', '/tmp/mariadb.socket', '/tmp/mongodb-27017.sock'].map(path => [
    'free no-rule',
    connectTo(path),
    older(allowedBy('temp')),
  ]),
  ['free no-rule', connectTo('/run/redis/server.sock'), older()],
  ['free no-rule', connectTo('/run/valkey.sock'), older()],
  ['protected older-socket', connectTo('/tmp/mysql.sock'), older({ network: 'report' })],
  ['protected older-socket', onPath('remove', '/tmp/mysql.sock'), older(allowedBy('temp'))],
  ...['/tmp/.s.PGSQL.5432.lock', '/tmp/mysql.sock.old', '/tmp/redis/other/agent.sock', '/run/docker.sock'].map(path => [
    'protected older-socket',
    connectTo(path),
    older(allowedBy('temp')),
  ]),
])

check("only one of the user's own rules frees a process that is older than the run", [
  ['protected older-process', SIGNAL, older(allowedBy('device'))],
  ['protected older-process', SIGNAL, older(allowedBy('tool'))],
  ['noted older-process', SIGNAL, older({ defaults: true })],
  ['free no-rule', SIGNAL, older(allowedBy('user'))],
  ['free no-rule', SIGNAL, older(allowedBy('quiet'))],
  ['free no-rule', SIGNAL, older({ defaults: false })],
  ['free no-rule', SIGNAL],
])

check('what is known to be older, or could not be judged, is not freed by a rule', [
  ['protected older-file', { kind: 'known-older', path: '/a' }, allowedBy('temp')],
  ['noted older-file', { kind: 'known-older', path: '/a' }, { defaults: true }],
  ['protected unchecked', { kind: 'unjudged', path: '/a', reason: 'unchecked' }, allowedBy('user', { defaults: false })],
  ['protected uncovered-link', { kind: 'unjudged', path: '/a', reason: 'uncovered-link' }],
])

check('a rule that names a URL decides, and otherwise "network" does', [
  ['protected user', use('postgres', 'shop_test'), deniedBy('user', { network: 'ignore' })],
  ['free user', use('postgres', 'shop'), allowedBy('user')],
  ['protected database', use('postgres', 'shop')],
  ['noted database', use('postgres', 'shop'), { network: 'report' }],
  ['free no-rule', use('postgres', 'shop'), { network: 'ignore' }],
  ['free no-rule', use('tcp', undefined, 'connect')],
])

check('any use of a database is protected, unless it is named for tests or the run creates it', [
  ['protected database', use('mysql', 'latest', 'read')],
  ['protected database', use('mongodb', 'shop')],
  ['free for-tests', use('postgres', 'shop_test')],
  ['free made', use('postgres', 'shop', 'create')],
  ['free made', use('mysql', 'shop'), { wasCreated: yes }],
  ['protected whole-server', use('postgres', undefined), { wasCreated: yes }],
  ['protected redis', use('redis', '0'), { wasCreated: yes }],
])

const MAINTENANCE = [
  ['postgres', 'postgres'],
  ['postgres', 'template1'],
  ['mysql', ''],
  ['mysql', 'mysql'],
  ['mongodb', 'admin'],
]
check('a maintenance connection may only read', [
  ...MAINTENANCE.map(([scheme, name]) => ['free harmless', use(scheme, name, 'read')]),
  ...MAINTENANCE.map(([scheme, name]) => ['protected maintenance', use(scheme, name)]),
  ['protected database', use('postgres', 'admin', 'read')],
])

check("in Redis only a local server's numbers other than 0 are free", [
  ['free for-tests', use('redis', '3')],
  ['protected redis', use('redis', '0')],
  ['protected whole-server', use('redis', undefined)],
  ['protected redis', use('redis', '3', 'read', 'cache.invalid')],
  ['protected redis', { ...use('redis', '3'), endpoints: [] }],
])

check("over HTTP, reading and a package manager's audit are free", [
  ['free harmless', use('https', '/orders', 'read')],
  ['protected request', use('https', '/orders')],
  ['protected request', use('http', '/test')],
  ['protected request', use('http', undefined)],
  ...['advisories/bulk', 'audits', 'audits/quick'].map(end => ['free harmless', use('https', `/-/npm/v1/security/${end}`)]),
  ['protected request', use('https', '/-/npm/v1/security/audits/other')],
])

check(
  'all of a server that the run has started is free',
  [use('postgres', 'shop'), use('postgres', 'postgres'), use('redis', '0'), use('http', '/orders')].map(subject => [
    'free own-server',
    subject,
    { serverOwner: () => 'own' },
  ]),
)

const NAMED_RULES = [
  ['user', CHANGE, deniedBy('user')],
  ['workspace', CHANGE, allowedBy('workspace', { owner: () => 'made' })],
  [undefined, CHANGE, allowedBy('workspace')],
  [undefined, CONNECT, older(allowedBy('temp'))],
]
table(t, 'a verdict names a rule only if it agrees with that rule', NAMED_RULES, (subject, facts) => verdictOn(subject, facts).rule?.kind)
t.strictSame(verdictOn(SIGNAL).subject, SIGNAL, 'a verdict holds its subject')

const QUESTIONS = [
  [[], CHANGE, deniedBy('user')],
  [[], CHANGE, allowedBy('temp')],
  [[], CHANGE, { defaults: false }],
  [[], CHANGE, allowedBy('workspace', { defaults: false })],
  [[], READ, allowedBy('workspace')],
  [[], onPath('mkdir'), allowedBy('temp')],
  [[], onPath('rmdir'), allowedBy('temp')],
  [[], CONNECT, older(allowedBy('workspace'))],
  [[], REMOVE, older(allowedBy('bus'))],
  [[], SIGNAL, older()],
  [[], use('postgres', 'shop'), { network: 'ignore' }],
  [[], use('postgres', 'shop'), allowedBy('user')],
  [[], use('postgres', 'shop', 'create')],
  [[], use('https', '/', 'read')],
  [['willFailAnyway'], CHANGE],
  [['owner'], CHANGE, allowedBy('workspace')],
  [['leadsToFreePath'], onPath('mkdir'), deniedBy('home')],
  [['isEmptyFolder'], onPath('rmdir'), deniedBy('home')],
  [['wasRefusedManager'], CONNECT, older(allowedBy('bus'))],
  [['wasCreated'], use('postgres', 'shop'), { wasCreated: yes }],
  [['serverOwner'], use('https', '/')],
]
table(t, 'a costly fact is asked for only if the verdict depends on it', QUESTIONS, (subject, facts) =>
  questionsAsked({ ...USUAL_FACTS, ...facts }, watched => decide(subject, watched)),
)

const NAMES = [
  ['/a', CHANGE],
  ['/proc/7', SIGNAL],
  ['postgres://localhost:1/shop', use('postgres', 'shop')],
]
table(t, 'a subject is named by its path, its folder in /proc or its URL', NAMES, nameOf)

const OUTCOMES = [
  [true, { outcome: 'protected' }],
  [false, { outcome: 'noted' }],
  [false, { outcome: 'free' }],
]
table(t, 'what is only noted is not protected', OUTCOMES, isProtected)
