import t from 'tap'
import { emptyScratch, FOLDER, symlink } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { builtinRules, Policy, tempFolders } = await source('settings/defaults', 'policy/policy')

const project = emptyScratch(t, {
  '.git': FOLDER,
  'node_modules/@scope/linked': symlink('../../../linked'),
  'node_modules/member': symlink('../packages/member'),
  'node_modules/stored': symlink('../../.pnpm/stored'),
  '../empty-home/.npm': FOLDER,
})

function ruleFor(path, { action, env, home = project.home } = {}) {
  const { dir } = project
  const launch = { env: { TMPDIR: project.base, ...env }, cwd: dir, homes: [home] }
  const workspace = { root: dir, chain: [dir], members: [], package: dir, gitTop: dir }
  const rule = new Policy(builtinRules({ launch, workspace })).ruleFor(project.path(path), action)
  return rule && `${rule.effect} ${rule.text}`
}

const PATHS = [
  ['allow workspace', 'lib/a.js'],
  ['deny .env*', '.env.local'],
  ['allow workspace', 'fixtures/.env'],
  ['deny .npmrc', '.npmrc'],
  ['deny project root', '.', { action: 'remove' }],
  ['allow workspace', '.'],
  ['deny .git', '.git/config'],
  ['deny .git', '.git/index'],
  ['allow git index', '.git/index', { action: 'land' }],
  ['allow git index', '.git/modules/a/index.lock'],
  ['deny ~', '../home/.config/a'],
  ['allow temp folders', '../empty-home/a', { home: project.path('../empty-home') }],
  ['allow workspace', 'a', { home: project.base }],
  [undefined, '/nowhere/a', { home: '/' }],
  ['deny ${XDG_DATA_HOME}', '/nowhere/a', { env: { XDG_DATA_HOME: '/nowhere' } }],
  [undefined, '/nowhere/a', { env: { XDG_DATA_HOME: 'nowhere' } }],
  ['deny linked package @scope/linked', '../linked/a'],
  ['allow workspace', 'packages/member/a'],
  ['allow temp folders', '../.pnpm/stored/a'],
  ['allow devices', '/dev/null'],
  ['allow devices', '/proc/1/a'],
  [undefined, '/proc/sys/a'],
  ["allow the editor's sockets", '/nowhere/a', { env: { TEST_RUN_PIPE: '/nowhere/a' } }],
  ["allow the editor's sockets", '/nowhere/a', { env: { VSCODE_INSPECTOR_OPTIONS: '{"inspectorIpc":"/nowhere/a"}' } }],
  [undefined, '/nowhere/a', { env: { SSH_AUTH_SOCK: '/nowhere/a' } }],
]
table(t, 'each path has its built-in rule', PATHS, ruleFor)

t.ok(tempFolders({ env: { TMPDIR: '/var/folders/a/T/' }, homes: [] }).includes('/var/folders/a/C'), "macOS's cache folder is a temp folder")
