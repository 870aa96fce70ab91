import t from 'tap'
import { emptyScratch } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { fillTemplate, pathVariables, Policy, toolRules } = await source('settings/free-paths', 'policy/policy')

const project = emptyScratch(t)
const LAUNCH = { homes: ['/h', '/g'], variables: { CARGO_HOME: '/cargo', DENO_DIR: '/deno' } }

const TEMPLATES = [
  [['/h/.npm', '/g/.npm'], '~/.npm'],
  [['/deno'], '$DENO_DIR'],
  [['/cargo/git', '/h/.cargo/git', '/g/.cargo/git'], '$CARGO_HOME/git'],
  [[], '$GOCACHE'],
  [[], '$APPDATA/Prisma'],
  [['/dev/log'], '/dev/log'],
]
table(t, 'an entry stands for its variable and for its usual place', TEMPLATES, template => fillTemplate(template, LAUNCH))

t.strictSame(
  pathVariables({ GOCACHE: '/a', DENO_DIR: 'relative', GOPATH: '', SECRET: '/b' }),
  { GOCACHE: '/a' },
  "only tools' absolute paths are kept",
)

const policy = new Policy(toolRules({ homes: [project.home], variables: {} }))
const PATHS = [
  ['package managers', '.npm/_cacache/a'],
  [undefined, '.npmrc'],
  ['Cargo', '.cargo/registry/a'],
  ['Cargo', '.cargo/.package-cache-mutate'],
  [undefined, '.cargo/credentials.toml'],
  [undefined, '.m2/settings.xml'],
  [undefined, '.gradle/gradle.properties'],
  ['update notifiers', '.config/configstore/update-notifier-npm.json'],
  [undefined, '.config/configstore/firebase-tools.json'],
  ['Babel', '.babel.7.json'],
  [undefined, '.babelrc'],
  ['__pycache__', 'a/__pycache__/b.pyc'],
  [undefined, 'a/not__pycache__'],
]
table(t, 'a cache is free, and the credentials beside it are not', PATHS, path => policy.ruleFor(`${project.home}/${path}`)?.text)
