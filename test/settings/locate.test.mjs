import t from 'tap'
import { emptyScratch, symlink } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { Locator } = await source('settings/locate')

const project = emptyScratch(t, {
  'real/sub/a': '',
  link: symlink('real'),
  deep: symlink('real/sub'),
  dangling: symlink('not/yet'),
  loop: symlink('loop'),
})
const locate = patterns => new Locator().locate({ kind: 'user', effect: 'deny', text: 'rule', patterns }).flatMap(rule => rule.patterns)

const PATHS = [
  [['real/sub'], 'real/./sub', 'real/sub'],
  [['missing/a'], 'missing/a'],
  [['real/sub/new'], 'link/sub/new'],
  [['real', 'link'], 'link'],
  [['not/yet', 'dangling'], 'dangling'],
  [['real/b'], 'deep/../b'],
  [['loop'], 'loop'],
  [[]],
]
table(t, 'a rule gets real paths, and one that names a link covers both ends', PATHS, (...paths) =>
  locate(paths.map(path => `${project.dir}/${path}`)).map(path => path.slice(project.dir.length + 1)),
)

const glob = { regex: '^a$', hint: 'a', depth: 1 }
t.strictSame(locate([{ ...glob, base: project.path('link') }]), [{ ...glob, base: project.path('real') }], 'a glob gets a real base')
