// What keeping files for `writefence undo` costs. Each side is set against the same run with "undo": false.
import fs from 'node:fs'
import { CLI, NODE } from '../test/support/machine.mjs'
import { HOOK } from '../test/support/project.mjs'
import { environment, execute, medians, project, timed } from './measure.mjs'
import { figure, ratio } from './table.mjs'

const AGAINST = '`"undo": false`'
const filled = (count, nameOf, size) => Object.fromEntries(Array.from({ length: count }, (_, n) => [nameOf(n), String(n).padEnd(size)]))

async function compare(title, rounds, place, command, NODE_OPTIONS) {
  const side = WRITEFENCE_UNDO => timed(place, command, { ...environment(place, NODE_OPTIONS), WRITEFENCE_UNDO })
  const { on, off } = await medians(rounds, { on: side('1'), off: side('0') })
  ratio(title, AGAINST, on, off, 'ms')
}

export async function undo() {
  const small = project(undefined, { 'own.cjs': "require('fs').writeFileSync('own', ''); require('fs').rmSync('own')" })
  await compare('A run that changes no older file', 101, small, [NODE, 'own.cjs'], HOOK)
  small.write({
    'older.cjs': "for (let n = 0; n < 500; n++) require('fs').appendFileSync('data/' + n, 'x')",
    ...filled(500, n => `data/${n}`, 40_000),
  })
  await compare('A run that changes 500 older files of 40 KB', 11, small, [NODE, CLI, 'run', '--allow', 'data', '--', NODE, 'older.cjs'])

  const large = project(
    undefined,
    filled(20_000, n => `src/${n % 200}/${n}.js`, 500),
  )
  large.git('add', 'src')
  large.write(filled(500, n => `notes/${n}`, 40_000))
  const title = 'A second run with an unseen program, among 20,000 tracked files and 500 others'
  await compare(title, 21, large, [NODE, CLI, 'run', '--kernel', 'off', '--', 'date'])

  small.write({
    'peak.cjs':
      "fs = require('fs'); fs.appendFileSync('big', 'x'); console.log(/VmHWM:\\s*(\\d+)/.exec(fs.readFileSync('/proc/self/status', 'utf8'))[1])",
  })
  const peak = megabytes => () => {
    fs.writeFileSync(small.path('big'), Buffer.alloc(megabytes * 1e6, 1))
    return (execute(small, [NODE, 'peak.cjs'], { ...environment(small, HOOK), WRITEFENCE_ALLOW: 'big' }) * 1024) / 1e6
  }
  const { one, many } = await medians(3, { one: peak(1), many: peak(500) })
  console.log(
    `| Peak memory when a file of 500 MB is kept | one of 1 MB | ${figure(many)} / ${figure(one)} MB | ${(many / one).toFixed(2)}× |`,
  )
}
