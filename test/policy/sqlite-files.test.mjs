import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { databaseOf, groupOf, isMadeByReading, withCompanions } = await source('policy/sqlite-files')

const COMPANIONS = [
  ...['-wal', '-shm', '-journal', '-mj0A1B2C9FF'].map(ending => ['/app/a.db', `/app/a.db${ending}`]),
  ['/my-wal/data', '/my-wal/data-wal'],
  ...['/app/a.db', '/app/a.db-wal.bak', '/app/a.db-wal/inner', '/app/a.db-mj0', '/app/a.db-mjournalist', '/app/narwal'].map(path => [
    undefined,
    path,
  ]),
]
table(t, "a companion has its database's name and one of SQLite's endings", COMPANIONS, databaseOf)

t.strictSame(withCompanions('/a.db'), ['/a.db', '/a.db-wal', '/a.db-journal'], "a database's changes may lie in its log or its journal")

t.strictSame(['/a.db', '/a.db-wal', '/b'].map(groupOf), ['/a.db', '/a.db', '/b'], 'a database and its companions are one group')

const READING = [
  [true, '/a.db-shm', 32_768],
  [true, '/a.db-wal', 0],
  [true, '/a.db-wal'],
  [false, '/a.db-wal', 1],
  [false, '/a.db-journal', 0],
  [false, '/a.db', 0],
]
table(t, 'reading a database makes only its index and an empty log', READING, isMadeByReading)
