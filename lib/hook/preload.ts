import { HANDOVER_VARIABLE, headersIn, inheritedToken, TRAIL_VARIABLE } from '../run/environment.js'
import { installedFence } from '../run/fence.js'
import { LEVELS } from '../run/record.js'
import { parseTrail } from '../run/trail.js'
import { record } from '../run/journal.js'
import { nodeMajor, realEnv } from '../system/intrinsics.js'
import { installHook } from './install.js'
import type * as Root from './root.js'
import { threadInheritance, type Inheritance } from './threads.js'

export const OLDEST_NODE = 20

/** What our `--require` does in every descendant. */
export function joinRun(): void {
  if (nodeMajor < OLDEST_NODE) return noteOldNode()
  if (installedFence()) return
  const inheritance = findInheritance()
  if (!inheritance) return
  installHook(inheritance, true)
  if (realEnv[HANDOVER_VARIABLE] !== undefined) (require('./root.cjs') as typeof Root).takeOver()
}

export function findInheritance(): Inheritance | undefined {
  const fromThread = threadInheritance()
  const token = fromThread ? undefined : inheritedToken(realEnv)
  return token === undefined ? fromThread : { token, trail: realEnv[TRAIL_VARIABLE] }
}

/** This must run on any Node at all, so it keeps to what the oldest have. */
function noteOldNode(): void {
  const token = realEnv.WRITEFENCE_RUN ?? /writefence~([\w.~-]+)/.exec(realEnv.NODE_OPTIONS ?? '')?.[1]
  const msg = `this command ran without the hook: it needs Node ${OLDEST_NODE}, and got ${process.version}`
  const command = ['node', process.argv[1] ?? ''].join(' ').trim()
  const spawnedAt = parseTrail(realEnv[TRAIL_VARIABLE])?.sites
  const runs = token === undefined ? [] : headersIn(token).filter(run => !run.kernel)
  record(
    runs.map(run => ({
      run,
      draft: { level: LEVELS.warn, event: 'spawn', layer: 'hook', op: 'spawn', project: run.project, command, spawnedAt, msg },
    })),
  )
}
