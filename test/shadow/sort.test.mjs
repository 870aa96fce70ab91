// A row is where each path ends up, and then what happened in the run and beside it.
import t from 'tap'
import { DURING, newFile, newFolder, oldFile, oldFolder } from '../support/entries.mjs'
import { questionsAsked } from '../support/questions.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'
import {
  added,
  addedFolder,
  changed,
  changedMode,
  denied,
  deniedToChange,
  deniedToRemove,
  editedOutside,
  endOfRun,
  found,
  fromOutside,
  gitIndex,
  inItsPlace,
  inUse,
  onlyAppended,
  parentOfFreePath,
  pathsIn,
  protectedAsOlder,
  removed,
  wasShadowed,
  wasShadowedTree,
  wroteBack,
} from '../support/write-back.mjs'

const { sortDifferences, ...touches } = await source('shadow/sort', 'shadow/touches')

const sort = happenings => sortDifferences(...endOfRun(touches, happenings))
const check = (title, rows) => table(t, title, rows, (...happenings) => pathsIn(sort(happenings)))

check('a free change is written back, and a protected one is not', [
  [{}],
  [{ free: ['/a', '/b', '/c', '/d'] }, added('/a'), changed('/b'), removed('/c'), changedMode('/d')],
  [{ shadowed: ['/a'] }, added('/a'), denied('/a')],
  [{ shadowed: ['/a'] }, changed('/a'), protectedAsOlder('/a')],
  [{ shadowed: ['/a'] }, removed('/a'), protectedAsOlder('/a')],
  [{ shadowed: ['/a'] }, changedMode('/a'), denied('/a')],
])

check('a change is judged as a change, and a removal as a removal', [
  [{ shadowed: ['/a'] }, changed('/a'), deniedToChange('/a')],
  [{ free: ['/a'] }, changed('/a'), deniedToRemove('/a')],
  [{ shadowed: ['/a'] }, removed('/a'), deniedToRemove('/a')],
])

check('what was shadowed during the run stays so, even if the real file has moved away since', [
  [{ shadowed: ['/a'] }, changed('/a'), fromOutside('/a', undefined), protectedAsOlder('/a'), wasShadowed('/a')],
])

check("git's index is never written back, and is not listed", [[{}, changed('/.git/index'), gitIndex('/.git/index')]])

check('an edit from outside the run is never lost', [
  [{ inConflict: ['/a'] }, changed('/a'), editedOutside('/a')],
  [{ inConflict: ['/a'] }, changed('/a'), fromOutside('/a', undefined)],
  [{ inConflict: ['/a'] }, added('/a'), fromOutside('/a', newFile())],
  [{ inConflict: ['/a'] }, added('/a'), fromOutside('/a', newFile()), protectedAsOlder('/a')],
  [{ free: ['/a'], inConflict: ['/b'] }, changed('/a'), changed('/b'), editedOutside('/b')],
  [{ leftAlone: ['/a'] }, removed('/a'), editedOutside('/a')],
  [{}, changedMode('/a'), editedOutside('/a')],
])

check('a file that is open for writing is left to its writer, unless the run only appended to it', [
  [{ inConflict: ['/a'] }, changed('/a'), inUse('/a')],
  [{ free: ['/a'] }, changed('/a'), inUse('/a'), onlyAppended('/a')],
  [{ free: ['/a'] }, changedMode('/a'), inUse('/a')],
  [{ leftAlone: ['/a'] }, removed('/a'), inUse('/a')],
])

check('a tree is removed whole or not at all', [
  [{ free: ['/a'] }, removed('/a', 'b', 'c')],
  [{ shadowed: ['/a/c'] }, removed('/a', 'b', 'c'), denied('/a/c')],
  [{ leftAlone: ['/a'] }, removed('/a', 'b', 'c'), editedOutside('/a/c')],
  [{ leftAlone: ['/a'] }, removed('/a', 'b'), fromOutside('/a/b', oldFile({ ino: 9 }))],
  [{ leftAlone: ['/a'] }, removed('/a', 'b'), fromOutside('/a', oldFolder({ ctimeMs: DURING }))],
  [{ leftAlone: ['/a'] }, removed('/a', 'b', 'c'), inUse('/a/c')],
  [{}, removed('/a/b'), wasShadowedTree('/a')],
  [{ free: ['/ab'] }, removed('/ab'), wasShadowedTree('/a')],
])

check('what an earlier write-back put on the disk may be changed or removed again', [
  [{ free: ['/a'] }, changed('/a'), wroteBack('/a', newFile())],
  [{ free: ['/a'] }, removed('/a'), wroteBack('/a', newFile())],
  [{ inConflict: ['/a'] }, changed('/a'), wroteBack('/a', newFile()), fromOutside('/a', newFile({ size: 9 }))],
])

check('an entry takes the place of another only if that one is removed', [
  [{ free: ['/a', '/a', '/a/b'] }, removed('/a'), inItsPlace('/a', newFolder()), added('/a/b')],
  [{ free: ['/x', '/y', '/a', '/a'] }, added('/x'), added('/y'), removed('/a', 'b'), inItsPlace('/a', newFile())],
  [{ shadowed: ['/a/b'], withoutFolder: ['/a'] }, removed('/a', 'b'), inItsPlace('/a', newFile()), denied('/a/b')],
  [{ leftAlone: ['/a'], withoutFolder: ['/a', '/a/b'] }, removed('/a'), inItsPlace('/a', newFolder()), added('/a/b'), inUse('/a')],
])

