import fs from 'node:fs'
import t from 'tap'
import { needs, PATH } from '../support/machine.mjs'
import { emptyScratch } from '../support/project.mjs'
import { source } from '../support/source.mjs'

const { blobsOf, readBlobs } = await source('undo/blobs')

const MEGABYTE = 'x'.repeat(2 ** 20)

function checkout(t, files) {
  const project = emptyScratch(t, files)
  for (const args of [['init'], ['add', '.']]) project.git(...args)
  const blobs = () => {
    const paths = fs.readdirSync(project.dir).map(name => project.path(name))
    return blobsOf(new Map(paths.map(path => [path, fs.lstatSync(path)])), project.dir, PATH)
  }
  return { project, blobs }
}

t.test('git is trusted only with the files that it has byte for byte', needs('git'), async t => {
  const names = ['clean', 'line\nbreak', 'edited', 'assumed', 'skipped', 'filtered']
  const files = { '.gitattributes': 'crlf text\nfiltered filter=any', crlf: 'a\r\n', huge: `${MEGABYTE.repeat(4)}x` }
  const { project, blobs } = checkout(t, { ...files, ...Object.fromEntries(names.map(name => [name, 'old'])) })
  project.git('update-index', '--assume-unchanged', 'assumed')
  project.git('update-index', '--skip-worktree', 'skipped')
  project.write({ edited: 'new', assumed: 'new', skipped: 'new', untracked: 'new' })
  t.strictSame(
    [...blobs().keys()],
    ['.gitattributes', 'clean', 'line\nbreak'].map(name => project.path(name)),
  )
})

t.test('blobs come back in several batches, and one that is gone does not spoil the next', needs('git'), async t => {
  const contents = ['', 'a\nb\n', ...[1, 2, 3].map(n => n + MEGABYTE.repeat(3)), 'last']
  const { project, blobs } = checkout(t, { ...contents })
  const items = [...blobs().values()].map((blob, index) => ({ blob, size: contents[index].length }))
  const read = []
  readBlobs(items.toSpliced(1, 0, { blob: '1'.repeat(40), size: 5 }), project.dir, PATH, (_, bytes) => read.push(bytes?.toString()))
  t.ok(String(read) === String(contents.toSpliced(1, 0, undefined)))
  t.equal(read[1], undefined)
})
