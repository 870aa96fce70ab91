import { appendEvent } from '../journal/events.js'
import { record } from '../journal/journal.js'
import { CHAIN_VARIABLE, inheritedToken } from '../protocol/environment.js'
import { LEVELS, type RecordFields } from '../protocol/record.js'
import { parseChain } from '../protocol/spawn-chain.js'
import { headersIn } from '../protocol/token.js'
import { realEnv } from '../system/builtins.js'

/** Records that this Node runs without the hook. All that it calls must keep to what Node 10 has. */
export function noteOldNode(): void {
  const token = inheritedToken(realEnv)
  const fields: RecordFields = {
    level: LEVELS.warn,
    event: 'spawn',
    layer: 'hook',
    op: 'spawn',
    command: ['node', process.argv[1] ?? ''].join(' ').trim(),
    spawnedAt: parseChain(realEnv[CHAIN_VARIABLE])?.sites,
    msg: `this command ran without the hook: it needs Node 20, and got ${process.version}`,
  }
  const runs = token === undefined ? [] : headersIn(token).filter(run => !run.hasKernelLayer)
  for (const run of runs) appendEvent(run, { type: 'events-missing' })
  record(runs.map(run => [run, { ...fields, project: run.project }]))
}
