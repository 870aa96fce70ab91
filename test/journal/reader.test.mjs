import fs from 'node:fs'
import fc from 'fast-check'
import t from 'tap'
import { scratch } from '../support/project.mjs'
import { anyText, holds, sameJson } from '../support/property.mjs'
import { source } from '../support/source.mjs'

const { recordReader } = await source('journal/reader')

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
