import fs from 'node:fs'
import t from 'tap'
import { emptyScratch } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { keepEntry, lstat, StoredRun } = await source('undo/store', 'undo/copies', 'system/disk')

const INFO = { workspace: '/app', started: 1, pid: 2, runFolder: '' }

function newStore(t) {
  const project = emptyScratch(t, { a: 'first', b: 'other' })
  const stored = new StoredRun(`${project.temp}/store/workspace/run`)
  stored.open(INFO)
  const keep = (name, room = Infinity) => keepEntry(stored, project.path(name), lstat(project.path(name)), room)
  return { project, stored, keep, copyOf: name => stored.copyOf(stored.keptFile(project.path(name))) }
}

t.test('the first version of a file stays, and a later one leaves nothing behind', async t => {
  const { project, stored, keep, copyOf } = newStore(t)
  keep('a')
  const names = fs.readdirSync(stored.folder)
  project.write({ a: 'second' })
  keep('a')
  t.strictSame([project.read(copyOf('a')), fs.readdirSync(stored.folder)], ['first', names])
})

t.test('all of it is private, whatever the mode of the file', async t => {
  const { project, keep } = newStore(t)
  fs.chmodSync(project.path('a'), 0o4777)
  keep('a')
  const modes = Object.values(project.snapshot(['../tmp/store'])).map(([, mode]) => mode & 0o7777)
  t.strictSame(modes, [0o700, 0o700, 0o700, 0o600, 0o600, 0o600])
})

t.test('a folder that others can look into is not used', async t => {
  const { project } = newStore(t)
  fs.chmodSync(`${project.temp}/store`, 0o750)
  t.throws(() => new StoredRun(`${project.temp}/store/workspace/next`).open(INFO), /store is no private folder/)
})

t.test('a file counts as at least 16 KiB', async t => {
  const { project, stored, keep } = newStore(t)
  t.match(keep('a', 16_383), 'would pass their limit')
  t.strictSame([stored.has(project.path('a')), keep('a', 16_384), stored.has(project.path('a'))], [false, undefined, true])
})

const DAMAGE = [
  [true, () => {}],
  [false, copy => fs.rmSync(copy)],
  [false, copy => fs.truncateSync(copy, 2)],
  [false, copy => (fs.writeFileSync(copy, 'FIRST'), fs.utimesSync(copy, 1, 1))],
]
table(t, 'a copy that was changed or removed is not used', DAMAGE, damage => {
  const { keep, copyOf } = newStore(t)
  keep('a')
  damage(copyOf('a'))
  return copyOf('a') !== undefined
})

const DESCRIPTIONS = [
  [/json is damaged; b$/, () => ''],
  [/json is damaged; b$/, text => text.slice(0, 30)],
  [/json is damaged; b$/, () => 'null'],
  [/json is damaged; b$/, text => text.replace('"mode"', '"mood"')],
  [/json was written by a newer writefence; b$/, text => text.replace('"v":1', '"v":2')],
]
table(t, "a description that can't be read is named, and the other files are still there", DESCRIPTIONS, damage => {
  const { project, stored, keep } = newStore(t)
  keep('a')
  const file = stored.fileCalled(fs.readdirSync(stored.folder).find(name => /-.*json$/.test(name)))
  fs.writeFileSync(file, damage(project.read(file)))
  keep('b')
  const problems = []
  const files = stored.keptFiles(text => problems.push(text))
  return [...problems, ...files.map(({ path }) => path.slice(project.dir.length + 1))].join('; ')
})
