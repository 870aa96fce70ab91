// A row is the rules that `init` proposes, what git ignores, and the project's files.
import t from 'tap'
import { needs } from '../support/machine.mjs'
import { emptyScratch, symlink } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { declaredOutputs, findWorkspace, proposeDeny, proposeDisposable } = await source(
  'settings/declared-outputs',
  'settings/propose',
  'settings/workspace',
)

function proposals(ignored, files) {
  const texts = Object.entries(files).map(([name, value]) => [
    name,
    typeof value === 'string' || value.symlink ? value : JSON.stringify(value),
  ])
  const project = emptyScratch(t, { '.gitignore': ignored.replaceAll(' ', '\n'), ...Object.fromEntries(texts) })
  project.git('init', '--template=')
  const settings = { launch: { cwd: project.dir, homes: [] }, workspace: findWorkspace(project.dir, []) }
  const outputs = declaredOutputs(settings)
  return [...proposeDisposable(outputs, settings), ...proposeDeny(settings, outputs).map(rule => `deny ${rule}`)].join(', ')
}
const check = (title, rows) => t.test(title, needs('git'), async t => table(t, title, rows, proposals))

const outDir = folder => ({ compilerOptions: { outDir: folder } })
check('a folder counts if a file declares it and git ignores it, whether or not it is there', [
  ['js', 'js/', { 'tsconfig.json': outDir('./js/') }],
  [
    'js, typings',
    'js typings',
    { 'tsconfig.build.json': '\ufeff{ // ours\n"compilerOptions": { "outDir": "js", "declarationDir": "typings", }, }' },
  ],
  ['js', 'js lib', { 'tsconfig.json': outDir('js'), 'package.json': { main: 'lib/a.js' }, lib: symlink('js') }],
  ['', 'other', { 'tsconfig.json': outDir('js') }],
  ['', 'dist', { 'tsconfig.json': outDir('dist') }],
  ['', '*\n!*.json', { 'tsconfig.json': outDir('.'), 'jsconfig.json': outDir('../js') }],
  ['', 'js', { 'tsconfig.json': '{ broken', 'turbo.json': 'null' }],
])

check('an entry point stands for the outermost ignored folder on the way to it', [
  ['js', 'js', { 'package.json': { main: 'js/cjs/index.js' } }],
  ['src/made', 'made', { 'package.json': { exports: { './*': { import: './src/made/*.js' } }, bin: { a: 'bin/a.js' } } }],
  ['*.js', '/*.js', { 'package.json': { main: 'index.js' } }],
  ['**/*.d.ts', '*.d.ts', { 'package.json': { types: 'src/index.d.ts' } }],
  ['index.js', '/index.js', { 'package.json': { main: 'index.js' } }],
  ['', 'js', { 'package.json': { description: 'js/index.js' } }],
])

const MONOREPO = { 'package.json': { workspaces: ['apps/*'] }, 'apps/a/package.json': {}, 'apps/b/package.json': {} }
check("a monorepo's own files speak of each package", [
  ['apps/*/js, js', 'js', { ...MONOREPO, 'turbo.json': { tasks: { build: { outputs: ['js/**', '!other/**'] } } } }],
  [
    'apps/*/js',
    'apps/*/js',
    { ...MONOREPO, 'nx.json': { targetDefaults: { build: { outputs: ['{projectRoot}/js', '{options.outputPath}'] } } } },
  ],
  ['apps/*/js', 'apps/*/js', { ...MONOREPO, 'tsconfig.base.json': outDir('${configDir}/js') }],
  ['js/apps/a', '/js', { ...MONOREPO, 'apps/a/project.json': { targets: { build: { options: { outputPath: 'js/apps/a' } } } } }],
  ['apps/a/js', 'js', { ...MONOREPO, 'apps/a/tsconfig.json': outDir('js') }],
])

check('an output is never denied, and live data is never an output', [
  ['js', 'js', { 'tsconfig.json': outDir('js'), 'js/package.json': {} }],
  ['deny js', 'js', { 'js/users.json': {} }],
  ['', 'js', { 'js/package.json': {}, 'js/a.d.ts': '' }],
  ['deny data', 'data', { 'turbo.json': { tasks: { seed: { outputs: ['data/**'] } } }, 'data/a': '' }],
  ['js, deny js/deep/app.sqlite', 'js', { 'tsconfig.json': outDir('js'), 'js/deep/app.sqlite': '', 'js/a.json': '' }],
  ['deny local.json', 'local.json', { 'package.json': { exports: { './config': './local.json' } }, 'local.json': {} }],
  ['.local/js, deny .local', '.local', { 'package.json': { main: '.local/js/a.js' }, '.local/dev.db': '' }],
])
