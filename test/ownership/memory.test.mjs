// One run remembers files in a scratch workspace, and a later run asks whose they are.
import fs from 'node:fs'
import path from 'node:path'
import t from 'tap'
import { emptyScratch } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { EarlierRuns, History, lstat, MAX_REMEMBERED } = await source('ownership/memory', 'ownership/history', 'system/disk')

const project = emptyScratch(t)

/** A workspace with the files `a` and `b`, and no memory yet. */
function newWorkspace() {
  const workspace = fs.mkdtempSync(project.path('workspace-'))
  const at = name => path.join(workspace, name)
  const start = { started: Infinity, workspace, memory: at('memory') }
  project.write({ [at('a')]: 'made by a run', [at('b')]: 'made by a run' })
  return {
    at,
    memory: start.memory,
    remember: (...names) => new EarlierRuns(start).add(new Map(names.map(name => [at(name), lstat(at(name))])), start.memory, lstat),
    ownerOf: name => new History(start, undefined, false, t.fail).ownerOf({ path: at(name), entry: lstat(at(name)) }),
    names: () =>
      fs
        .readFileSync(start.memory, 'utf8')
        .split('\n')
        .filter(Boolean)
        .map(line => JSON.parse(line)[0]),
  }
}

/** Takes the steps in a new workspace, and checks what they give. */
const check = (title, wanted, steps) => t.strictSame(steps(newWorkspace()), wanted, title)

check('what a run remembers is free for later runs, and nothing else is', ['remembered', 'older-file'], ({ remember, ownerOf }) => {
  remember('a')
  return [ownerOf('a'), ownerOf('b')]
})

check('a line is out of date once someone changes the file, until a run remembers it anew', ['older-file', 'remembered'], workspace => {
  workspace.remember('a')
  fs.appendFileSync(workspace.at('a'), ', and edited by hand')
  const edited = workspace.ownerOf('a')
  workspace.remember('a')
  return [edited, workspace.ownerOf('a')]
})

check('a line of release 0.3.0 stands for the folders above it too', ['remembered', 'older-file'], ({ at, remember, ownerOf, memory }) => {
  project.write({ [at('old/deep/a')]: '', [at('new/a')]: '' })
  fs.writeFileSync(memory, '["/old/deep/a","1 2 3"]')
  remember('new/a')
  return [ownerOf('old'), ownerOf('new')]
})

const DAMAGE = {
  'cut off': text => text.slice(0, -3),
  emptied: () => '',
  'filled with zeros': text => '\0'.repeat(text.length),
  'without a stamp': () => '["/a"]',
  'with a null stamp': () => '["/a",null]',
  'with an empty stamp': () => '["/a",""]',
  'with a wrong stamp': text => text.replace(',"', ',"1'),
  'not a list': () => '{"/a":true}\nnull\n7',
}
const DAMAGED = Object.keys(DAMAGE).map(damage => [['older-file', 'remembered'], damage])
table(t, 'a damaged line frees nothing, and does no harm to the next line', DAMAGED, damage => {
  const { remember, ownerOf, memory } = newWorkspace()
  remember('a')
  fs.writeFileSync(memory, DAMAGE[damage](fs.readFileSync(memory, 'utf8')))
  remember('b')
  return [ownerOf('a'), ownerOf('b')]
})

check('losing the memory only protects more', 'older-file', ({ remember, ownerOf, memory }) => {
  remember('a')
  fs.rmSync(memory)
  return ownerOf('a')
})

check('no file is made for nothing, and an unchanged file gets no second line', [false, ['/a', '/b']], ({ remember, memory, names }) => {
  remember()
  const exists = fs.existsSync(memory)
  remember('a')
  remember('a', 'b')
  return [exists, names()]
})

const LINKS = [
  ['made by a run', 'symlinkSync'],
  ['made by a run', 'linkSync'],
]
table(t, 'the memory is never written through a link to another file', LINKS, link => {
  const { at, remember, memory } = newWorkspace()
  fs[link](at('b'), memory)
  remember('a')
  return fs.readFileSync(at('b'), 'utf8')
})

check('once the memory is too long, only the lines that still hold are kept', '/a /b', ({ at, remember, memory, names }) => {
  project.write({ [at('edited')]: '' })
  remember('a', 'edited')
  fs.appendFileSync(at('edited'), 'by hand')
  fs.appendFileSync(memory, '\n["/gone","1 2 3"]'.repeat(2 * MAX_REMEMBERED))
  remember('b')
  return [...new Set(names())].join(' ')
})
