import t from 'tap'
import { emptyScratch, symlink } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { formatDiff } = await source('report/diff')

const project = emptyScratch(t, {
  old: 'a\nb\n',
  new: 'a\nc\n',
  empty: '',
  binary: 'a\0',
  huge: 'a'.repeat(1024 * 1024 + 1),
  controls: '\ta\x1b[2J\n',
  unended: 'a\nb',
  link: symlink('old'),
})

const DIFFS = [
  ['--- x\n+++ x\n@@ -1,2 +1,2 @@\n a\n-b\n+c\n', 'old', 'new'],
  [/^--- \/dev\/null\n\+\+\+ x\n@@.*@@\n\+a\n\+c\n$/, undefined, 'new'],
  [/^--- x\n\+\+\+ \/dev\/null\n@@.*@@\n-a\n-b\n$/, 'old', undefined],
  [/\n\+b\n\\ No newline at end of file\n$/, 'old', 'unended'],
  [/\n\+\ta\\x1b\[2J\n$/, 'empty', 'controls'],
  [/\n\+a link to old\n$/, undefined, 'link'],
  [/x\n\(empty, or only its mode differs\)\n$/, 'old', 'old'],
  [/x\n\(not shown.*\)\n$/, 'old', 'binary'],
  [/x\n\(not shown.*\)\n$/, 'huge', 'new'],
]
table(t, 'a change is shown as a unified diff, if it is text', DIFFS, (...files) =>
  formatDiff('x', ...files.map(file => file && project.path(file))),
)
