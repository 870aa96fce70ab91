import t from 'tap'
import { emptyScratch, FOLDER } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table, throws } from '../support/table.mjs'

const { findWorkspace } = await source('settings/workspace')

const project = emptyScratch(t, {
  'npm/package.json': '{ "workspaces": ["packages/*", "!packages/skip"] }',
  'npm/packages/a/package.json': '{}',
  'npm/packages/a/.git': FOLDER,
  'npm/packages/skip/package.json': '{}',
  'npm/packages/no-package': FOLDER,
  'yarn/package.json': '{ "workspaces": { "packages": ["a/", 1] } }',
  'yarn/a/package.json': '{}',
  'pnpm/pnpm-workspace.yaml': 'packages:\n  - "apps/**"\n',
  'pnpm/apps/a/package.json': '{}',
  'pnpm/apps/a/node_modules/b/package.json': '{}',
  'blank/pnpm-workspace.yaml': '',
  'broken/pnpm-workspace.yaml': 'packages: [',
  'git/.git': FOLDER,
  'git/a/package.json': '{}',
  'package/package.json': '{}',
  'package/home/.git': FOLDER,
})

const FOLDERS = [
  [['npm', 'npm/packages/a'], 'npm/packages/a'],
  [['yarn', 'yarn/a'], 'yarn'],
  [['pnpm', 'pnpm/apps/a'], 'pnpm/apps'],
  [['blank'], 'blank/a'],
  [['git'], 'git/a'],
  [['package'], 'package/a/b'],
  [['loose/a'], 'loose/a'],
  [['package/home/a'], 'package/home/a', 'package/home'],
  [[undefined], 'package/home', 'package/home'],
  [[undefined], 'package', 'package/home'],
  [throws(/pnpm-workspace\.yaml: it can't be read/), 'broken'],
]
table(t, 'each folder has its workspace and members, and home is never one', FOLDERS, (cwd, home = '.') => {
  const { root, members } = findWorkspace(project.path(cwd), [project.path(home)])
  return [root, ...members].map(folder => folder?.slice(project.dir.length + 1))
})

const [top, member] = [project.path('git'), project.path('git/a')]
t.strictSame(
  findWorkspace(`${member}/b`, [project.dir]),
  { root: top, chain: [`${member}/b`, member, top], members: [], package: member, gitTop: top },
  'the chain leads up to the root',
)
