// A row is what an ignored place is taken for, and the files in it. The place is the first name of the first file.
import t from 'tap'
import { emptyScratch, FOLDER } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { holdsLiveData, isBuildOutput, isTestOutput, liveDataIn } = await source('settings/contents')

const LIVE = 'data/a.js uploads/a.png media/a.png lib/dev.sqlite gen/deep/state.json x/.env.local x/uploads/a.png forks/x/.git/HEAD app.db'
const KINDS = [
  ...LIVE.split(' ').map(name => ['live', name]),
  ...['lib/a.js', 'x/db/a.js.map', 'x/session/a.d.mts', 'index.d.ts'].map(name => ['built', name]),
  ['built', 'lib/a.js', 'lib/package.json', 'lib/node_modules/a/test.db'],
  ['output if the tests made it', 'private/try/a.d.ts', 'private/notes.md'],
  ...['output/invoice.pdf', 'my-output/a.json', 'x/a.txt'].map(name => ['output if the tests made it', name]),
  ...['token-cache/a.json', 'users.csv', 'backup.sql', 'out.txt'].map(name => ['unknown', name]),
]
function kindOf(project, name) {
  const place = [project.path(name), project.dir]
  const output = isBuildOutput(...place) ? 'built' : isTestOutput(...place) && 'output if the tests made it'
  return [holdsLiveData(...place) && 'live', output].filter(Boolean).join() || 'unknown'
}
table(t, 'names tell live data from output', KINDS, (...names) =>
  kindOf(emptyScratch(t, Object.fromEntries(names.map(name => [name, '']))), names[0].split('/')[0]),
)

const project = emptyScratch(t, {
  'test/results/a.json': '',
  'test/work': FOLDER,
  empty: FOLDER,
  'js/a/uploads/b/c.png': '',
  'js/a.db': '',
})
t.strictSame(
  ['test/results', 'test/work', 'empty'].map(name => kindOf(project, name)),
  ['output if the tests made it', 'built', 'unknown'],
  'among the tests, state files and empty folders are output too',
)
t.strictSame(
  liveDataIn(project.path('js')),
  [project.path('js/a.db'), project.path('js/a/uploads')],
  'a live folder stands for what it holds',
)
