import t from 'tap'
import { oldFile, oldFolder } from '../support/entries.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { checksumOf, isRowOf, rowOf, stateOfRow } = await source('undo/before')

const FILE = oldFile({ atimeMs: 7, ctimeMs: 1798573886616.3975, uid: 8, gid: 9, nlink: 1 })
const CHANGES = [{ ino: 2 }, { size: 6 }, { mode: 0o100600 }, { ctimeMs: FILE.ctimeMs + 0.001 }, { ctimeMs: FILE.ctimeMs + 1000 }]

const { birthtimeMs, ...state } = FILE
t.strictSame(stateOfRow(rowOf('/a', FILE, '')), state, "a row holds all of a file's state")

const ROWS = [
  [true, FILE, { ...FILE, atimeMs: 99 }],
  ...CHANGES.map(change => [false, FILE, { ...FILE, ...change }]),
  [false, FILE, undefined],
  [true, oldFolder(), oldFolder({ ino: 9, ctimeMs: 9 })],
  [false, oldFolder(), oldFolder({ mode: 0o40700 })],
]
table(t, 'a row holds until its file changes, or its folder gets another mode', ROWS, (before, now) =>
  isRowOf(rowOf('/a', before, ''), now),
)

const CHECKSUMS = [[true, '/a', { atimeMs: 99 }], [false, '/b', {}], ...CHANGES.map(change => [false, '/a', change])]
table(t, 'so does a checksum', CHECKSUMS, (path, change) => checksumOf('/a', FILE) === checksumOf(path, { ...FILE, ...change }))

const many = Array.from({ length: 200_000 }, (_, n) => checksumOf(`/app/${n % 500}`, { ...FILE, ino: n }))
t.equal(new Set(many.filter(Number.isSafeInteger)).size, many.length, 'among 200,000 similar files no two have the same')
