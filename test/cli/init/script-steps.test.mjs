import t from 'tap'
import { emptyScratch } from '../../support/project.mjs'
import { source } from '../../support/source.mjs'
import { table } from '../../support/table.mjs'

const { scriptSteps, findWorkspace } = await source('cli/init/script-steps', 'settings/workspace')

const project = emptyScratch(t)
let folders = 0

/** The lines that `init` offers for pasting, without the sentences around them. */
function offered(manifest, files, command = '') {
  const folder = String(folders++)
  for (const [name, text] of Object.entries({ 'package.json': JSON.stringify(manifest), ...files }))
    project.write({ [`${folder}/${name}`]: text })
  const lines = scriptSteps(project.path(folder), findWorkspace(project.path(folder), []), command.split(' ').filter(Boolean), false).flat()
  return lines.filter(line => line.startsWith('  ')).map(line => line.trim())
}

const script = command => `"test": ${JSON.stringify(command)}`
const both = (tests, before = '', after = '') =>
  ['writefence run --', 'NODE_OPTIONS=--import=writefence/register'].map(start => script(`${before}${start} ${tests}${after}`))
const twoScripts = (tests, name = 'unfenced:test') => [
  `${script(`writefence run -- npm run ${name} --`)},`,
  `"${name}": ${JSON.stringify(tests)}`,
]
const NODE_TEST = [script('writefence run -- node --test'), 'node --import=writefence/node-test --test']

const SCRIPTS = [
  [NODE_TEST, 'node --test'],
  [NODE_TEST, 'echo "Error: no test specified" && exit 1'],
  [NODE_TEST, 7],
  [both('ava'), 'ava'],
  [both('ava', 'tsc && npm run lint && ', ' && tsd'), 'tsc && npm run lint && ava && tsd'],
  [both('eslint .'), 'eslint .'],
  [[...both('vitest run'), "setupFiles: ['writefence/vitest']"], 'vitest run'],
  [twoScripts('A=1 ava'), 'A=1 ava'],
  [twoScripts('ava && tap'), 'ava && tap'],
  [twoScripts('tsc && cd a && ava'), 'tsc && cd a && ava'],
  [twoScripts('ava | tee a', 'unfenced:test2'), 'ava | tee a', { 'unfenced:test': 'a' }],
  [[...both('npm run unit'), '--require writefence/mocha'], 'npm run unit', { unit: 'mocha' }],
  [[script('writefence run -- ava')], 'writefence run -- ava'],
]
table(t, 'the tests go inside the fence, and builds stay outside', SCRIPTS, (test, others) => offered({ scripts: { test, ...others } }))

const PYTEST = ['npx writefence run -- pytest']
const PROJECTS = [
  [PYTEST, {}, { 'tests/test_a.py': '' }],
  [PYTEST, {}, { 'pyproject.toml': '[tool.pytest.ini_options]' }],
  [NODE_TEST, {}, { 'pyproject.toml': '' }],
  [both('ava'), { scripts: { test: 'ava' } }, { 'conftest.py': '' }],
  [[...both('ng test'), "setupFilesAfterEnv: ['writefence/jest']"], { scripts: { test: 'ng test' }, devDependencies: { jest: '1' } }],
]
table(t, 'the runner may be known from other files', PROJECTS, offered)

const MONOREPO = { workspaces: ['packages/*'] }
const member = manifest => ({ 'packages/a/package.json': JSON.stringify(manifest) })
const VITEST = [...both('vitest run'), "setupFiles: ['writefence/vitest']"]
const WITHOUT_SCRIPT = [
  [VITEST, { devDependencies: { vitest: '1' } }],
  [VITEST, MONOREPO, member({ devDependencies: { vitest: '1' } })],
  [both('npm test --workspaces --if-present'), MONOREPO, member({ scripts: { test: 'ava' } })],
  [both('pnpm --recursive test'), { ...MONOREPO, packageManager: 'pnpm@10' }, member({ scripts: { test: 'ava' } })],
  [both('ava'), {}, {}, 'ava'],
  [VITEST, { devDependencies: { vitest: '1' } }, {}, 'npm test'],
]
table(t, 'a package with no test script gets one for its own runner', WITHOUT_SCRIPT, offered)

const TWO = { scripts: { test: 'ava', e2e: 'A=1 tap' } }
const E2E = ['"e2e": "writefence run -- npm run unfenced:e2e --",', '"unfenced:e2e": "A=1 tap"']
const COMMANDS = [
  [E2E, 'npm run e2e'],
  [E2E, 'yarn e2e --bail'],
  [both('ava'), 'npm t'],
  [both('ava'), 'npx ava --serial'],
  [['npx writefence run -- npm test -w a'], 'npm test -w a'],
  [['npx writefence run -- make check'], 'make check'],
]
table(t, 'it is the script that was checked that gets fenced', COMMANDS, command => offered(TWO, {}, command))

const config = { 'package.json': '{ "scripts": { "test": "vitest" } }', 'vitest.config.ts': 'export default { test: { projects: [] } }' }
const { dir } = emptyScratch(t, config)
t.match(scriptSteps(dir, findWorkspace(dir, []), [], false).flat().join(), 'each of its projects')
