// A row says whether a record accounts for a path.
import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { SeenPaths } = await source('journal/seen')

const record = (op, path, ...scopes) => ({ op, path, ...(scopes.length > 0 && { scopes }) })
const check = (title, rows) =>
  table(t, title, rows, (path, one) => {
    const seen = new SeenPaths()
    seen.add(one)
    return seen.has(path)
  })

check('a record accounts for its own path, and for the companions of a database there', [
  [true, '/app/a.db', record('open', '/app/a.db')],
  [true, '/app/a.db-wal', record('open', '/app/a.db')],
  [false, '/app/a.db', record('open', '/app/a.db-wal')],
  [false, '/app/b.db', record('open', '/app/a.db')],
  [false, '/app/a/b', record('chmod', '/app/a')],
  [false, '/app', record('mkdir', undefined)],
])

check('mkdir and cp also account for the folders on their way', [
  [true, '/app/a', record('mkdir', '/app/a/b/c')],
  [true, '/app/a', record('cp', '/app/a/b/c')],
  [false, '/app/a', record('open', '/app/a/b/c')],
  [false, '/app/a/other', record('mkdir', '/app/a/b/c')],
])

const REMOVAL = record('rm', '/app/data/a', '/app/data/')
check('a scope that is a folder accounts for that folder and all in it', [
  [true, '/app/data', REMOVAL],
  [true, '/app/data/b/c', REMOVAL],
  [false, '/app/data2', REMOVAL],
  [false, '/app', REMOVAL],
])

const MKDTEMP = record('mkdtemp', '/app/tmp-XXXXXX', '/app/tmp-')
check('the scope of mkdtemp accounts for names with exactly six more characters', [
  [true, '/app/tmp-a1B2c3', MKDTEMP],
  [true, '/app/tmp-a1B2c3/inner', MKDTEMP],
  [false, '/app/tmp-a1B2c', MKDTEMP],
  [false, '/app/tmp-a1B2c3d', MKDTEMP],
])