const FOLDER_MOVED_AWAY = [found('/a', oldFolder()), fromOutside('/a', undefined)]
check('nothing is written into a folder that was moved or replaced from outside', [
  [{ free: ['/a/b'] }, found('/a', oldFolder()), added('/a/b')],
  [{ withoutFolder: ['/a/b'] }, ...FOLDER_MOVED_AWAY, added('/a/b')],
  [{ withoutFolder: ['/a/b/c'] }, ...FOLDER_MOVED_AWAY, added('/a/b/c')],
  [{ free: ['/c'], withoutFolder: ['/a/b'] }, ...FOLDER_MOVED_AWAY, removed('/c'), added('/a/b')],
  [{ withoutFolder: ['/a/b'] }, found('/a', oldFolder()), fromOutside('/a', newFolder()), added('/a/b')],
  [{ withoutFolder: ['/a'] }, changedMode('/a', oldFolder()), fromOutside('/a', newFolder())],
])

check('a folder that was made both by the run and from outside will do', [
  [{ free: ['/a', '/a/b'] }, addedFolder('/a'), added('/a/b'), fromOutside('/a', newFolder())],
])

const DATABASE = found('/a.db', oldFile())
check('a companion is not put beside a database that was changed from outside', [
  [{ free: ['/a.db-wal'] }, DATABASE, added('/a.db-wal')],
  [{ inConflict: ['/a.db-wal'] }, DATABASE, editedOutside('/a.db'), added('/a.db-wal')],
  [{ free: ['/a.db-wal'] }, editedOutside('/a.db'), added('/a.db-wal')],
  [{ free: ['/a-wal'] }, found('/a', oldFolder()), fromOutside('/a', newFolder()), added('/a-wal')],
])

check('where a database or a companion stays as it is, so do the others', [
  [{ free: ['/a.db', '/a.db-wal'] }, changed('/a.db'), removed('/a.db-wal')],
  [{ inConflict: ['/a.db'], leftAlone: ['/a.db-wal'] }, changed('/a.db'), inUse('/a.db'), removed('/a.db-wal')],
  [{ shadowed: ['/a.db'], leftAlone: ['/a.db-wal'] }, changed('/a.db'), denied('/a.db'), removed('/a.db-wal')],
  [{ leftAlone: ['/a.db-wal'], inConflict: ['/a.db'] }, changed('/a.db'), removed('/a.db-wal'), editedOutside('/a.db-wal')],
  [{ leftAlone: ['/a.db-wal'] }, DATABASE, inUse('/a.db'), removed('/a.db-wal')],
  [{ inConflict: ['/a.db'], free: ['/a.db-wal'] }, changed('/a.db'), inUse('/a.db'), changedMode('/a.db-wal')],
  [{ inConflict: ['/a.db'] }, changed('/a.db'), inUse('/a.db'), removed('/a.db-shm')],
  [{ leftAlone: ['/a.db-shm'], free: ['/a.db'] }, changed('/a.db'), removed('/a.db-shm'), inUse('/a.db-shm')],
  [{ free: ['/a-wal'] }, found('/a', oldFolder()), inUse('/a'), removed('/a-wal')],
])

const protectedParent = path => [addedFolder(path), denied(path), parentOfFreePath(path)]
check('a protected folder is made only if something free lies in it', [
  [{ free: ['/a', '/a/b', '/a/b/c'] }, ...protectedParent('/a'), ...protectedParent('/a/b'), added('/a/b/c')],
  [{ free: ['/c'] }, ...protectedParent('/a'), ...protectedParent('/a/b'), added('/c')],
  [{ shadowed: ['/a/b'] }, ...protectedParent('/a'), added('/a/b'), denied('/a/b')],
  [{ shadowed: ['/a'] }, addedFolder('/a'), denied('/a')],
  [{ shadowed: ['/a'] }, added('/a'), denied('/a'), parentOfFreePath('/a')],
  [{ shadowed: ['/a'] }, changedMode('/a', oldFolder()), denied('/a'), parentOfFreePath('/a')],
])

const [{ real, verdict }] = sort([removed('/a', 'b'), protectedAsOlder('/a/b')]).shadowed
t.strictSame([real, verdict.reason], [oldFile(), 'older-file'], 'a shadowed entry of a tree has its own entry and verdict')

const QUESTIONS = [
  [['verdictOn'], added('/a')],
  [['verdictOn'], changedMode('/a')],
  [['verdictOn', 'realEntry'], added('/a.db-wal')],
  [['verdictOn'], changed('/a'), denied('/a')],
  [['verdictOn'], removed('/a'), denied('/a')],
  [['verdictOn', 'isInUse'], changed('/a')],
  [['verdictOn', 'isInUse', 'isAppended'], changed('/a'), inUse('/a')],
]
table(t, 'the disk is asked only what the answer depends on', QUESTIONS, (...happenings) => {
  const [differences, situation] = endOfRun(touches, happenings)
  return questionsAsked(situation, watched => sortDifferences(differences, watched))
})
