import t from 'tap'
import { newFile, oldFile, START } from '../support/entries.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { mayNeedKeeping } = await source('undo/selection')

const doing = (action, entry, more) => ({ kind: 'path', path: '/app/a', action, entry, ...more })
const check = (title, rows) => table(t, title, rows, (outcome, reason, subject) => mayNeedKeeping({ subject, outcome, reason }, START))

check('an older entry may need keeping, whatever lets its change go ahead', [
  ...['user', 'remembered', 'output', 'snapshot'].map(reason => [true, 'free', reason, doing('change', oldFile())]),
  [true, 'noted', 'older-file', doing('remove', oldFile())],
  [true, 'protected', 'home', doing('land', oldFile())],
  [true, 'noted', 'older-file', { kind: 'known-older', path: '/app/.git/index' }],
])

check("times can mislead, so they don't rule out what is someone else's", [
  [true, 'noted', 'older-file', doing('change', newFile())],
  [false, 'free', 'user', doing('change', newFile())],
])

check('an absent name matters only if something older arrives there', [
  [false, 'protected', 'user', doing('change', undefined)],
  [false, 'free', 'absent', doing('land', undefined, { arriving: newFile() })],
  [true, 'free', 'absent', doing('land', undefined, { arriving: oldFile() })],
])

check("reads, connections, the run's own files and nobody's files need none", [
  ...['read', 'connect'].map(action => [false, 'protected', 'user', doing(action, oldFile())]),
  ...['made', 'own', 'temp', 'tool', 'device', 'git-index'].map(reason => [false, 'free', reason, doing('change', oldFile())]),
  [false, 'protected', 'older-process', { kind: 'process', pid: 1 }],
])
