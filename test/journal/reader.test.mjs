import fs from 'node:fs'
import fc from 'fast-check'
import t from 'tap'
import { scratch } from '../support/project.mjs'
import { anyText, holds, sameJson } from '../support/property.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { LineReader, recordReader } = await source('journal/reader')

const log = scratch(t).path('log')
const line = fc.oneof(
  anyText.map(msg => ({ msg })),
  anyText.map(junk => junk.replaceAll('\n', '')),
)

holds(t, 'the log reader finds every record, among any damage and however the file grows', [fc.array(line), fc.nat()], (lines, at) => {
  const bytes = Buffer.from(
    lines.map(one => `${typeof one === 'string' ? one : JSON.stringify({ level: 50, v: 1, event: 'write', ...one })}\n`).join(''),
  )
  const [reader, found, fd] = [recordReader(), [], fs.openSync(log, 'w+')]
  for (const part of [bytes.subarray(0, at % (bytes.length + 1)), bytes.subarray(at % (bytes.length + 1))]) {
    fs.writeSync(fd, part)
    reader.drain(fd, record => found.push(record.msg))
  }
  fs.closeSync(fd)
  const written = lines.flatMap(one => (typeof one === 'string' ? [] : one.msg))
  return sameJson(found, written)
})

const record = (msg, more) => JSON.stringify({ level: 50, v: 1, event: 'write', msg, ...more })
const [A, B] = [record('a'), record('b')]
const read = (messages, more) => ({ messages, damaged: 0, isCutOff: false, ...more })

/** Reads a log that grows by one part at a time, to its end. */
function readGrowing(...parts) {
  const [reader, messages, fd] = [recordReader(), [], fs.openSync(log, 'w+')]
  const take = ({ msg }) => messages.push(msg)
  for (const part of parts) {
    fs.writeSync(fd, part)
    reader.drain(fd, take)
  }
  fs.closeSync(fd)
  const isCutOff = reader.finish(take)
  return { messages, damaged: reader.damaged, isCutOff }
}
const check = (title, rows) => table(t, title, rows, readGrowing)

const LONG = 'é'.repeat(100_000)
check('each record is passed on once, however it arrives', [
  [read([]), ''],
  [read(['a', 'b']), `${A}\n`, '', `${B}\n`],
  [read(['a']), A.slice(0, 9), `${A.slice(9)}\n`],
  [read(['a', 'b']), `\ufeff${A}\r\n\r\n${B}\r\n`],
  [read([LONG, 'b']), `${record(LONG)}\n${B}\n`],
])

check('a line that is no record is counted as damaged, and costs no other record', [
  [read(['a'], { damaged: 4 }), `text\nnull\n7\n{"level":30}\n${A}\n`],
  [read(['b'], { damaged: 1 }), `${A.slice(0, 20)}${B}\n`],
  [read(['a'], { damaged: 1 }), 'x'.repeat(9 * 1024 * 1024), `\n${A}\n`],
])

check('a record needs a version, or else an event that is known', [
  [read(['a']), `${record('a', { event: 'of a later release' })}\n`],
  [read(['a']), `${record('a', { v: undefined })}\n`],
  [read([], { damaged: 1 }), `${record('a', { v: undefined, event: 'login' })}\n`],
  [read([], { damaged: 1 }), `${record('a', { event: undefined })}\n`],
])

check('a last line without a line break is a record, a record that is cut off, or damage', [
  [read(['a']), A],
  [read(['a'], { isCutOff: true }), `${A}\n${B.slice(0, -1)}`],
  [read([], { isCutOff: true }), '{"le'],
  [read([], { damaged: 1 }), 'text'],
  [read([]), '  '],
])

const STARTS = [
  [[1, 2], false],
  [[2], true],
]
table(t, 'a reader starts at the beginning of the file, or if it reads in order, where the descriptor stands', STARTS, inOrder => {
  fs.writeFileSync(log, '{"n":1}\n{"n":2}\n')
  const [found, fd] = [[], fs.openSync(log, 'r')]
  fs.readSync(fd, Buffer.alloc('{"n":1}\n'.length))
  new LineReader(inOrder).drain(fd, ({ n }) => found.push(n))
  fs.closeSync(fd)
  return found
})

t.test('its own lines are passed on unread, unless another writer has appended too', async t => {
  const [reader, found] = [new LineReader(), []]
  const take = ({ n }) => found.push(n)
  reader.noteAppended({ n: 1 }, 8)
  t.strictSame([reader.catchUp(8, take), found], [true, [1]])
  reader.noteAppended({ n: 3 }, 8)
  t.equal(reader.catchUp(24, take), false)
  fs.writeFileSync(log, '{"n":1}\n{"n":2}\n{"n":3}\n')
  const fd = fs.openSync(log, 'r')
  reader.drain(fd, take)
  fs.closeSync(fd)
  t.strictSame([reader.catchUp(24, take), found], [true, [1, 2, 3]])
})
