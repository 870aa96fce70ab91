import fs from 'node:fs'
import t from 'tap'
import { needs } from '../support/machine.mjs'
import { emptyScratch, symlink } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table, throws } from '../support/table.mjs'

const { addToList, changeSetting } = await source('settings/edit')

const project = emptyScratch(t)

function edited(text, edit, name = 'a.json') {
  edit(project.write({ [name]: text }).path(name))
  return project.read(name)
}

const LAYOUTS = [
  ['{ "home": "scratch", "a": [1,2] }', '{ "a": [1,2] }'],
  ['{\n  "home": "scratch",\n  "a": [1,  2]\n}', '{\n  "a": [1,  2]\n}'],
  ['{\n  "home": "scratch",\n  "a": 1 // note\n}\n', '{\n  "a": 1 // note\n}\n'],
  ['{\r\n\t"home": "scratch",\r\n\t"a": 1\r\n}', '{\r\n\t"a": 1\r\n}'],
  ['{\n    "home": "scratch"\n}', '{\n    "home": "real"\n}'],
  ['{\n  "writefence": {\n    "home": "scratch"\n  },\n  "a": 1\n}', '{\n  "a": 1\n}', 'package.json'],
]
table(t, 'a file keeps its comments and its layout', LAYOUTS, (text, name) =>
  edited(text, file => changeSetting(file, ['home'], 'scratch'), name),
)

const LISTS = [
  [{ allow: ['new'] }, '{}'],
  [{ allow: ['old', 'new'] }, '{ "allow": "old" }'],
  [{ allow: ['old', 'new'] }, '{ "allow": ["old"] }'],
  [{ allow: 1, writefence: { allow: ['old', 'new'] } }, '{ "allow": 1, "writefence": { "allow": "old" } }', 'package.json'],
  [throws(/line 1/), '{ "allow": '],
]
table(t, 'a list keeps its entries', LISTS, (text, name) => JSON.parse(edited(text, file => addToList(file, 'allow', 'new'), name)))

project.write({ 'real.json': '{}', 'link.json': symlink('real.json') })
fs.chmodSync(project.path('real.json'), 0o666)
changeSetting(project.path('link.json'), ['redirect', 'A'], 'a')
t.strictSame(
  [JSON.parse(project.read('real.json')), fs.statSync(project.path('real.json')).mode & 0o777, fs.readdirSync(project.dir).sort()],
  [{ redirect: { A: 'a' } }, 0o666, ['a.json', 'link.json', 'package.json', 'real.json']],
  "a link's target is edited and keeps its mode, and no temp file is left",
)

t.test('a file keeps its owner and its other names', needs('root'), async t => {
  fs.chownSync(project.path('real.json'), 4321, 4321)
  changeSetting(project.path('real.json'), ['home'], 'real')
  t.match(fs.statSync(project.path('real.json')), { uid: 4321, gid: 4321 })
  fs.linkSync(project.path('real.json'), project.path('twin.json'))
  changeSetting(project.path('real.json'), ['home'], 'scratch')
  t.match(project.read('twin.json'), 'scratch')
})
