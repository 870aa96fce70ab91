import t from 'tap'
import { BEFORE, DURING, editedFile, newFile, newFolder, oldFile, oldFolder, START, STARTED } from '../support/entries.mjs'
import { questionsAsked } from '../support/questions.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { apply, emptyOwnership, holdsOnlyOutputs, isWorthRemembering, ownerOf, stampToRemember } = await source(
  'ownership/owner',
  'ownership/state',
  'ownership/age',
)

// A row has a path, its entry, and any number of these pieces of evidence.
const event = (type, path) => ({ events: [{ type, path }] })
const made = path => event('made', path)
const tracked = path => ({ tracked: path })
const onDisk = (path, entry) => ({ disk: { [path]: entry } })
const remembered = (path, entry) => ({ memory: { [path]: stampToRemember(entry) } })
const JUST_STARTED = { start: DURING, end: Infinity }
/** A program has run that no layer sees into, and the workspace had these files before it did. */
const unseenProgram = (files = {}, isWhole = true) => ({
  inventory: { files: new Map(Object.entries(files)), folders: ['/app', '/app/data'], isWhole },
  spans: [JUST_STARTED],
})
const SAVING_SNAPSHOT = { isSavingSnapshot: true }
const IN_WORKER = { start: { isWorker: true }, spans: [JUST_STARTED] }
const ON_MACOS = { start: { lowersBirth: true } }

function stateAndLookups(evidence) {
  const { start, tracked, ignored, disposable, inventory, spans = [], isSavingSnapshot = false } = Object.assign({}, ...evidence)
  const [disk, memory] = ['disk', 'memory'].map(key => Object.assign({}, ...evidence.map(piece => piece[key])))
  const state = evidence.flatMap(({ events = [] }) => events).reduce(apply, emptyOwnership({ ...START, ...start }))
  const lookups = {
    entryAt: path => disk[path],
    isTracked: path => path === tracked,
    hasTrackedBelow: folder => Boolean(tracked?.startsWith(`${folder}/`)),
    isIgnored: path => path === ignored,
    isDisposable: path => path.startsWith(disposable),
    unseenSpans: () => spans,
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
  ['older-file', '/app/data', oldFolder()],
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
  ['older-file', FILE, oldFile(), remembered(FILE, oldFile()), tracked(FILE)],
  ['older-file', FILE, editedFile(), remembered(FILE, oldFile())],
  ['remembered', FILE, editedFile(), remembered(FILE, oldFile()), unseenProgram({ [FILE]: oldFile() })],
  ['older-file', FILE, editedFile(), remembered(FILE, oldFile()), unseenProgram({ [FILE]: editedFile() })],
  ['older-file', FILE, editedFile(), remembered(FILE, oldFile()), unseenProgram()],
])

const FOLDER = '/app/data'
const DISPOSABLE = { disposable: FOLDER }
check('what is disposable is an output, unless git tracks it', [
  ['output', FILE, oldFile(), DISPOSABLE],
  ['output', FOLDER, oldFolder(), DISPOSABLE],
  ['older-file', FILE, oldFile(), DISPOSABLE, tracked(FILE)],
  ['older-file', FOLDER, oldFolder(), DISPOSABLE, tracked(FILE)],
])

check('a folder has an owner too', [
  ['made', FOLDER, newFolder(), made(FOLDER)],
  ['remembered', FOLDER, oldFolder({ ctimeMs: DURING }), remembered(FOLDER, oldFolder())],
  ['remembered', FOLDER, oldFolder(), { memory: { [FOLDER]: 'folder' } }],
  ['older-file', FOLDER, oldFolder({ birthtimeMs: 9 }), remembered(FOLDER, oldFolder())],
  ['older-file', FOLDER, oldFolder(), remembered(FOLDER, oldFolder()), tracked(FILE)],
  ['older-file', FOLDER, oldFolder(), remembered(FOLDER, oldFile())],
  ['older-file', FOLDER, oldFolder(), SAVING_SNAPSHOT],
  ['made-unseen', '/app/new', newFolder(), unseenProgram()],
  ['older-file', FOLDER, newFolder(), unseenProgram()],
])

const REMEMBERED_DATABASE = [DATABASE, oldFile(), remembered(DATABASE, oldFile())]
check("a database is not an earlier run's if someone's rows lie in a companion", [
  ['older-file', ...REMEMBERED_DATABASE, onDisk(WAL, oldFile())],
  ['older-file', ...REMEMBERED_DATABASE, onDisk(`${DATABASE}-journal`, oldFile())],
  ['older-file', ...REMEMBERED_DATABASE, onDisk(WAL, editedFile()), remembered(WAL, oldFile())],
  ['older-file', WAL, oldFile(), onDisk(DATABASE, oldFile()), onDisk(WAL, oldFile()), remembered(DATABASE, oldFile())],
  ['remembered', ...REMEMBERED_DATABASE, onDisk(WAL, oldFile()), remembered(WAL, oldFile())],
  ['remembered', ...REMEMBERED_DATABASE, onDisk(WAL, oldFile({ size: 0 }))],
  ['remembered', ...REMEMBERED_DATABASE, onDisk(WAL, newFile()), made(WAL)],
  ['remembered', ...REMEMBERED_DATABASE, onDisk(WAL, newFile()), unseenProgram()],
  ['remembered', ...REMEMBERED_DATABASE, onDisk(`${DATABASE}-shm`, oldFile())],
])

