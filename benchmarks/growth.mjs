import { NODE } from '../test/support/machine.mjs'
import { HOOK } from '../test/support/project.mjs'
import { childEnvironment, environment, execute, loop, manyRules, medians, project, timed, underRun } from './measure.mjs'
import { figure, heading } from './table.mjs'

const FLOOD = {
  'flood.cjs': `const fs = require('fs')
    for (let n = 0; n < process.argv[2]; n++) try { fs.writeFileSync('data/' + n, 'x') } catch {}
    console.log(/VmHWM:\\s*(\\d+)/.exec(fs.readFileSync('/proc/self/status', 'utf8'))[1])`,
  'many.cjs':
    "for (let n = 0; n < process.argv[2]; n++) require('child_process').spawn(process.execPath, ['flood.cjs', 500], { stdio: 'ignore' })",
}

const wholeRun = (place, args = ['empty.cjs'], status = 0) => timed(place, [NODE, ...args], environment(place, HOOK), status)
const withFiles = count => project(['data'], Object.fromEntries(Array.from({ length: count }, (_, n) => [`data/${n % 50}/${n}`, ''])))

const writeOpen = async place => {
  const ask = loop(place, [NODE, 'loop.cjs'], await childEnvironment(place))
  return () => ask('write')
}
const writingChild = async place =>
  timed(place.write({ 'one.cjs': "require('fs').writeFileSync('src/out.log', '')" }), [NODE, 'one.cjs'], await childEnvironment(place))
const deepTree = depth => timed(project(), underRun('sh', '-c', `mkdir -p ${'dd/'.repeat(depth)} && rm -r dd`))
const writerPeak = async count => {
  const place = project(['data'], FLOOD)
  const env = await childEnvironment(place)
  return () => (execute(place, [NODE, 'flood.cjs', count], env) * 1024) / 1e6
}

/** What is measured, the smaller size, the unit, the rounds, and the side for a size. */
const ROWS = [
  ['An empty run, by rules', 100, 'ms', 15, size => wholeRun(project(manyRules(size)))],
  ['A child that writes once, by rules', 100, 'ms', 21, size => writingChild(project(manyRules(size)))],
  ['A write-open, by rules', 500, 'µs', 41, size => writeOpen(project(manyRules(size)))],
  ['Making and removing a tree under `run`, by its depth', 80, 'ms', 5, deepTree],
  ['An empty run, by protected files', 1000, 'ms', 11, size => wholeRun(withFiles(size))],
  ['A run, by processes that make 500 violations each', 4, 'ms', 3, size => wholeRun(project(['data'], FLOOD), ['many.cjs', size], 1)],
  ["A writer's peak memory, by violations", 5000, 'MB', 3, writerPeak],
]

export async function growth() {
  heading('Measure', 'Sizes', 'Medians', 'Growth')
  for (const [title, size, unit, rounds, side] of ROWS) {
    const { small, large } = await medians(rounds, { small: await side(size), large: await side(size * 10) })
    console.log(`| ${title} | ${size} → ${size * 10} | ${figure(small)} → ${figure(large)} ${unit} | ${(large / small).toFixed(2)}× |`)
  }
}
