import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { isInToolsFolder, outputKind } = await source('ownership/outputs')

/** The workspace lies in a folder called `build`, which must not count. */
const TOP = '/build/project'
const PACKAGES = [`${TOP}/packages/a`, `${TOP}/src/b`]

const always = (...names) => names.map(name => ['always', name])
const unlessTracked = (...names) => names.map(name => ['unless tracked', name])
const noOutput = (...names) => names.map(name => [undefined, name])
const check = (title, ...groups) =>
  table(t, title, groups.flat(), name => outputKind(`${TOP}/${name}`, TOP, folder => PACKAGES.includes(folder)))

check(
  'at the top of a package, five folders are outputs even if git tracks them',
  always('dist', 'dist/a.js', 'build/a', 'out/a', 'coverage/a', 'reports/a', 'packages/a/build/a.js', 'src/b/out/a.js'),
  unlessTracked('lib/dist/a.js', 'packages/build/a.js', 'packages/a/lib/build/a.js'),
  noOutput('distance/a.js', 'src/a.js', 'packages/a/a.js'),
)

check(
  'snapshots are outputs even if git tracks them',
  always('a.snap', 'a.test.js.snapshot', 'tap-snapshots/a.cjs', 'a.spec.ts-snapshots'),
  always('src/__snapshots__/a', 'src/__snapshots__', 'src/__image_snapshots__/a.png', 'src/__screenshots__/a.png'),
  noOutput('a.snap.js', 'a.snapper', 'my__snapshots__/a', 'tap-snapshots.js'),
)

check(
  'a folder that is just called snapshots is like that only among the tests, or for the reports of ava',
  always(...['test', 'tests', 'spec', 'e2e', 'cypress', 'test/unit/api'].map(folder => `${folder}/snapshots/a.md`)),
  always(...['js', 'ts', 'mjs', 'cts', 'jsx'].map(ending => `src/snapshots/main.${ending}.md`)),
  noOutput('db-snapshots/prod.sql', 'data/snapshots/a.json', 'latest/snapshots/a', 'src/snapshots/a.md', 'src/snapshots/a.js.md.bak'),
)

check(
  "tools' folders are outputs at any depth, unless git tracks the file",
  unlessTracked('node_modules/a', 'src/target/a.js', 'lib/temp/a.js', 'tmp', 'a/.cache/b', 'src/__pycache__/a', '.kotlin/a'),
  unlessTracked('cypress/screenshots/a.png', 'cypress/videos', 'web/cypress/downloads/a.pdf'),
  noOutput('template/a', 'cypress/e2e/a.js', 'cypress/videos.js', 'videos/a.mp4'),
)

check(
  'so are logs, caches and reports, by the ends of their names',
  unlessTracked(
    'test/server.log',
    'a.log.1',
    'a.log.12.gz',
    'a.tsbuildinfo',
    'a.lcov',
    'a.pyc',
    '.eslintcache',
    '.stylelintcache',
    '.coverage',
  ),
  unlessTracked('lcov.info', 'coverage.xml', 'junit.xml', 'junit-unit.xml', '.pnp.cjs', '.pnp.loader.mjs', 'next-env.d.ts'),
  noOutput('catalog', 'a.log.js', 'junit/pom.xml', 'a.xml'),
)

check(
  'inside src, a folder with a name that people also give to code is code',
  noOutput(...['build', 'coverage', 'logs', 'out', 'reports'].map(name => `src/${name}/a.js`), 'packages/a/src/api/logs/a.js'),
  unlessTracked('lib/logs/a', 'lib/logs/src/a', 'src/dist/a.js', 'src/b/logs/a'),
)

t.strictSame(
  outputKind('C:\\app\\src\\__snapshots__\\a', 'C:\\app', () => false),
  'always',
  'backslashes separate names too',
)

const FOLDERS_ASKED = [
  [[], 'src/a.js'],
  [[], 'dist/a.js'],
  [[], 'lib/node_modules/a'],
  [[], 'lib/build/a.snap'],
  [[`${TOP}/lib`], 'lib/build/a.js'],
]
table(t, 'a package is looked for only where the answer depends on it', FOLDERS_ASKED, name => {
  const asked = []
  outputKind(`${TOP}/${name}`, TOP, folder => void asked.push(folder))
  return asked
})

const TOOLS_FOLDERS = [
  ...['node_modules', 'a/node_modules/b', '.cache/a', 'src/__pycache__/a'].map(name => [true, name]),
  ...['dist/a', 'tmp/a', '.config/a', 'my_node_modules/a', 'a.log'].map(name => [false, name]),
]
table(t, 'only a tool writes to a hidden output folder, or to one of packages', TOOLS_FOLDERS, name =>
  isInToolsFolder(`/.cache/app/${name}`, '/.cache/app'),
)
