import fs from 'node:fs'
import t from 'tap'
import { emptyScratch, FOLDER, symlink } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table, throws } from '../support/table.mjs'

const { chooseStore, limitFrom, storesIn } = await source('undo/places')

const ORDERS = [
  ['/var/tmp /tmp', ['/tmp', '/var/tmp']],
  ['/tmp/mine /var/tmp /tmp', ['/tmp/mine', '/tmp', '/var/tmp']],
  ['/private/var/tmp /private/var/folders/a/T /private/tmp', ['/private/var/folders/a/T', '/private/tmp', '/private/var/tmp']],
]
table(t, 'a temp folder that the system soon empties comes last', ORDERS, folders =>
  storesIn(folders).join(' ').replaceAll(`/writefence-undo-${process.geteuid()}`, ''),
)

const project = emptyScratch(t, { new: FOLDER, 'own/store': FOLDER, 'open/store': FOLDER, 'linked/store': symlink('../own/store') })
fs.chmodSync(project.path('own/store'), 0o700)
fs.chmodSync(project.path('open/store'), 0o755)
const CHOICES = [
  ['new', ['new', 'own']],
  ['own', ['missing', 'open', 'linked', 'own']],
  ['own', ['new', 'own'], 'new'],
  [undefined, ['new', 'own'], '.'],
]
table(t, 'a store is a private folder, or can be made, and lies outside the checkout', CHOICES, (names, checkout) => {
  const stores = names.map(name => project.path(`${name}/store`))
  return names[stores.indexOf(chooseStore(stores, checkout && project.path(checkout)))]
})

const SIZES = [
  ...[undefined, '', ' '].map(text => [2 ** 30, text]),
  [64 * 1024, '64k'],
  [512 * 2 ** 20, ' 512M '],
  [10 * 2 ** 30, '10g'],
  ...['1.5g', '1.5 GB', '1536MiB'].map(text => [1.5 * 2 ** 30, text]),
  ...['0g', '100', '1,5g', '-1m', '1t', 'g'].map(text => [throws(/WRITEFENCE_UNDO_SIZE.*Give a size such as/), text]),
]
table(t, 'the limit is a size with a unit', SIZES, text => limitFrom({ WRITEFENCE_UNDO_SIZE: text }))
