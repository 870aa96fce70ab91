// The path forms of Windows and macOS, through logic that touches no disk and so runs on every system.
import t from 'tap'
import { source } from '../support/source.mjs'

const { Policy } = await source('policy/policy')

const CASES = [
  [
    'win32',
    true,
    'C:\\App\\Data',
    ['c:\\app\\DATA\\a', 'C:/App/Data', '\\\\?\\C:\\App\\Data\\a', '\\\\.\\c:\\App\\Data', 'C:\\App\\Data:stream'],
    ['D:\\App\\Data', 'C:\\App\\Data2'],
  ],
  [
    'win32',
    true,
    '\\\\server\\share\\data',
    ['\\\\SERVER\\share\\data\\a', '\\\\?\\UNC\\server\\share\\data'],
    ['\\\\server\\other\\data', 'C:\\server\\share\\data'],
  ],
  ['win32', true, 'C:\\', ['c:\\a'], ['D:\\a']],
  [
    'win32',
    true,
    { base: 'C:\\App', regex: '^[^/]*\\.db$', hint: '.db', depth: 1 },
    ['c:\\APP\\A.DB', '\\\\?\\C:\\App\\a.db\\x'],
    ['C:\\App\\x\\a.db'],
  ],
  ['darwin', true, '/Users/me/Caf\u00e9', ['/users/ME/cafe\u0301/a', '/System/Volumes/Data/Users/me/Caf\u00e9'], ['/Users/me/Cafe']],
  ['darwin', false, '/Volumes/Exact/Caf\u00e9', ['/Volumes/Exact/Cafe\u0301'], ['/Volumes/Exact/caf\u00e9']],
  ['darwin', true, '/var/folders/x', ['/private/var/folders/x/a', '/var/folders/x'], ['/private/variable/folders/x']],
  ['linux', false, '/data/Caf\u00e9', ['/data/Caf\u00e9/a'], ['/data/caf\u00e9', '/data/Cafe\u0301', '/data\\Caf\u00e9']],
]

for (const [system, fold, pattern, denied, free] of CASES) {
  t.test(`${system}: ${JSON.stringify(pattern)}`, async t => {
    const policy = new Policy(
      [{ kind: 'user', effect: 'deny', text: 'rule', source: 'test', patterns: [pattern], ...(fold && { fold }) }],
      system,
    )
    t.strictSame(
      [...denied, ...free].filter(path => policy.ruleFor(path)),
      denied,
    )
  })
}
