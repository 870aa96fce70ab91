// A row is what is known of a file's change, and then when things happened, in seconds from that change.
import fs from 'node:fs'
import t from 'tap'
import { emptyScratch } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { changedFiles, lstat, stampOfEntry } = await source('undo/changes', 'undo/format', 'system/disk')

const project = emptyScratch(t, { a: 'changed' })

function findingOn({ touched, since, until = Infinity, isSuspected = false, earlier, name = 'a' }) {
  const [path, changedAt] = [project.path(name), fs.statSync(project.path('a')).ctimeMs]
  const at = seconds => seconds && changedAt + seconds * 1000
  const kept = { path, mode: 0o100644, ino: 0, touched: at(touched) ?? 0, isFoundLater: touched === undefined }
  const ending = earlier && { time: at(earlier.time), stamps: earlier.hasFile ? [[path, 'the earlier stamp']] : [] }
  const stored = { ending: () => ending, copyOf: () => undefined }
  const [file] = changedFiles(stored, [kept], { since: at(since), until: at(until), isSuspected: () => isSuspected })
  return { '': 'unknown', [stampOfEntry(lstat(path))]: "the run's" }[file?.stamp] ?? file?.stamp ?? 'no change'
}
const check = (title, rows) => table(t, title, rows, findingOn)

check("a change that a layer announced is the run's for a minute, and not after the run's end", [
  ["the run's", { touched: -59 }],
  ['unknown', { touched: -61 }],
  ["the run's", { touched: -61, isSuspected: true }],
  ['unknown', { touched: -2, until: -1 }],
  ["the run's", { touched: -0.2, until: -1 }],
])

check("a change that no layer saw is the run's if an unseen program can have made it, or if the file is gone", [
  ["the run's", { isSuspected: true }],
  ['unknown', {}],
  ['unknown', { isSuspected: true, until: -1 }],
  ["the run's", { name: 'gone', until: -1 }],
])

const ENDED = { time: -5, hasFile: true }
check('what an earlier ending found stands, unless the run has been at the file since', [
  ['the earlier stamp', { touched: -10, earlier: ENDED }],
  ['the earlier stamp', { touched: -10, earlier: ENDED, name: 'gone' }],
  ['the earlier stamp', { touched: -10, earlier: ENDED, since: 1 }],
  ['the earlier stamp', { earlier: ENDED, since: -1 }],
  ["the run's", { touched: -1, earlier: ENDED }],
  ["the run's", { earlier: ENDED, since: -1, isSuspected: true }],
  ['no change', { touched: -10, earlier: { time: -5 } }],
  ['unknown', { earlier: { time: -5 } }],
])
