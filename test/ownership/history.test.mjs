// Two histories stand for two processes of a run. They share a real ledger in a scratch folder.
import fs from 'node:fs'
import path from 'node:path'
import t from 'tap'
import { emptyScratch, FOLDER } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { History, listWorkspace, lstat, RUN_FILES, runFilePath, takeInventory } = await source(
  'ownership/history',
  'ownership/inventory',
  'journal/run-files',
  'protocol/run',
  'system/disk',
)

const project = emptyScratch(t)
const NO_DESCRIPTOR = { fd: -1, ino: -1 }

/** A new run in a workspace of its own. It started so long ago that by its times every file is new. */
function newRun() {
  const [workspace, folder] = ['workspace-', 'run-'].map(name => fs.mkdtempSync(project.path(name)))
  for (const name of RUN_FILES) fs.writeFileSync(runFilePath(folder, name), '')
  const start = { started: 1, workspace, isWorker: false, lowersBirth: false }
  const header = { start, folder, root: { pid: process.pid, files: Object.fromEntries(RUN_FILES.map(name => [name, NO_DESCRIPTOR])) } }
  const [writer, reader] = [1, 2].map(() => new History(start, header, false, t.fail))
  const at = name => path.join(workspace, name)
  return {
    header,
    writer,
    reader,
    at,
    ledger: runFilePath(folder, 'ledger'),
    write: (name, contents = '') => project.write({ [at(name)]: contents }),
    /** One process is about to make a call. */
    enter: (type, name) => writer.append({ type, path: at(name) }, lstat(at(name))),
    /** What the other process makes of the file. */
    ownerOf: name => reader.ownerOf({ path: at(name), entry: lstat(at(name)) }),
  }
}

/** Takes the steps in a new run, and checks what they give. */
const check = (title, wanted, steps) => t.strictSame(steps(newRun()), wanted, title)
const typesIn = ledger =>
  fs
    .readFileSync(ledger, 'utf8')
    .split('\n')
    .filter(Boolean)
    .map(line => JSON.parse(line).type)

check("a name is the run's own in every process, even before its call has ended", ['made', 'made', 'older-file'], run => {
  const call = run.enter('made', 'a')
  run.write('a')
  run.write('b')
  const during = run.ownerOf('a')
  call.end(false)
  return [during, run.ownerOf('a'), run.ownerOf('b')]
})

check('a name is taken back when its call fails, so a file that someone puts there later is protected', 'older-file', run => {
  run.enter('made', 'a').end(true)
  run.write('a')
  return run.ownerOf('a')
})

check('a call that fails after it has made its file keeps the name', [false, true, 'made'], run => {
  const call = run.enter('made', 'a')
  const before = call.hasHappened()
  run.write('a')
  call.end(true)
  return [before, call.hasHappened(), run.ownerOf('a')]
})

check('a failed rename onto an older folder leaves that folder to its owner', [true, false], run => {
  run.write('a', FOLDER)
  const call = run.enter('made', 'a')
  const during = run.reader.isFreeFolder(run.at('a'))
  call.end(true)
  return [during, run.reader.isFreeFolder(run.at('a'))]
})

check('a file that is taken over is there already, so there is nothing to take back', [undefined, 'made'], run => {
  run.write('a')
  return [run.enter('took-over', 'a'), run.ownerOf('a')]
})

check('a file is free for a snapshot only until that call ends', ['snapshot', 'older-file'], run => {
  run.write('a.test.js')
  const call = run.enter('snapshot-started', 'a.test.js')
  const during = run.ownerOf('a.test.js')
  call.end(false)
  return [during, run.ownerOf('a.test.js')]
})

check('the ledger gets no line for what it says already', ['made', 'changed-older'], run => {
  run.write('older')
  const calls = [
    ['made', 'a'],
    ['made', 'a/b'],
    ['changed-older', 'older'],
    ['changed-older', 'older'],
  ]
  for (const [type, name] of calls) {
    run.writer.current()
    run.enter(type, name)
  }
  return typesIn(run.ledger)
})

check('the inventory is found even if it is taken after the first question', ['older-file', 'older-file', 'new-file'], run => {
  run.write('listed')
  const before = run.ownerOf('listed')
  takeInventory(run.header, () => listWorkspace(run.writer.current(), run.writer.lookups))
  run.write('later')
  return [before, run.ownerOf('listed'), run.ownerOf('later')]
})

/** The append fails, as on a full disk, since the descriptor is open only for reading. */
function failToAppend(run) {
  const fd = fs.openSync(run.ledger, 'r')
  run.header.root.files.ledger = { fd, ino: fs.fstatSync(fd).ino }
  run.enter('made', 'a')
  fs.closeSync(fd)
  run.header.root.files.ledger = NO_DESCRIPTOR
}
const removeLedger = run => fs.rmSync(run.ledger)
const loseNothing = () => {}

const LOSSES = [
  [[true, 'made-unseen'], failToAppend],
  [[true, 'made-unseen'], removeLedger],
  [[false, 'older-file'], loseNothing],
]
table(t, 'a lost event is noticed, and only then do the times of a new file free it', LOSSES, lose => {
  const run = newRun()
  lose(run)
  run.write('a')
  return [run.reader.current().isMissingEvents, run.ownerOf('a')]
})

check('outside a run nothing is entered, and only outputs are free', [undefined, false, true], ({ header, at }) => {
  const history = new History(header.start, undefined, false, t.fail)
  return [history.append({ type: 'made', path: at('a') }), history.isFreeFolder(at('a')), history.isFreeFolder(at('dist'))]
})
