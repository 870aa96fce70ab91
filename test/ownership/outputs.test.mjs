import t from 'tap'
import { source } from '../support/source.mjs'

const { outputKind } = await source('ownership/outputs')

const KINDS = [
  [
    'always',
    'dist/a.js',
    'reports/a',
    'packages/a/build/a.js',
    'src/__snapshots__/a',
    'a.snap',
    'tap-snapshots/a.cjs',
    'test/snapshots/a.md',
  ],
  ['unless tracked', 'src/target/a.js', 'lib/temp/a.js', 'test/server.log', 'lib/dist/a.js', 'data/snapshots/a.json', 'node_modules/a'],
  [undefined, 'src/a.js', 'src/reports/a.js', 'distance/a.js', 'catalog'],
]

t.test('names tell which paths are outputs', async t => {
  const isPackage = folder => folder === '/build/project/packages/a'
  for (const [kind, ...names] of KINDS)
    for (const name of names) t.equal(outputKind(`/build/project/${name}`, '/build/project', isPackage), kind, name)
})
