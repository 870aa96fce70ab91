import t from 'tap'
import { emptyScratch, executable, FOLDER, symlink } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table, throws } from '../support/table.mjs'

const { findProgram, StartError } = await source('launch/find')

const project = emptyScratch(t, {
  'a/tool': executable('exit'),
  'b/tool': executable('exit'),
  'plain/tool': '',
  'folder/tool': FOLDER,
  'linked/tool': symlink('../a/tool'),
  'dangling/tool': symlink('nowhere'),
})

const SEARCHES = [
  ['a/tool', 'tool', 'missing:a:b'],
  ['b/tool', 'tool', 'plain:folder:dangling:b'],
  ['linked/tool', 'tool', 'linked:b'],
  ['plain/tool', 'tool', 'plain:missing'],
  ['./missing', './missing', 'a'],
  [throws('other: command not found'), 'other', 'a'],
  [throws(': command not found'), '', 'a/tool'],
]
table(t, 'PATH is searched as execvp does', SEARCHES, (name, folders) =>
  findProgram(name, { PATH: folders.replace(/[^:]+/g, folder => project.path(folder)) }).replace(`${project.dir}/`, ''),
)
t.match(findProgram('sh', {}), /^(?:\/usr)?\/bin\/sh$/, 'with no PATH, the usual folders are searched')

const STATUSES = [
  [127, 'ENOENT'],
  [127, 'ENOTDIR'],
  [126, 'EACCES'],
]
table(t, "the status is a shell's", STATUSES, code => new StartError('tool', code).status)
