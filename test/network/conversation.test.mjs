// The readers by themselves. FUZZ_RUNS and FUZZ_SEED give the properties more or other cases.
import assert from 'node:assert/strict'
import fc from 'fast-check'
import t from 'tap'
import { source } from '../support/source.mjs'
import { big, bytes, command, little, packet, sized } from '../support/wire.mjs'

const { Conversation, MOST_HELD } = await source('network/conversation', 'network/reader')
const OPTIONS = { numRuns: Number(process.env.FUZZ_RUNS ?? 200), seed: Number(process.env.FUZZ_SEED ?? 1) }

const text = (key, value) => bytes([2], `${key}\0`, little(value.length + 1), `${value}\0`)
const message = (...fields) => sized(little, little(1), little(0), little(2013), little(0), [0], sized(little, ...fields, [0]))
const inner = (type, key, ...fields) => bytes([type], `${key}\0`, sized(little, ...fields, [0]))
const aggregate = (database, stage) =>
  message(
    text('aggregate', 't'),
    inner(4, 'pipeline', inner(3, '0', inner(3, '$match', text('db', 'secret'))), inner(3, '1', stage)),
    text('$db', database),
  )
const LONG = 'secret;'.repeat(6000)

const SAMPLES = {
  postgres: [
    bytes(
      sized(big, big(80877103)),
      sized(big, big(196608), 'user\0app\0database\0shop\0\0'),
      'Q',
      sized(big, `select '${LONG}', $a$;drop database a$a$, E'\\';' -- ;\n; /* ; */ DROP DATABASE "My db"\0`),
      'P',
      sized(big, 's1\0create database Other\0\0\0'),
      'Q',
      sized(big, 'select * from t for update; explain analyze delete from t\0'),
    ),
    ['connect read shop', 'SELECT read shop', 'DROP change My db', 'CREATE create other', 'SELECT read shop', 'EXPLAIN change shop'],
  ],
  mysql: [
    bytes(
      packet(1, little(0x8208), Buffer.alloc(28), 'app\0', [2, 0, 7], 'shop\0'),
      packet(3, 'secret'),
      packet(0, [3], `insert into t values ("${LONG}\\"; use a"); use \`b\`; /*!40000 drop schema c */`),
      packet(0, [2], 'd'),
      packet(0, [0x16], 'delete from e . t'),
    ),
    ['connect read shop', 'INSERT change shop', 'USE read b', 'DROP change c', 'USE read d', 'DELETE change e'],
  ],
  mongodb: [
    bytes(
      message(text('hello', ''), text('$db', 'admin')),
      message(text('insert', 't'), text('note', LONG), [0x10], 'n\0', little(1), text('$db', 'shop')),
      aggregate('shop', inner(3, '$out', text('db', 'other'), text('coll', 't'))),
      aggregate('shop', inner(3, '$merge', inner(3, 'into', text('db', 'third')))),
      aggregate('admin', text('$out', 't')),
    ),
    [
      'insert change shop',
      'aggregate change other',
      'aggregate read shop',
      'aggregate change third',
      'aggregate read shop',
      'aggregate change admin',
    ],
  ],
  redis: [
    bytes(
      command('auth', 'secret'),
      command('set', 'k', LONG),
      command('select', '3'),
      command('move', '7', '0'),
      command('FLUSHALL'),
      command('config', 'get', 'secret'),
      command('config', 'set', 'secret'),
      command('sentinel', 'masters'),
      command('cluster', 'slots'),
      command('shutdown'),
    ),
    [
      'SET change 0',
      'MOVE change 3',
      'MOVE change 0',
      'FLUSHALL change undefined',
      'CONFIG SET change undefined',
      'SHUTDOWN change undefined',
    ],
  ],
  http: [
    bytes(
      [5, 1, 0, 5, 1, 0, 3, 1, 0x70, 0, 80],
      'CONNECT b:80 HTTP/1.1\r\n\r\n',
      `POST /a?secret HTTP/1.1\r\nCookie: ${LONG}\r\nContent-Length: 18\r\n\r\nPUT / HTTP/1.1\r\n\r\n`,
      'PUT http://u:secret@c/b HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\nGET /c HTTP/1.1\r\n\r\n',
    ),
    ['tunnel p', 'tunnel b', 'POST change /a', 'PUT change /b', 'GET read /c'],
  ],
}

