// A program's times are in milliseconds from the moment at which the file was changed.
import fs from 'node:fs'
import t from 'tap'
import { emptyScratch } from '../support/project.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { Suspects } = await source('run/suspects')

const project = emptyScratch(t, { 'data/a.txt': 'changed' })
const FILE = project.path('data/a.txt')

/** A program without an end is still running. */
const program = (command, start, end, spawnedAt = ['test/a.test.js:1']) => ({ command, start, end, spawnedAt })

function after(programs, changedPath = FILE) {
  const [suspects, changed] = [new Suspects(), fs.lstatSync(changedPath).ctimeMs]
  for (const { command, start, end, spawnedAt } of programs) {
    suspects.apply({ type: 'program-started', key: command, time: changed + start, command, spawnedAt, test: 'saves' })
    if (end !== undefined) suspects.apply({ type: 'program-ended', key: command, time: changed + end })
  }
  return suspects
}
const commandsOf = suspects => suspects.map(({ command }) => command)
const check = (title, rows) => table(t, title, rows, (...programs) => commandsOf(after(programs).of(FILE)))

check('a program is a suspect if it was running when the file changed', [
  [['sh'], program('sh', -100, 100)],
  [['sh'], program('sh', -100)],
  [[], program('sh', -100, -50)],
  [[], program('sh', 50, 100)],
])

check("a file's clock may lag by 10 ms, and a program's end may be rounded down", [
  [['sh'], program('sh', 9)],
  [[], program('sh', 11)],
  [['sh'], program('sh', -100, -0.5)],
  [[], program('sh', -100, -2)],
])

check('the latest to start comes first, and at most four are named', [
  [['late', 'early'], program('early', -200), program('late', -100)],
  [['e', 'd', 'c', 'b'], ...['a', 'b', 'c', 'd', 'e'].map((command, order) => program(command, order - 100))],
])

check('a program that may have started too late comes after the others, and one with no call site comes last', [
  [['certain', 'doubtful'], program('doubtful', 5), program('certain', -100)],
  [['doubtful', 'npm'], program('npm', -100, undefined, []), program('doubtful', 5)],
])

t.strictSame(
  commandsOf(after([program('before', -200, -100), program('rm', -50, 50)], project.path('data')).of(project.path('data/gone/b.txt'))),
  ['rm'],
  'a removed file is dated by the nearest folder that is left',
)

const REMOVALS = [
  [['rm'], program('rm', -200, -100)],
  [['rm', 'npm'], program('npm', -300, undefined, []), program('rm', -200, -100)],
  [[], program('rm', 50, 100)],
]
table(t, 'if the folder has changed again since, each earlier program may have removed the file', REMOVALS, (...programs) =>
  commandsOf(after(programs).of(FILE, true)),
)

const HELPERS = [
  [['esbuild --service=1'], program('esbuild --service=1', -1900)],
  [[], program('esbuild --service=1', -2100, 100)],
  [[], program('server', -2100)],
  [['server'], program('server', -2100), true],
  [['make'], program('make', -2100, 100)],
]
table(t, 'a helper is no suspect after its first two seconds', HELPERS, (one, countsEndless = false) =>
  commandsOf(after([one]).of(FILE, false, countsEndless)),
)

const suspects = after([program('sh', -100)])
suspects.apply({ type: 'program-ended', key: 'unknown', time: 0 })
suspects.apply({ type: 'test-ended', testId: '1' })
t.strictSame(
  [suspects.programs.size, suspects.of(FILE)],
  [1, [{ command: 'sh', spawnedAt: ['test/a.test.js:1'], test: 'saves' }]],
  'a suspect has its command, call site and test, and other events change nothing',
)
