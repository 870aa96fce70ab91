// A row is what happens to each file, and then the files.
import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { planUndo } = await source('undo/plan')

const asLeft = path => ({ path, isBack: false, isAsLeft: true, problem: undefined })
const edited = path => ({ ...asLeft(path), isAsLeft: false })
const back = path => ({ ...edited(path), isBack: true })
const damaged = path => ({ ...asLeft(path), problem: 'it is damaged' })
const EDITED = 'someone else may have changed it. --force puts it back too'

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

const WITH_LOG = `it goes with HEAD, and ${EDITED}`
check('a repository stays whole if someone has used it since, but neither its index nor a lost file holds the rest back', false, [
  [
    [EDITED, WITH_LOG, 'put back', 'put back'],
    edited('/a/.git/logs/HEAD'),
    asLeft('/a/.git/refs/x'),
    asLeft('/a/x'),
    asLeft('/b/.git/HEAD'),
  ],
  [[EDITED, WITH_LOG], edited('C:\\a\\.git/HEAD'), asLeft('C:\\a\\.git/config')],
  [[EDITED, 'put back'], edited('/a/.git/index'), asLeft('/a/.git/HEAD')],
  [[EDITED, 'put back'], edited('/a/.github/a'), asLeft('/a/.github/b')],
  [['it is damaged', 'put back'], damaged('/a/.git/objects/pack/a'), asLeft('/a/.git/HEAD')],
])
