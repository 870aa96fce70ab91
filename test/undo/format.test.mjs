import t from 'tap'
import { editedFile, newFolder, oldFile, oldFolder } from '../support/entries.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { isKeptFile, isRunEnding, isRunInfo, stampOfEntry } = await source('undo/format')

const PIPE = { mode: 0o010644 }
const SAME_STAMP = [
  [true, oldFile(), oldFile({ atimeMs: 1 })],
  ...[editedFile(), oldFile({ ino: 9 }), oldFile({ mode: 0o100600 }), undefined].map(other => [false, oldFile(), other]),
  [false, oldFile({ mode: 0o120777 }), editedFile({ mode: 0o120777 })],
  [true, oldFolder(), oldFolder({ size: 9, ctimeMs: 9 })],
  [false, oldFolder(), newFolder()],
  [true, oldFile(PIPE), editedFile(PIPE)],
]
table(
  t,
  'a stamp changes with the entry, and not with what a folder or a pipe holds',
  SAME_STAMP,
  (one, other) => stampOfEntry(one) === stampOfEntry(other),
)

const KEPT = { ...oldFile(), path: '/app/a', time: 1, nlink: 1, uid: 0, gid: 0, atimeMs: 1 }
const KEPT_FILES = [
  ...[{}, { copy: '1.copy' }, { target: '../a' }, { problem: 'too large' }, { addedLater: [] }].map(fields => [true, fields]),
  ...['a', '/app/../etc/a', '', 5, undefined].map(path => [false, { path }]),
  ...['../1.copy', '..\\1.copy', 5].map(copy => [false, { copy }]),
  ...[{ time: undefined }, { mode: '644' }, { mtimeMs: null }, { target: {} }].map(fields => [false, fields]),
]
table(t, "a kept file has a real path, numbers for its state, and a copy in the run's own folder", KEPT_FILES, fields =>
  isKeptFile({ ...KEPT, ...fields }),
)

const without = value => Object.keys(value).map(key => [false, { ...value, [key]: undefined }])
const INFO = { workspace: '/app', runFolder: '', started: 1, pid: 2 }
table(t, "a run's description needs each of its fields", [[true, INFO], ...without(INFO)], isRunInfo)
const ENDING = { time: 1, bytes: 0, stamps: [['/app/a', '']] }
table(t, 'so does its ending', [[true, ENDING], ...without(ENDING), [false, { ...ENDING, stamps: [null] }]], isRunEnding)
