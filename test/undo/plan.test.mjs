// A row is what happens to each file, and then the files.
import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { planUndo } = await source('undo/plan')

const asLeft = path => ({ path, isBack: false, isAsLeft: true, problem: undefined })
const edited = path => ({ ...asLeft(path), isAsLeft: false })
const back = path => ({ ...edited(path), isBack: true })
const damaged = path => ({ ...asLeft(path), problem: 'it is damaged' })
const EDITED = 'it may have been changed since that run. --force puts it back too'

const check = (title, force, rows) =>
  table(t, title, rows, (...files) => planUndo(files, force).map(({ action, why }) => (action === 'leave' ? why : action)))

check('only a file that is as the run left it goes back unasked', false, [
  [['put back', EDITED, 'none', 'it is damaged'], asLeft('/a'), edited('/b'), back('/c'), damaged('/d')],
  [['none'], { ...damaged('/a'), isBack: true }],
  [['it is damaged'], { ...damaged('/a'), isAsLeft: false }],
])

check('--force puts back newer work, but nothing from a damaged copy', true, [
  [['put back', 'put back', 'none', 'it is damaged'], asLeft('/a'), edited('/b'), back('/c'), damaged('/d')],
  [['put back', 'put back'], asLeft('/a.db'), edited('/a.db-wal')],
])

check('a database and its companions go back together, or not at all', false, [
  [['put back', 'put back'], asLeft('/a.db'), asLeft('/a.db-wal')],
  [['none', 'put back'], back('/a.db'), asLeft('/a.db-wal')],
  [[`it goes with a.db-wal, and ${EDITED}`, EDITED, 'put back'], asLeft('/a.db'), edited('/a.db-wal'), asLeft('/b.db')],
  [[EDITED, `it goes with a.db, and ${EDITED}`], edited('/a.db'), edited('/a.db-wal')],
  [['none', EDITED], back('/a.db'), edited('/a.db-wal')],
])

check('--force is not offered where a damaged copy would stop it', false, [
  [['it goes with a.db-wal, and it is damaged', 'it is damaged'], edited('/a.db'), damaged('/a.db-wal')],
  [['it is damaged', 'it goes with a.db, and it is damaged'], damaged('/a.db'), edited('/a.db-wal')],
])
