import t from 'tap'
import { BLOCKED, connection, groupsOf, times, VIEW, write } from '../support/records.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { suggestAllow } = await source('report/suggest')

const files = (count, folder) => times(count, n => write(`${folder}/file-${String.fromCharCode(97 + n)}`))

const RECORDS = [
  [['a', '~/.tool/b'], write('/home/user/.tool/b'), write('/app/a')],
  [['./!a', './~b'], write('/app/!a'), write('/app/~b')],
  [['./$HOME/a', './%HOME%', './program:z'], write('/app/program:z'), write('/app/$HOME/a'), write('/app/%HOME%')],
  [['app/\\[id\\]'], write('/app/app/[id]')],
  [['a.json', 'a.json.[0-9]*'], write('/app/a.json.1234567')],
  [['.a.json', '.a.json.tmp', 'a.json'], write('/app/.a.json.tmp')],
  [['a.db'], write('/app/a.db'), write('/app/a.db-wal')],
  [['a'], write('/app/a'), write('/app/a/b/c')],
  [['~/.tool'], ...files(13, '/home/user/.tool')],
  [files(12, '/srv/a').map(({ path }) => path), ...files(12, '/srv/a')],
  [files(13, '~/.config').map(({ path }) => path), ...files(13, '/home/user/.config')],
  [['~/work-*'], { ...write('/home/user/work-XXXXXX'), op: 'mkdtemp' }],
  [['~/.tool'], { ...write('/home/user/.tool/a'), op: 'rm', scopes: ['/home/user/.tool/'] }],
  [['~/a'], { ...write('/home/user/a'), op: 'rm', scopes: ['/home/user/'] }],
  [['.git/config', '.git/config.lock'], { ...write('/app/.git/config.lock'), reason: 'git', action: 'shadowed' }],
  [['/proc'], { ...write('/proc/41'), reason: 'older-process' }],
  [['https://a.invalid/v1/users/*'], connection('https://a.invalid/v1/users/41', 'request')],
  [['https://a.invalid'], connection('https://a.invalid/', 'request')],
  [['redis://localhost:6379/0'], connection('redis://localhost:6379/0', 'redis')],
  [[], { ...write('/a'), event: 'read' }, { ...write('/b'), reason: 'unchecked' }],
]
table(t, 'the rules permit the same writes next time, and little else', RECORDS, (...records) =>
  suggestAllow(groupsOf(records), VIEW.cwd, VIEW.home),
)

const UUID = '5f1c4d2e-1234-4d2e-9b7a-5f1c4d2e9b7a'
const PORTABLE = [
  [['~/.app/????????-????-*/a'], { path: `/home/user/.app/${UUID}/a` }],
  [['../out.txt'], { path: '/out.txt', requested: '../out.txt' }],
]
table(t, 'a rule holds next time and on another machine', PORTABLE, fields =>
  suggestAllow(groupsOf([{ ...BLOCKED, ...fields }]), '/app', '/home/user'),
)
