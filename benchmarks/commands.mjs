// What it costs to judge a command before it starts, and to clean up after a run.
import fs from 'node:fs'
import { NODE } from '../test/support/machine.mjs'
import { HOOK } from '../test/support/project.mjs'
import { environment, execute, medians, project, timed } from './measure.mjs'
import { ratio } from './table.mjs'

const FOLDERS = 10_000
const SPAWNS = `const { spawnSync } = require('child_process'), times = []
for (let n = 0; n < 300; n++) {
  const start = performance.now()
  spawnSync(process.argv[2], { shell: process.argv[2].includes(' ') })
  times.push(performance.now() - start)
}
console.log(times.sort((a, b) => a - b)[150])`
const LEAVE = `const fs = require('fs'), tmp = require('os').tmpdir()
for (let n = 0; n < ${FOLDERS}; n++) fs.writeFileSync(fs.mkdtempSync(tmp + '/case-') + '/a', 'x')
console.log(Date.now())`

export async function commands() {
  const place = project(undefined, { 'spawns.cjs': SPAWNS, 'leave.cjs': LEAVE })
  for (const [title, line] of Object.entries({ 'A spawn of `true`': 'true', 'A shell line of two commands': 'cd src && ls | wc -l' })) {
    const side = options => () => Number(execute(place, [NODE, 'spawns.cjs', line], environment(place, options)))
    const { fenced, bare } = await medians(9, { fenced: side(HOOK), bare: side() })
    ratio(`${title}, under the hook`, 'unfenced', fenced, bare, 'ms')
  }

  const leave = options => Number(execute(place, [NODE, 'leave.cjs'], { ...environment(place, options), WRITEFENCE_LEFTOVERS: 'clean' }))
  const { clean, rm } = await medians(7, {
    // This counts from the end of the script to the end of the run.
    clean: () => -leave(HOOK) + Date.now(),
    rm() {
      leave()
      const folders = fs.readdirSync(place.temp).filter(name => name.startsWith('case-'))
      return timed(place, ['rm', '-rf', ...folders.map(name => `${place.temp}/${name}`)])()
    },
  })
  ratio('Removing 10,000 temp folders, with `"leftovers": "clean"`', '`rm -rf`', clean, rm, 'ms')
}
