// A row is the event, the reason of the verdict, and the subject.
import t from 'tap'
import { newFile, newFolder, oldFile, oldFolder, START } from '../support/entries.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { apply, emptyOwnership, eventFor, isOwnSource } = await source('ownership/learning', 'ownership/state')

const FILE = '/app/data/a.json'
const after = (...events) => events.reduce(apply, emptyOwnership(START))
const doing = (action, entry, more) => ({ kind: 'path', path: FILE, action, entry, ...more })
const renamingOnto = (entry, arriving) => doing('land', entry, { arriving })
const [MADE, TOOK_OVER] = ['made', 'took-over'].map(type => ({ type, path: FILE }))
const checkEvents = (title, rows) =>
  table(t, title, rows, (reason, subject, isEmpty = true) => eventFor(after(), { subject, reason }, () => isEmpty))

checkEvents("a name that was absent or remembered becomes the run's own", [
  [MADE, 'absent', doing('change')],
  [MADE, 'absent', doing('mkdir')],
  [MADE, 'absent', renamingOnto(undefined, newFile())],
  [MADE, 'remembered', doing('change', oldFile())],
  [MADE, 'remembered', doing('link', oldFile())],
  [MADE, 'remembered', doing('set-again', oldFile())],
  [{ ...MADE, linkedInode: 1 }, 'remembered', doing('change', oldFile({ nlink: 2 }))],
  // These two are new companions of a database.
  [MADE, 'made', doing('change')],
  [MADE, 'output', doing('change')],
  [undefined, 'made', doing('change', newFile())],
  [undefined, 'output', doing('change', oldFile())],
  [undefined, 'temp', doing('change')],
])

checkEvents("a name is only taken over if its file may have been someone else's", [
  [TOOK_OVER, 'made-unseen', doing('change', newFile())],
  [TOOK_OVER, 'new-file', doing('change', newFile())],
  [TOOK_OVER, 'absent', renamingOnto(undefined, oldFile())],
  [TOOK_OVER, 'made', renamingOnto(newFile(), oldFile())],
  [undefined, 'output', renamingOnto(oldFile(), oldFile())],
])

checkEvents("an older folder becomes the run's own only if it is empty and another is renamed onto it", [
  [MADE, 'older-file', renamingOnto(oldFolder(), newFolder())],
  [undefined, 'older-file', renamingOnto(oldFolder(), newFolder()), false],
  [undefined, 'older-file', renamingOnto(oldFolder(), newFile())],
  [MADE, 'folder', renamingOnto(oldFolder(), newFolder())],
  [TOOK_OVER, 'remembered', renamingOnto(oldFolder(), oldFolder())],
  ...['remembered', 'made-unseen', 'older-file'].map(reason => [undefined, reason, doing('change', oldFolder())]),
  [undefined, 'temp', renamingOnto(oldFolder(), newFolder())],
])

checkEvents('a change to an older file is entered, and so is the start of a snapshot', [
  [{ type: 'changed-older', path: FILE }, 'older-file', doing('change', oldFile())],
  [{ type: 'changed-older', path: FILE }, 'older-file', doing('remove', oldFile())],
  [undefined, 'older-file', doing('change', undefined)],
  [{ type: 'set-again', path: FILE }, 'harmless', doing('set-again', oldFile())],
  [{ type: 'snapshot-started', path: FILE }, 'snapshot', doing('change', oldFile())],
])

checkEvents('nothing is made by a removal, by the source of a hard link, or by what has no path', [
  [undefined, 'remembered', doing('remove', oldFile())],
  [undefined, 'absent', doing('rmdir')],
  [undefined, 'older-file', doing('link', oldFile())],
  [undefined, 'snapshot', doing('link', oldFile())],
  [undefined, 'made', { kind: 'url', action: 'create' }],
  [undefined, 'older-file', { kind: 'known-older', path: FILE }],
])

const REMOVALS = [
  [{ type: 'removed', path: FILE, count: 2 }, 'remove', MADE, TOOK_OVER],
  [{ type: 'removed', path: FILE, count: 1 }, 'rmdir', MADE],
  [undefined, 'remove', { type: 'made', path: '/app/data' }],
  [undefined, 'change', MADE],
]
table(t, 'the removal of a name takes back all its entries', REMOVALS, (action, ...events) =>
  eventFor(after(...events), { subject: doing(action, newFile()), reason: 'made' }),
)

const SOURCES = [
  ...['remembered', 'output', 'disposable'].map(reason => [true, reason]),
  [true, 'made', MADE],
  [false, 'made', TOOK_OVER],
  [false, 'made', { type: 'took-over', path: '/app/data' }],
  ...['older-file', 'made-unseen', 'user', 'temp'].map(reason => [false, reason]),
]
table(t, "what is moved stays the run's own only if it surely was before", SOURCES, (reason, ...events) =>
  isOwnSource(after(...events), { subject: doing('remove', oldFile()), reason }),
)
