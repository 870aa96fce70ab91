import { constants } from 'node:fs'
import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { attributesOf, hasAttributes, CREATE_FLAGS, isOnPath, passedName, WRITE_FLAGS } = await source('policy/attempt')

const OPEN = { effect: 'open', path: 'a.txt' }
const RENAME = { effect: 'rename', from: 'old.txt', path: 'new.txt' }
const CONNECT = { effect: 'connect', path: 'a.sock' }
const SIGNAL = { effect: 'signal', pid: -7 }
const FCHMOD = { effect: 'changeOpenFile', fd: 3 }
const QUERY = { effect: 'use', subject: { scheme: 'postgres', endpoints: [{ host: 'db', port: 5432 }], name: 'shop' } }

const ON_PATH = [...[OPEN, RENAME, CONNECT].map(attempt => [true, attempt]), ...[SIGNAL, FCHMOD, QUERY].map(attempt => [false, attempt])]
table(t, 'signals, open files and services have no path', ON_PATH, isOnPath)

const NAMES = [
  ['a.txt', OPEN],
  ['new.txt', RENAME],
  ['-7', SIGNAL],
  ['postgres://db:5432/shop', QUERY],
  ['', FCHMOD],
]
table(t, 'an attempt is named by what the program aimed it at', NAMES, passedName)

const SOURCES = [
  ['old.txt', RENAME],
  ['', OPEN],
]
table(t, 'its source is named by `from`, if it has one', SOURCES, attempt => passedName(attempt, true))

const FLAGS = [...['O_WRONLY', 'O_RDWR', 'O_CREAT', 'O_TRUNC'].map(name => [true, name]), [false, 'O_RDONLY'], [false, 'O_NOFOLLOW']]
table(t, 'an open that can write, create or truncate is a write', FLAGS, name => (constants[name] & WRITE_FLAGS) !== 0)
t.strictSame(CREATE_FLAGS, constants.O_WRONLY | constants.O_CREAT, 'the flags for creating a file do not truncate one')

const TOOL = { mode: 0o100755, uid: 5, gid: 6 }
const ATTRIBUTES = [
  ...[0o755, 0o100755, '755'].map(mode => [true, 'fchmod', mode]),
  ...[0o700, 0o4755, 'rwx', undefined, -3603].map(mode => [false, 'chmod', mode]),
  [true, 'lchown', 5, 6],
  [true, 'chown', -1, 2 ** 32 - 1],
  [false, 'chown', 0, 6],
  [false, 'chown', -1, 0],
  [false, 'chown', 5, 6, { mode: 0o104755 }],
  [true, 'chown', 5, 6, { mode: 0o42755 }],
  [undefined, 'chown', '5', 6],
  [undefined, 'chown', 5, '6'],
  [undefined, 'utime', 5, 6],
]
table(t, 'a call changes nothing if the entry has the mode or the owner that it sets', ATTRIBUTES, (op, first, second, more) => {
  const sets = attributesOf(op, first, second)
  return sets && hasAttributes({ ...TOOL, ...more }, sets)
})
