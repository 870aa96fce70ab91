import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { formatLine, isViolationRecord } = await source('protocol/record')

const RECORDS = [
  [true, { event: 'write', action: 'logged' }],
  [true, { event: 'change' }],
  [true, { event: 'read', action: 'blocked' }],
  [false, { event: 'read', action: 'logged' }],
  [false, { event: 'spawn' }],
  [false, { event: 'write', violation: false }],
  [true, { event: 'network', violation: true }],
]
table(t, 'a record with no `violation` field is judged by its event', RECORDS, isViolationRecord)

const STAMP = { level: 50, time: 'number', pid: process.pid, v: 1, run: '1-a', action: 'logged' }
const LINES = [
  [
    { ...STAMP, msg: 'a\nb' },
    { msg: 'a\nb', test: undefined },
  ],
  [
    { ...STAMP, pid: 7, action: 'blocked' },
    { pid: 7, action: 'blocked' },
  ],
  [{ ...STAMP, path: 'caf\udce9' }, { path: 'caf\udce9' }],
]
table(t, 'a record is one line of UTF-8 with its stamp', LINES, fields => {
  const [, line] = /^(.*)\n$/.exec(Buffer.from(formatLine({ level: 50, ...fields }, '1-a')).toString())
  const record = JSON.parse(line)
  return { ...record, time: typeof record.time }
})
