import t from 'tap'
import { editedFile, newFile, newFolder, oldFile, oldFolder, START } from '../support/entries.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { isAsTheRunSawIt, isVersionOf, touchesIn, versionOf, wasThere, wasWrittenBack } = await source('shadow/touches')

/** The run touched the path while the disk had this entry there, or none. */
const saw = entry => ({ type: 'first-touched', path: '/a', ino: entry?.ino ?? 0 })
/** An earlier write-back left this entry there, or none. */
const wroteBack = entry => ({ type: 'settled', path: '/a', copy: 'any', real: versionOf(entry) })
const HELD_BACK = { type: 'settled', path: '/a', copy: 'any', real: '' }

const NONE = { firstInodes: new Map(), settled: new Map(), wasFull: false, openMoves: 0 }
const TOUCHES = [
  [NONE, [{ type: 'made', path: '/a' }]],
  [{ ...NONE, firstInodes: new Map([['/a', 0]]) }, [saw(undefined), saw(oldFile())]],
  [{ ...NONE, settled: new Map([['/a', HELD_BACK]]) }, [wroteBack(newFile()), HELD_BACK]],
  [{ ...NONE, wasFull: true }, [{ type: 'copy-full' }]],
  [NONE, [{ type: 'move-started' }, { type: 'move-ended' }]],
  [{ ...NONE, openMoves: 1 }, [{ type: 'move-started' }]],
]
table(t, 'of several events for one path, the first touch and the last write-back count', TOUCHES, touchesIn)

const SAME_VERSION = [
  [true, oldFile(), oldFile()],
  [false, oldFile(), editedFile()],
  [false, oldFile(), oldFile({ ino: 9 })],
  [false, oldFile(), undefined],
  [true, oldFolder(), oldFolder({ size: 9, ctimeMs: 9 })],
  [false, oldFolder(), newFolder()],
]
table(
  t,
  'a file has a new version after any change, and a folder only once it is replaced',
  SAME_VERSION,
  (a, b) => versionOf(a) === versionOf(b),
)

const WITH_LINKS = [
  [true, oldFile(), oldFile({ nlink: 2, ctimeMs: 9 })],
  [false, oldFile(), oldFile({ nlink: 1, ctimeMs: 9 })],
  [false, oldFile(), editedFile({ nlink: 2 })],
  [false, oldFolder(), newFolder({ nlink: 2 })],
  [false, undefined, oldFile()],
]
table(t, 'a new name alone makes no new version', WITH_LINKS, (before, now) => isVersionOf(before && versionOf(before), now))

const WRITTEN_BACK = [
  [true, [wroteBack(newFile())]],
  [true, [wroteBack(undefined)]],
  [false, [HELD_BACK]],
  [false, [saw(oldFile())]],
]
table(t, 'a removal counts as written back, and what was held back does not', WRITTEN_BACK, events =>
  wasWrittenBack(touchesIn(events), '/a'),
)

const THERE = [
  [true, [saw(oldFile())]],
  [true, [saw(undefined), wroteBack(newFile())]],
  [false, [saw(undefined)]],
  [false, []],
]
table(t, 'a path was there if the run found an entry, or write-back has made one', THERE, events => wasThere(touchesIn(events), '/a'))

const checkSeen = (title, rows) => table(t, title, rows, (real, ...events) => isAsTheRunSawIt(touchesIn(events), START, '/a', real))

checkSeen('an entry is as the run saw it until someone changes, replaces, makes or removes it', [
  [true, oldFile(), saw(oldFile())],
  [true, undefined, saw(undefined)],
  [true, oldFolder({ ctimeMs: newFile().ctimeMs }), saw(oldFolder())],
  [false, editedFile(), saw(oldFile())],
  [false, oldFile({ ino: 9 }), saw(oldFile())],
  [false, newFolder(), saw(oldFolder())],
  [false, newFile(), saw(undefined)],
  [false, undefined, saw(oldFile())],
  [false, oldFile()],
])

checkSeen('after a write-back, it has to be what that left', [
  [true, newFile(), saw(oldFile()), wroteBack(newFile())],
  [true, undefined, saw(oldFile()), wroteBack(undefined)],
  [false, newFile({ size: 9 }), saw(oldFile()), wroteBack(newFile())],
  [false, oldFile(), saw(oldFile()), HELD_BACK],
])
