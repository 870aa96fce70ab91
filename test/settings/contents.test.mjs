// A row is what an ignored place is taken for, and the files in it. The place is the first name of the first file.
import t from 'tap'
import { emptyScratch } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { holdsLiveData, looksLikeOutput } = await source('settings/contents')

const KINDS = [
  ...['data/a.js', 'uploads/a.png', 'lib/dev.sqlite', 'gen/deep/state.json', 'x/.env.local', 'x/PG_VERSION', 'app.db'].map(name => [
    'live',
    name,
  ]),
  ...['lib/a.js', 'my-output/a.json', '.parcel_cache/a', 'x/a.js.map', 'x/a.d.mts', 'index.d.ts'].map(name => ['output', name]),
  ['output', 'index.js', 'index.ts'],
  ['output', 'lib/a.js', 'lib/node_modules/a/test.db'],
  ...['x/a.js', 'library/a.txt', 'index.js', 'out.txt'].map(name => ['output if the tests made it', name]),
  ...['sessions/a.json', 'users.csv'].map(name => ['unknown', name]),
]
table(t, 'names tell live data from output', KINDS, (...names) => {
  const project = emptyScratch(t, Object.fromEntries(names.map(name => [name, ''])))
  const place = [project.path(names[0].split('/')[0]), project.dir]
  const output = looksLikeOutput(...place) ? 'output' : looksLikeOutput(...place, true) ? 'output if the tests made it' : undefined
  return [holdsLiveData(...place) && 'live', output].filter(Boolean).join() || 'unknown'
})

const project = emptyScratch(t, { 'test/results/a.json': '' })
t.ok(looksLikeOutput(project.path('test/results'), project.dir, true), 'among the tests, state files are output too')
