import t from 'tap'
import { source } from '../support/source.mjs'
import { table, throws } from '../support/table.mjs'

const { parseUrlRule } = await source('settings/urls')

const START = { env: { DB: 'postgres://user:secret@db/shop', DIR: '/srv' }, homes: [] }
const RULES = [
  ['postgres db 5432 shop', 'postgresql://DB:5432/shop'],
  ['postgres db - shop', '${DB}'],
  ['mysql localhost - -', ' mariadb://127.0.0.1:*/ '],
  ['postgres localhost - a b', 'postgres://%2Frun%2Fpostgresql/a%20b'],
  ['postgres - - -', 'postgres://'],
  ['mongodb a 1 x, mongodb b 2 x', 'mongodb://a:1,b:2/x'],
  ['mongodb main.x.invalid - a, mongodb main-shard-*.x.invalid - a', 'mongodb+srv://main.x.invalid/a'],
  ['https *.a.invalid - /v1', 'wss://*.a.invalid/v1/**'],
  ['tcp 10.0.0.5 9092 -', 'tcp://10.0.0.5:9092/topic'],
  [undefined, 'data/a.db'],
  [undefined, '${DIR}/a'],
  [undefined, 'C://a'],
  [throws(/^(?!.*secret).*unknown scheme "amqp"/), 'amqp://user:secret@host'],
  [throws(/unknown scheme/), 'constructor://host'],
  [throws(/no server can have/), 'redis://host:65536'],
  [throws(/no server can have/), 'redis://host:port'],
  [throws(/too many wildcards/), 'http://a/**/b/**/c/**/d/**/e'],
  [throws(/too long/), `http://a/${'b'.repeat(4096)}`],
]
table(t, 'a rule gives its scheme, host, port and name', RULES, text =>
  parseUrlRule({ text, source: 'a.json', anchor: '/app' }, START)
    ?.map(({ scheme, host = '-', port = '-', name = '-' }) => `${scheme} ${host} ${port} ${name}`)
    .join(', '),
)
