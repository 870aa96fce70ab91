// Turborepo caches a task that exits 0, and replays it without running it. A leak would then show in the first run only.
// So the topmost fenced process of each task fails if it, or a process below it, had a violation that fails the run.
import { ownViolations } from '../../journal/own.js'
import { fingerprint } from '../../system/bytes.js'
import { failExitIf } from './exit-status.js'
import type { Interceptor } from './interceptor.js'

export function guardTurborepoTask(interceptor: Interceptor, hash: string): void {
  const task = fingerprint(Buffer.from(hash))
  if (interceptor.admission.chain.task === task) return
  interceptor.admission.chain.task = task
  failExitIf(() => {
    const { token, runs } = interceptor.enforcer
    const own = ownViolations(token)
    const fails = own.some(({ action }) => action === 'blocked')
    if (own.length > 0 && !fails) interceptor.enforcer.warn(CACHED, runs.slice(-1))
    return fails
  })
}

const CACHED = 'Turborepo may cache this task as passed, violations and all. Run it with --force next time'
