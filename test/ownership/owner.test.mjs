import t from 'tap'
import { BEFORE, DURING, editedFile, newFile, newFolder, oldFile, oldFolder, START } from '../support/entries.mjs'
import { questionsAsked } from '../support/questions.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { apply, emptyOwnership, eventFor, holdsOnlyOutputs, isWorthRemembering, ownerOf, stampOf } = await source(
  'ownership/owner',
  'ownership/state',
  'ownership/age',
)

// A row has a path, its entry, and any number of these pieces of evidence.
const event = (type, path) => ({ events: [{ type, path }] })
const made = path => event('made', path)
const tracked = path => ({ tracked: path })
const onDisk = (path, entry) => ({ disk: { [path]: entry } })
const remembered = (path, entry) => ({ memory: { [path]: stampOf(entry) } })
/** A program has run that no layer sees into, and the workspace had these files before it did. */
const unseenProgram = (files = {}, isWhole = true) => ({ inventory: { files: new Map(Object.entries(files)), isWhole } })
const SAVING_SNAPSHOT = { isSavingSnapshot: true }
const IN_WORKER = { start: { isWorker: true } }
const ON_MACOS = { start: { lowersBirth: true } }

function stateAndLookups(evidence) {
  const { start, tracked, disk = {}, memory = {}, inventory, isSavingSnapshot = false } = Object.assign({}, ...evidence)
  const state = evidence.flatMap(({ events = [] }) => events).reduce(apply, emptyOwnership({ ...START, ...start }))
  const lookups = {
    entryAt: path => disk[path],
    isTracked: path => path === tracked,
    hasTrackedBelow: folder => Boolean(tracked?.startsWith(`${folder}/`)),
    rememberedStamp: path => memory[path],
    inventory: () => inventory,
    isSavingSnapshot: () => isSavingSnapshot,
  }
  return [state, lookups]
}

const answerOf =
  question =>
  (path, entry, ...evidence) => {
    const [state, lookups] = stateAndLookups(evidence)
    return question(state, path, entry, lookups)
  }
const check = (title, rows) => table(t, title, rows, answerOf(ownerOf))

const [FILE, LOG, BUILT] = ['/app/data/a.json', '/app/a.log', '/app/dist/a.js']
const [DATABASE, WAL] = ['/app/a.db', '/app/a.db-wal']

check("without evidence a file is someone else's, whatever its times say", [
  ['older-file', FILE, oldFile()],
  ['older-file', FILE, newFile()],
  ['absent', FILE, undefined],
  ['folder', '/app/data', oldFolder()],
])

check("what the run made is its own, even if git tracks the name or the file's times are old", [
  ['made', FILE, newFile(), made(FILE)],
  ['made', FILE, oldFile(), made('/app/data')],
  ['made', FILE, newFile(), made(FILE), tracked(FILE)],
  ['older-file', FILE, newFile(), made(FILE), event('not-made', FILE)],
  ['older-file', FILE, newFile(), event('changed-older', FILE), made(FILE)],
])

check('a known output is free unless git tracks it, and at the top of a package even then', [
  ['output', LOG, oldFile()],
  ['older-file', LOG, oldFile(), tracked(LOG)],
  ['output', BUILT, oldFile(), tracked(BUILT)],
  ['output', '/app/web/dist/a.js', oldFile(), tracked('/app/web/dist/a.js'), onDisk('/app/web/package.json', oldFile())],
  ['older-file', '/app/web/dist/a.js', oldFile(), tracked('/app/web/dist/a.js')],
  ['older-file', '/tmp/app/a.json', oldFile(), { start: { workspace: '/tmp/app' } }],
])

check('what an earlier run made is free, if nobody outside this run has changed it since', [
  ['remembered', FILE, oldFile(), remembered(FILE, oldFile())],
  ['remembered', FILE, oldFile(), remembered(FILE, oldFile()), tracked(FILE)],
  ['older-file', FILE, editedFile(), remembered(FILE, oldFile())],
  ['remembered', FILE, editedFile(), remembered(FILE, oldFile()), unseenProgram({ [FILE]: oldFile() })],
  ['older-file', FILE, editedFile(), remembered(FILE, oldFile()), unseenProgram({ [FILE]: editedFile() })],
  ['older-file', FILE, editedFile(), remembered(FILE, oldFile()), unseenProgram()],
])

