import { headersIn, TRAIL_VARIABLE } from '../inherit/environment.js'
import { parseTrail } from '../inherit/trail.js'
import { record } from '../journal/journal.js'
import { LEVELS, type Draft } from '../journal/record.js'
import { realEnv } from '../system/intrinsics.js'

/** Records that this Node runs without the hook. All that it calls must keep to what Node 10 has. */
export function noteOldNode(): void {
  const token = realEnv.WRITEFENCE_RUN ?? /writefence~([\w.~-]+)/.exec(realEnv.NODE_OPTIONS ?? '')?.[1]
  const draft: Draft = {
    level: LEVELS.warn,
    event: 'spawn',
    layer: 'hook',
    op: 'spawn',
    command: ['node', process.argv[1] ?? ''].join(' ').trim(),
    spawnedAt: parseTrail(realEnv[TRAIL_VARIABLE])?.sites,
    msg: `this command ran without the hook: it needs Node 20, and got ${process.version}`,
  }
  const runs = token === undefined ? [] : headersIn(token).filter(run => !run.kernel)
  record(runs.map(run => ({ run, draft: { ...draft, project: run.project } })))
}
