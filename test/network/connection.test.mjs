// A row is what a connection concludes, and what passes on it. A list is an answer of the server's, and all else is a write.
// Any database whose name lacks "test" is protected here, except Redis's numbers above 0 and what the connection has created.
import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'
import { big, bytes, command, little, packet, sized } from '../support/wire.mjs'

const { Connection } = await source('network/connection')

function play(steps) {
  const [told, created] = [[], new Set()]
  const isFree = ({ subject: { name, action } }) =>
    action === 'create' || created.has(name) || /test|^[1-9]/.test(name) || (action === 'read' && /^(?:postgres|mysql|)$/.test(name))
  const run = { mode: 'strict', network: 'block' }
  const enforcer = {
    watches: {},
    judges: [{ run, verdictOn: () => ({}), servers: { ownerOf: () => 'older' } }],
    recorder: { notice() {} },
    preview: attempt => (isFree(attempt) ? [] : [{ outcome: 'protected', subject: attempt.subject, run }]),
    tell: ({ url }) => told.push(`created ${[...created.add(url.split('/').pop())].at(-1)}`),
    warn: () => told.push('warned'),
  }
  const submit = attempt => (isFree(attempt) ? { isAllFree: true } : { refusal: told.push(`refused ${attempt.subject.name ?? 'server'}`) })
  const connection = new Connection({ host: 'localhost', port: 1 }, enforcer, submit, { canReplace: true })
  for (const step of steps) {
    if (!Array.isArray(step)) connection.send([Buffer.from(step)])
    else if (connection.question) connection.settle(bytes(...step))
    else connection.receive(bytes(...step))
    if (connection.question) told.push('asked')
  }
  return told.join(', ')
}

const POSTGRES = sized(big, big(196608), 'database\0postgres\0\0')
const query = text => bytes('Q', sized(big, `${text}\0`))
const [CREATED, ERROR] = [bytes('C', sized(big, 'CREATE DATABASE\0')), bytes('E', sized(big, 'SERROR\0VERROR\0\0'))]
const rows = count => [
  bytes('T', sized(big, [0, 1], 'writefence\0', Buffer.alloc(18)), 'C', sized(big, `SELECT ${count}\0`), 'Z', sized(big, 'I')),
]
const DROP = query('drop database a')

table(
  t,
  'PostgreSQL',
  [
    ['created a', query('create database a'), [CREATED], DROP],
    ['created a, created b', query('create database a'), query('create database b'), [CREATED, CREATED]],
    ['asked, refused a', query('create database a'), [ERROR], DROP, rows(1)],
    ['created b', query('create database b; create database a'), [ERROR], query('create database b'), [CREATED]],
    ['asked', DROP, rows(0)],
    ['asked, refused a', DROP, [CREATED, ...rows(0)]],
    ['refused a', DROP.subarray(0, 9), DROP.subarray(9)],
    ["refused a'b", query(`drop database "a'b"`)],
  ],
  (...steps) => play([POSTGRES, ...steps]),
)

const MYSQL = packet(1, little(0x8208), Buffer.alloc(28), 'app\0', [0], 'mysql\0')
const sql = text => packet(0, [3], text)
const ok = (count, warnings = 0) => packet(1, [0, count, 0, 2, 0, warnings, 0])
const failed = code => packet(1, [0xff, code & 255, code >> 8], '#42000')
const [ABSENT, DENIED] = [failed(1049), failed(1044)]

table(
  t,
  'MySQL',
  [
    ['created a', sql('create database if not exists a'), [ok(1)], sql('use a')],
    ['asked, refused a', sql('create database if not exists a'), [ok(1, 1)], sql('use a'), [ok(0)]],
    ['asked, refused a', sql('set sql_notes = 0'), sql('create database if not exists a'), [ok(0)]],
    ['created a, created b', sql('create database a; use a; create table t (c int); create database b'), [ok(1), ok(0)], [ok(0), ok(1)]],
    ['asked, created a', sql('create database if not exists a; use a; create table t (c int)'), [ABSENT], [ok(1), ok(0), ok(0)]],
    ['asked, refused a', sql('drop database a'), [DENIED]],
    ['asked, refused a', sql('drop database a'), [ABSENT, ok(0)]],
    ['', sql('use a_test'), [ok(0)], sql('delete from t')],
    ['refused mysql', sql('use a_test'), [ABSENT], sql('delete from t')],
    ['asked', sql('use a_test'), [ok(0)], packet(0, [2], 'a'), [ABSENT], [ABSENT], sql('delete from t')],
    ['refused mysql', sql('drop table user, a_test.t')],
    ['refused server', packet(0, [8])],
    ['warned', sql('use a_test'), [ok(0)], sql("prepare s from 'delete from a.t'")],
  ],
  (...steps) => play([MYSQL, ...steps]),
)

const select = number => command('select', String(number))
const [FLUSH, NO_SUCH] = [command('flushdb'), '-ERR DB index is out of range\r\n']

table(
  t,
  'Redis',
  [
    ['', select(3), ['+OK\r\n'], FLUSH, ['-ERR no job selected\r\n'], FLUSH],
    ['refused 0', select(99), [NO_SUCH], FLUSH],
    ['refused 0', select(98), select(99), [NO_SUCH, NO_SUCH], FLUSH],
    ['refused 0', select(99), select(0), [NO_SUCH, '+OK\r\n'], FLUSH],
    ['', select(3), select(99), ['+OK\r\n'], [NO_SUCH], FLUSH],
    ['refused 0', select(3), ['-ERR SELECT is not allowed in cluster mode\r\n'], FLUSH],
    ['warned', select(99), FLUSH, [NO_SUCH]],
    ['refused 0', command('multi'), FLUSH, command('exec')],
  ],
  (...steps) => play(steps),
)