check('a file is free while a runner saves a snapshot in it', [
  ['snapshot', FILE, oldFile(), SAVING_SNAPSHOT, tracked(FILE)],
  ['snapshot', FILE, oldFile(), event('snapshot-started', FILE)],
  ['older-file', FILE, oldFile(), event('snapshot-started', FILE), event('snapshot-ended', FILE)],
])

check('times decide only if the run may have made the file unseen', [
  ['made-unseen', FILE, newFile(), unseenProgram()],
  ['made-unseen', FILE, newFile(), IN_WORKER],
  ['made-unseen', FILE, newFile(), { events: [{ type: 'events-missing' }] }],
  ['older-file', FILE, oldFile(), unseenProgram()],
  ['older-file', FILE, editedFile(), unseenProgram()],
  ['older-file', FILE, oldFile(), IN_WORKER],
])

check('new times never free a file that is known to have been there before', [
  ['older-file', FILE, newFile(), unseenProgram(), tracked(FILE)],
  ['older-file', FILE, newFile(), unseenProgram({ [FILE]: oldFile() })],
  ['older-file', FILE, newFile(), unseenProgram(), event('changed-older', FILE)],
])

const COPIED_WITH_TIMES = newFile({ birthtimeMs: BEFORE, mtimeMs: BEFORE, ctimeMs: DURING })
check('on macOS a copy with old times is new, if the whole workspace had neither its name nor its inode', [
  ['made-unseen', FILE, COPIED_WITH_TIMES, ON_MACOS, unseenProgram({ '/app/a': oldFile() })],
  ['older-file', FILE, COPIED_WITH_TIMES, ON_MACOS, unseenProgram({ '/app/a': oldFile(), '/app/b': COPIED_WITH_TIMES })],
  ['older-file', FILE, COPIED_WITH_TIMES, ON_MACOS, unseenProgram({}, false)],
  ['older-file', FILE, COPIED_WITH_TIMES, ON_MACOS],
  ['older-file', FILE, oldFile(), ON_MACOS, unseenProgram()],
])

check("a SQLite file's companions belong to whoever the file belongs to, unless git tracks them", [
  ['older-file', WAL, undefined, onDisk(DATABASE, oldFile())],
  ['older-file', WAL, undefined, onDisk(DATABASE, oldFile()), tracked(WAL)],
  ['older-file', WAL, newFile(), onDisk(DATABASE, oldFile()), made(WAL), tracked(WAL)],
  ['made', WAL, oldFile(), onDisk(DATABASE, newFile()), made(DATABASE)],
  ['older-file', WAL, oldFile(), onDisk(DATABASE, newFile()), made(DATABASE), tracked(WAL)],
  ['absent', WAL, undefined],
  ['absent', WAL, undefined, onDisk(DATABASE, oldFolder())],
])

/** Gives the lookups that a question makes. `isTracked` and `hasTrackedBelow` call git, and the others read a file. */
const lookupsOf = question =>
  answerOf((state, path, entry, lookups) => questionsAsked(lookups, watched => question(state, path, entry, watched)))

const LOOKUPS = [
  [[], FILE, undefined],
  [[], '/app/data', oldFolder()],
  [[], FILE, newFile(), made(FILE)],
  [[], BUILT, oldFile()],
  [['entryAt'], WAL, undefined, onDisk(DATABASE, newFile()), made(DATABASE)],
  [['isTracked'], LOG, oldFile()],
  [['rememberedStamp'], FILE, oldFile(), remembered(FILE, oldFile())],
  [['rememberedStamp', 'isSavingSnapshot'], FILE, oldFile(), SAVING_SNAPSHOT],
  [['rememberedStamp', 'isSavingSnapshot', 'inventory'], FILE, oldFile(), unseenProgram()],
  [['rememberedStamp', 'isSavingSnapshot', 'inventory', 'isTracked'], FILE, newFile(), unseenProgram()],
]
table(t, 'git and the inventory are asked only if the owner depends on them', LOOKUPS, lookupsOf(ownerOf))

const holdsOutputs = (state, folder, _entry, lookups) => holdsOnlyOutputs(state, folder, lookups)
const FOLDERS = [
  [true, '/app/dist', oldFolder(), tracked(BUILT)],
  [true, '/app/tmp', oldFolder()],
  [false, '/app/tmp', oldFolder(), tracked('/app/tmp/.keep')],
  [false, '/app/data', oldFolder()],
]
table(t, 'a folder holds only outputs if it is a known one, and git protects nothing in it', FOLDERS, answerOf(holdsOutputs))