/** `free` is a database to which anything may be done. */
function listenTo(chunks, free) {
  const told = []
  const use = one => (assert.doesNotMatch(JSON.stringify(one), /secret/), told.push(`${one.verb} ${one.action} ${one.name}`))
  const conversation = new Conversation({
    use,
    isFree: (_, name) => name === free,
    tunnel: ({ host }) => told.push(`tunnel ${host}`),
    awaitAnswer() {},
    warnPartlyChecked() {},
  })
  for (const chunk of chunks) {
    const reused = Buffer.from(chunk)
    conversation.feed(reused)
    reused.fill(0xee)
    assert.ok(conversation.input.held <= MOST_HELD)
  }
  return { told, state: conversation.state }
}

const splitAt = (all, cuts) => [0, ...cuts.toSorted((a, b) => a - b)].map((start, index, starts) => all.subarray(start, starts[index + 1]))

for (const [name, [all, told]] of Object.entries(SAMPLES)) {
  t.test(name, async t => {
    t.strictSame(listenTo([all]), { told, state: 'reading' })
    t.strictSame(listenTo([...all].map(byte => [byte])).told, told, 'a byte at a time')
    const place = fc.oneof(
      fc.nat(120),
      fc.nat(all.length),
      fc.nat(200).map(back => all.length - back),
    )
    const split = fc.property(fc.array(place), cuts => assert.deepEqual(listenTo(splitAt(all, cuts)).told, told))
    t.doesNotThrow(() => fc.assert(split, OPTIONS), 'split anywhere')
    const damaged = fc.property(fc.array(fc.tuple(place, fc.nat(255))), fc.array(place), (changes, cuts) => {
      const copy = Buffer.from(all.toString('latin1').replaceAll('secret', 'public'), 'latin1')
      for (const [at, byte] of changes) copy[at] = byte
      listenTo(splitAt(copy, cuts))
    })
    t.doesNotThrow(() => fc.assert(damaged, OPTIONS), 'damaged bytes never throw, and never pile up')
  })
}

t.test('in a free SQL database, whatever names another one is still told', async t => {
  const words = `select|SELECT |drop|create|truncate|delete from|update|system|alter|set|global|shutdown|on|grant|to|use|USE|DataBase|schema|table|if exists|other|other.t|other . t|\`other\`|"other"|;|;|'|/*|*/|/*!40000|--|\n`
  const sql = fc.array(fc.constantFrom(...words.split('|')), { size: 'medium', maxLength: 9 }).map(parts => parts.join(' '))
  const sessions = {
    postgres: ['shop', sized(big, big(196608), 'database\0shop\0\0'), sql.map(text => bytes('Q', sized(big, `${text}\0`)))],
    mysql: ['shop', packet(1, little(0x8208), Buffer.alloc(28), 'app\0', [0], 'shop\0'), sql.map(text => packet(0, [3], text))],
  }
  for (const [name, [free, start, messages]] of Object.entries(sessions)) {
    const elsewhere = (chunks, known) => listenTo([start, ...chunks], known).told.filter(line => !line.endsWith(` ${free}`))
    const same = fc.property(fc.array(messages), chunks => assert.deepEqual(elsewhere(chunks, free), elsewhere(chunks)))
    t.doesNotThrow(() => fc.assert(same, { ...OPTIONS, numRuns: OPTIONS.numRuns * 5 }), name)
  }
})

t.test('a request whose lines end in a bare line feed does not hide the next one', async t => {
  const both = 'GET /a HTTP/1.1\nHost: a\n\nPOST /b HTTP/1.1\r\nContent-Length: 0\r\n\r\n\r\nPUT /c HTTP/1.1\r\n\r\n'
  t.strictSame(listenTo([both]).told, ['GET read /a', 'POST change /b', 'PUT change /c'])
})

t.test('TLS and other protocols are unknown, and nonsense after a good start is lost', async t => {
  const kafka = sized(big, [0, 3, 0, 1], big(1), [0, 7], 'kafkajs')
  for (const start of [
    kafka,
    [0x16, 3, 1, 2, 0, 1],
    'SSH-2.0-a\r\n',
    'PRI * HTTP/2.0\r\n',
    'hello, this is no protocol at all, however long',
  ])
    t.equal(listenTo([start]).state, 'unknown')
  t.equal(listenTo([command('ping'), 'nonsense\r\n']).state, 'lost')
})