const LINKED = remembered(FILE, oldFile({ nlink: 2 }))
const changedThroughLink = linkedInode => ({ events: [{ type: 'made', path: '/app/b', linkedInode }] })
check('a file with several names stays remembered whatever the run does to the others', [
  ['remembered', FILE, oldFile({ ctimeMs: DURING }), LINKED],
  ['remembered', FILE, editedFile(), LINKED, changedThroughLink(1)],
  ['older-file', FILE, editedFile(), LINKED],
  ['older-file', FILE, oldFile({ ino: 9 }), LINKED],
  ['older-file', FILE, editedFile({ ino: 9 }), LINKED, changedThroughLink(9)],
  ['older-file', FILE, editedFile(), remembered(FILE, oldFile()), changedThroughLink(1)],
])

const HELPER = { ...unseenProgram(), spans: [{ start: STARTED, end: Infinity }] }
const SHORT_PROGRAM = { ...unseenProgram(), spans: [{ start: STARTED, end: STARTED + 500 }] }
const bornAt = (time, more) => newFolder({ birthtimeMs: time, ...more })
check('a helper that runs all day explains only the new files that git ignores', [
  ['new-file', FILE, newFile(), HELPER],
  ['made-unseen', FILE, newFile(), HELPER, { ignored: FILE }],
  ['made-unseen', FILE, newFile({ birthtimeMs: STARTED + 100 }), HELPER],
  ['new-file', FILE, newFile(), SHORT_PROGRAM, { ignored: FILE }],
])

check('what lies in a folder that an unseen program made is its work too', [
  ['made-unseen', FILE, newFile(), SHORT_PROGRAM, onDisk(FOLDER, bornAt(STARTED + 100))],
  ['made-unseen', `${FOLDER}/a/b`, newFile(), SHORT_PROGRAM, onDisk(`${FOLDER}/a`, newFolder()), onDisk(FOLDER, bornAt(STARTED + 100))],
  ['new-file', FILE, newFile(), SHORT_PROGRAM, onDisk(FOLDER, newFolder())],
  ['new-file', FILE, newFile(), SHORT_PROGRAM, onDisk(FOLDER, bornAt(STARTED - 5))],
  ['new-file', FILE, newFile(), SHORT_PROGRAM, onDisk(FOLDER, bornAt(0, { ctimeMs: STARTED + 100 }))],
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

const [ASKS_MEMORY, ASKS_ALL] = [
  ['isDisposable', 'rememberedStamp'],
  ['isDisposable', 'rememberedStamp', 'isSavingSnapshot', 'inventory'],
]
const LOOKUPS = [
  [[], FILE, undefined],
  [[], FILE, newFile(), made(FILE)],
  [[], BUILT, oldFile()],
  [['entryAt'], WAL, undefined, onDisk(DATABASE, newFile()), made(DATABASE)],
  [['isTracked'], LOG, oldFile()],
  [[...ASKS_MEMORY, 'isSavingSnapshot'], FILE, oldFile(), SAVING_SNAPSHOT],
  [ASKS_ALL, FILE, oldFile(), unseenProgram()],
  [[...ASKS_ALL, 'isTracked', 'unseenSpans'], FILE, newFile(), unseenProgram()],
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
  [['isDisposable'], '/app/data'],
  [['hasTrackedBelow'], '/app/tmp'],
]
table(t, 'git is asked about a folder only if that can change the answer', FOLDER_LOOKUPS, lookupsOf(holdsOutputs))

const checkWorth = (title, rows) => table(t, title, rows, answerOf(isWorthRemembering))

checkWorth('a new file is remembered, but not an older one that was moved into a new folder', [
  [true, FILE, newFile(), made('/app/data')],
  [true, FILE, oldFile(), made(FILE)],
  [false, FILE, oldFile(), made('/app/data')],
  [true, FILE, COPIED_WITH_TIMES, made('/app/data'), ON_MACOS],
  [true, FILE, oldFile(), event('moved-in', FOLDER)],
  [true, FOLDER, newFolder(), made(FOLDER)],
  [false, FOLDER, oldFolder(), made(FOLDER)],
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
  [['isDisposable', 'rememberedStamp'], FILE, newFile(), made(FILE), remembered(FILE, oldFile())],
  [['isDisposable', 'rememberedStamp', 'inventory'], FILE, newFile(), made(FILE), unseenProgram({ [FILE]: oldFile() })],
]
table(t, 'git is asked last whether a file is worth remembering', MEMORY_LOOKUPS, lookupsOf(isWorthRemembering))
