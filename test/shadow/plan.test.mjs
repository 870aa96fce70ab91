// A row is the plan, and then what happened in the run and beside it. Only what is `free` replaces anything on the disk.
import t from 'tap'
import { newFile, newFolder, oldFile, oldFolder } from '../support/entries.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'
import {
  added,
  addedFolder,
  changed,
  changedMode,
  COPY_WAS_FULL,
  denied,
  editedOutside,
  endOfRun,
  found,
  freeAs,
  fromOutside,
  inItsPlace,
  notedAsOlder,
  pathsIn,
  removed,
  touched,
  untrackedOutput,
  wasShadowed,
  wroteBack,
} from '../support/write-back.mjs'

const { planWriteBack, ...touches } = await source('shadow/plan', 'shadow/touches')

const check = (title, rows) =>
  table(t, title, rows, (...happenings) => {
    const { reason, ...lists } = planWriteBack(...endOfRun(touches, happenings))
    return { ...pathsIn(lists), ...(reason && { reason }) }
  })

const SHADOWED = { reason: 'other changes were shadowed' }
const FULL = { reason: 'the copy was full' }
const NOT_KEPT = { reason: 'other changes could not be kept' }
const A_LEAK = wasShadowed('/elsewhere')

check('if nothing stays in the copy, every free change is written back', [
  [{ free: ['/a', '/b', '/c'] }, added('/a'), changed('/b'), removed('/c')],
  [{ free: ['/a'], inConflict: ['/b'] }, changed('/a'), changed('/b'), editedOutside('/b')],
])

check('once anything was shadowed, no older file is changed or removed, but new files are kept', [
  [{ ...SHADOWED, shadowed: ['/a'], heldBack: ['/b'] }, changed('/a'), denied('/a'), changed('/b')],
  [{ ...SHADOWED, free: ['/a'], heldBack: ['/b', '/c', '/d'] }, A_LEAK, added('/a'), changed('/b'), removed('/c'), changedMode('/d')],
  [{ ...SHADOWED, inConflict: ['/a'] }, A_LEAK, changed('/a'), editedOutside('/a')],
])

check('what a run is meant to rewrite is written back all the same', [
  ...['user', 'tool', 'temp', 'own', 'output', 'remembered', 'snapshot'].map(reason => [
    { ...SHADOWED, free: ['/a'] },
    A_LEAK,
    changed('/a'),
    freeAs(reason, '/a'),
  ]),
  [{ ...SHADOWED, free: ['/a'] }, A_LEAK, changed('/a'), untrackedOutput('/a')],
  [{ ...SHADOWED, heldBack: ['/a'] }, A_LEAK, changed('/a'), untrackedOutput('/a'), notedAsOlder('/a')],
  [{ ...SHADOWED, free: ['/a'] }, A_LEAK, changed('/a'), wroteBack('/a', newFile())],
])

check('a removal is held back if anything in its tree has to stay', [
  [{ ...SHADOWED, free: ['/a'] }, A_LEAK, removed('/a', 'b'), untrackedOutput('/a'), untrackedOutput('/a/b')],
  [{ ...SHADOWED, heldBack: ['/a'] }, A_LEAK, removed('/a', 'b'), untrackedOutput('/a')],
])

check('a companion is held back with its database', [
  [{ ...SHADOWED, heldBack: ['/a.db-wal'] }, A_LEAK, found('/a.db', oldFile()), added('/a.db-wal')],
  [{ ...SHADOWED, free: ['/a.db-wal'] }, A_LEAK, found('/a.db', oldFile()), freeAs('user', '/a.db'), changed('/a.db-wal')],
  [{ ...SHADOWED, free: ['/a.db', '/a.db-wal'] }, A_LEAK, added('/a.db'), added('/a.db-wal')],
  [{ ...SHADOWED, free: ['/a-wal'] }, A_LEAK, found('/a', oldFolder()), added('/a-wal')],
])

check('where a file stays, no folder takes its place, but a folder that keeps its mode still gets new files', [
  [{ ...SHADOWED, heldBack: ['/a'] }, A_LEAK, removed('/a'), inItsPlace('/a', newFolder()), added('/a/b')],
  [{ ...SHADOWED, free: ['/a/b'], heldBack: ['/a'] }, A_LEAK, changedMode('/a', oldFolder()), added('/a/b')],
])

check('if the copy was ever full, no older file is changed at all, and no version is put beside one', [
  [{ ...FULL, free: ['/a'], heldBack: ['/b'] }, COPY_WAS_FULL, added('/a'), changed('/b'), freeAs('output', '/b')],
  [{ ...FULL, heldBack: ['/a'] }, COPY_WAS_FULL, A_LEAK, changed('/a'), freeAs('user', '/a')],
  [FULL, COPY_WAS_FULL, changed('/a'), editedOutside('/a')],
])

const HALF_A_RENAME = { events: [{ type: 'move-started' }] }
check('after a rename that was left half done, its removals are not written back, even among the outputs', [
  [
    { reason: 'a rename was left half done', free: ['/b'], heldBack: ['/a'] },
    HALF_A_RENAME,
    removed('/a'),
    added('/b'),
    freeAs('output', '/a'),
  ],
])

const FOLDER_MOVED_AWAY = [found('/a', oldFolder()), fromOutside('/a', undefined)]
check('if a new file has lost its folder, no older file is changed, since it may have been moved there', [
  [{ ...NOT_KEPT, withoutFolder: ['/a/b'], heldBack: ['/c'] }, ...FOLDER_MOVED_AWAY, added('/a/b'), removed('/c'), freeAs('output', '/c')],
  [{ free: ['/c'] }, ...FOLDER_MOVED_AWAY, addedFolder('/a/b'), removed('/c')],
])

check('a new folder is listed by what it holds', [
  [{ ...SHADOWED, shadowed: ['/a'] }, addedFolder('/a'), denied('/a')],
  [{ ...SHADOWED, shadowed: ['/a/b'] }, addedFolder('/a'), added('/a/b'), denied('/a'), denied('/a/b')],
])

check('a new mode or a removal is listed, but new times and the traces of reading a database are not', [
  [{ ...SHADOWED, shadowed: ['/a'] }, changedMode('/a'), denied('/a')],
  [{ ...SHADOWED, shadowed: ['/a'] }, removed('/a'), denied('/a')],
  [{}, touched('/a'), denied('/a')],
  [{}, added('/a.db-shm'), denied('/a.db-shm')],
  [{}, added('/a.db-wal', newFile({ size: 0 })), denied('/a.db-wal')],
  [{}, removed('/a.db-wal'), fromOutside('/a.db-wal', oldFile({ size: 0 })), denied('/a.db-wal')],
  [{ ...SHADOWED, shadowed: ['/a.db-wal'] }, added('/a.db-wal'), denied('/a.db-wal')],
  [{ ...SHADOWED, shadowed: ['/a.db-wal'] }, changed('/a.db-wal', oldFile(), newFile({ size: 0 })), denied('/a.db-wal')],
])
