import t from 'tap'
import { atAnyDepth, deny, inFolder } from '../support/rules.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { escapeRegex, RuleIndex } = await source('policy/match')

function matchesOf(path, patterns, { fold = false, system = 'linux' } = {}) {
  const [rules, found] = [patterns.map(pattern => deny(pattern)), []]
  new RuleIndex(rules, fold, system).collect(path, found)
  return found
}

/** A match is shown as the number of names that it accounts for, and whether it is of the path itself or of a folder above. */
const check = (title, rows) =>
  table(t, title, rows, (...args) => matchesOf(...args).map(({ depth, whole }) => `${depth} ${whole ? 'itself' : 'above'}`))

check('a plain path covers itself and all below, and the outermost match comes first', [
  [['2 itself'], '/app/data', ['/app/data']],
  [['2 above'], '/app/data/.a/b', ['/app/data']],
  [['0 above', '1 above', '2 itself'], '/app/data', ['/app/data', '/', '/app']],
  [['0 itself'], '/', ['/']],
  [['1 itself', '1 itself'], '/app', ['/app', '/app']],
  [[], '/app/data2', ['/app/data']],
  [[], '/app/date', ['/app/data']],
  [[], '/app', ['/app/data']],
])

const DATABASES = inFolder('/app', '.db')
check('a glob covers what it matches below its base, and all below that', [
  [['2 itself'], '/app/a.db', [DATABASES]],
  [['2 above'], '/app/a.db/inner', [DATABASES]],
  [['1 itself'], '/a.db', [inFolder('/', '.db')]],
  [['4 itself'], '/app/x/y/a.db', [atAnyDepth('/app', '.db')]],
  [['3 above'], '/app/x/a.db/b.db', [atAnyDepth('/app', '.db')]],
  [['3 itself'], '/app/line\nbreak/a.db', [atAnyDepth('/app', '.db')]],
  [['2 itself', '2 itself'], '/app/a.db', [DATABASES, atAnyDepth('/app', '.db')]],
  [['1 above', '2 itself'], '/app/a.db', [DATABASES, '/app']],
  [[], '/app/x/a.db', [DATABASES]],
  [[], '/app/a.dbx', [DATABASES]],
  [[], '/app.db', [atAnyDepth('/app.db', '.db')]],
])

const MANY_GLOBS = ['.a', '.b', '.c', '.d', '.e'].map(ending => inFolder('/app', ending))
const WITH_BRACKET = { base: '/app', regex: '^\\(old$', hint: '(old', depth: 1 }
check('many globs in one folder match just as a few do', [
  [['2 itself'], '/app/x.a', MANY_GLOBS],
  [['2 itself'], '/app/x.e', MANY_GLOBS],
  [['2 itself'], '/app/(old', [...MANY_GLOBS, WITH_BRACKET]],
  [[], '/app/x.f', MANY_GLOBS],
])

const COMPILED = [
  [true, '/app/a.db'],
  [false, '/app/a.txt'],
  [false, '/other/a.db'],
]
table(t, 'a glob is compiled only for a path that holds its hint', COMPILED, path => {
  const index = new RuleIndex([deny(DATABASES)], false, 'linux')
  index.collect(path, [])
  return index.matchers[0].regex !== undefined
})

/** Rows for the paths that one pattern covers on a system, and for those that it does not. */
const spellings = (options, pattern, covered, others) => [
  ...covered.map(path => [true, path, [pattern], options]),
  ...others.map(path => [false, path, [pattern], options]),
]
const checkSpellings = (title, ...groups) => table(t, title, groups.flat(), (...args) => matchesOf(...args).length > 0)

const WINDOWS = { system: 'win32', fold: true }
checkSpellings(
  'on Windows every spelling of a path matches',
  spellings(
    WINDOWS,
    'C:\\App\\Data',
    ['c:\\app\\DATA\\a', 'C:/App/Data', '\\\\?\\C:\\App\\Data\\a', '\\\\.\\c:\\App\\Data', 'C:\\App\\Data:stream'],
    ['D:\\App\\Data', 'C:\\App\\Data2'],
  ),
  spellings(
    WINDOWS,
    '\\\\server\\share\\data',
    ['\\\\SERVER\\share\\data\\a', '\\\\?\\UNC\\server\\share\\data'],
    ['\\\\server\\other\\data', 'C:\\server\\share\\data'],
  ),
  spellings(WINDOWS, 'C:\\', ['c:\\a'], ['D:\\a']),
  spellings(WINDOWS, inFolder('C:\\App', '.db'), ['c:\\APP\\A.DB', '\\\\?\\C:\\App\\a.db\\x'], ['C:\\App\\x\\a.db']),
  spellings(WINDOWS, inFolder('C:\\App', '.DB'), ['C:\\App\\a.db'], []),
)

const MACOS = { system: 'darwin', fold: true }
checkSpellings(
  'on macOS both forms of an accent match, and so do the other names of system folders',
  spellings(MACOS, '/Users/me/Caf\u00e9', ['/users/ME/cafe\u0301/a', '/System/Volumes/Data/Users/me/Caf\u00e9'], ['/Users/me/Cafe']),
  spellings({ ...MACOS, fold: false }, '/Volumes/Exact/Caf\u00e9', ['/Volumes/Exact/Cafe\u0301'], ['/Volumes/Exact/caf\u00e9']),
  spellings(MACOS, '/var/folders/x', ['/private/var/folders/x/a', '/var/folders/x'], ['/private/variable/folders/x']),
)

const LINUX = { system: 'linux', fold: false }
checkSpellings(
  'on Linux only the exact spelling matches',
  spellings(LINUX, '/data/Caf\u00e9', ['/data/Caf\u00e9/a'], ['/data/caf\u00e9', '/data/Cafe\u0301', '/data\\Caf\u00e9']),
  spellings(LINUX, inFolder('/app', '.DB'), ['/app/a.DB'], ['/app/a.db', '/app/a.DB.db']),
)

const ESCAPED = [
  ['a-b/c', 'a-b/c'],
  [String.raw`\\\^\$\.\*\+\?\(\)\[\]\{\}\|`, '\\^$.*+?()[]{}|'],
]
table(t, 'escapeRegex escapes all that has a meaning in a regular expression', ESCAPED, escapeRegex)
