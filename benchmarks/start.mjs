import { NODE } from '../test/support/machine.mjs'
import { HOOK } from '../test/support/project.mjs'
import { childEnvironment, environment, execute, medians, project, timed, underRun, underShadow } from './measure.mjs'
import { peers } from './peers.mjs'
import { figure, ratio } from './table.mjs'

export async function start() {
  const place = project(undefined, { 'one.cjs': "require('fs').writeFileSync('src/out.log', '')" })
  const node = env => timed(place, [NODE, 'empty.cjs'], env)
  const others = peers(place, 'empty.cjs')
  const ms = await medians(101, {
    bare: node(),
    require: node(environment(place, '--require=./nothing.cjs')),
    import: node(environment(place, '--import=./nothing.mjs')),
    child: node(await childEnvironment(place)),
    writer: timed(place, [NODE, 'one.cjs'], await childEnvironment(place)),
    root: node(environment(place, HOOK)),
    run: timed(place, underRun(NODE, 'empty.cjs')),
    shadow: timed(place, underShadow(place, NODE, 'empty.cjs')),
    ...Object.fromEntries(others.map(([name, command]) => [name, timed(place, command)])),
  })
  ratio("A fenced child's start", 'an empty `--require`', ms.child, ms.require, 'ms')
  ratio('A child that writes once', 'an empty `--require`', ms.writer, ms.require, 'ms')
  ratio("The root's start", 'an empty `--import`', ms.root, ms.import, 'ms')
  ratio('`writefence run` on an empty script', 'bare `node`', ms.run, ms.bare, 'ms')
  ratio('The same in shadow mode', 'plain `run`', ms.shadow, ms.run, 'ms')
  for (const [name] of others) ratio(`Peer: a start under ${name}`, 'bare `node`', ms[name], ms.bare, 'ms')
}

export async function memory() {
  // A child's `maxRSS` starts from its parent's. This figure does not.
  const place = project(undefined, {
    'peak.cjs':
      "const fs = require('fs'); fs.writeFileSync('src/out.log', 'x'); fs.writeSync(1, /VmHWM:\\s*(\\d+)/.exec(fs.readFileSync('/proc/self/status', 'utf8'))[1])",
  })
  const peak = env => () => (execute(place, [NODE, 'peak.cjs'], env) * 1024) / 1e6
  const { bare, child } = await medians(21, { bare: peak(environment(place)), child: peak(await childEnvironment(place)) })
  console.log(`| A child's peak memory | bare \`node\` | ${figure(child)} / ${figure(bare)} MB | +${figure(child - bare)} MB |`)
}