const FOLDER_LOOKUPS = [
  [[], '/app/dist'],
  [[], '/app/data'],
  [['hasTrackedBelow'], '/app/tmp'],
]
table(t, 'git is asked about a folder only if that can change the answer', FOLDER_LOOKUPS, lookupsOf(holdsOutputs))

const checkWorth = (title, rows) => table(t, title, rows, answerOf(isWorthRemembering))

checkWorth('a new file is remembered, but not an older one that was moved into a new folder', [
  [true, FILE, newFile(), made('/app/data')],
  [true, FILE, oldFile(), made(FILE)],
  [false, FILE, oldFile(), made('/app/data')],
  [true, FILE, COPIED_WITH_TIMES, made('/app/data'), ON_MACOS],
])

checkWorth('an output is not remembered, and neither is an older file that the run has replaced', [
  [false, LOG, newFile(), made(LOG)],
  [false, FILE, newFile(), made(FILE), tracked(FILE)],
  [false, FILE, newFile(), made(FILE), unseenProgram({ [FILE]: oldFile() })],
  [true, FILE, newFile(), made(FILE), unseenProgram({ [FILE]: oldFile() }), remembered(FILE, oldFile())],
])

const MEMORY_LOOKUPS = [
  [[], FILE, oldFile(), made('/app/data')],
  [[], LOG, newFile(), made(LOG)],
  [['rememberedStamp'], FILE, newFile(), made(FILE), remembered(FILE, oldFile())],
  [['rememberedStamp', 'inventory'], FILE, newFile(), made(FILE), unseenProgram({ [FILE]: oldFile() })],
]
table(t, 'git is asked last whether a file is worth remembering', MEMORY_LOOKUPS, lookupsOf(isWorthRemembering))

// From here on, a row is the event, the reason of the verdict, and the subject.
const doing = (action, entry, more) => ({ kind: 'path', path: FILE, action, entry, ...more })
const renamingOnto = (entry, arriving) => doing('land', entry, { arriving })
const [MADE, TOOK_OVER] = ['made', 'took-over'].map(type => ({ type, path: FILE }))
const checkEvents = (title, rows) =>
  table(t, title, rows, (reason, subject, isEmpty = true) => eventFor(START, { subject, reason }, () => isEmpty))

checkEvents("a name that was absent or remembered becomes the run's own", [
  [MADE, 'absent', doing('change')],
  [MADE, 'absent', doing('mkdir')],
  [MADE, 'absent', renamingOnto(undefined, newFile())],
  [MADE, 'remembered', doing('change', oldFile())],
  // These two are new companions of a database.
  [MADE, 'made', doing('change')],
  [MADE, 'output', doing('change')],
  [undefined, 'made', doing('change', newFile())],
  [undefined, 'output', doing('change', oldFile())],
  [undefined, 'temp', doing('change')],
])

checkEvents("a name is only taken over if its file may have been someone else's", [
  [TOOK_OVER, 'made-unseen', doing('change', newFile())],
  [TOOK_OVER, 'absent', renamingOnto(undefined, oldFile())],
  [TOOK_OVER, 'made', renamingOnto(newFile(), oldFile())],
  [undefined, 'output', renamingOnto(oldFile(), oldFile())],
])

checkEvents("an older folder becomes the run's own only if it is empty and another is renamed onto it", [
  [MADE, 'folder', renamingOnto(oldFolder(), newFolder())],
  [undefined, 'folder', renamingOnto(oldFolder(), newFolder()), false],
  [undefined, 'folder', renamingOnto(oldFolder(), newFile())],
  [undefined, 'folder', doing('change', oldFolder())],
  [undefined, 'temp', renamingOnto(oldFolder(), newFolder())],
])

checkEvents('a change to an older file is entered, and so is the start of a snapshot', [
  [{ type: 'changed-older', path: FILE }, 'older-file', doing('change', oldFile())],
  [{ type: 'changed-older', path: FILE }, 'older-file', doing('remove', oldFile())],
  [undefined, 'older-file', doing('change', undefined)],
  [{ type: 'snapshot-started', path: FILE }, 'snapshot', doing('change', oldFile())],
])

checkEvents('nothing is made by a removal, by the source of a hard link, or by what has no path', [
  [undefined, 'remembered', doing('remove', oldFile())],
  [undefined, 'absent', doing('rmdir')],
  [undefined, 'remembered', doing('link', oldFile())],
  [undefined, 'made', { kind: 'url', action: 'create' }],
  [undefined, 'older-file', { kind: 'known-older', path: FILE }],
])
