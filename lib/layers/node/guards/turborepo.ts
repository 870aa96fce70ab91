// Turborepo caches a task that exits 0, and replays it without running it. A leak would then show in the first run only.
// So the topmost fenced process of each task fails if it, or a process below it, had a violation that fails the run.
import { ownViolations } from '../../../journal/own.js'
import { fingerprint } from '../../../system/bytes.js'
import { realEnv } from '../../../system/builtins.js'
import { failExitIf } from '../exit-status.js'
import type { Guard } from '../host.js'
import { isMainThread } from '../inheritance.js'

const CACHED = 'Turborepo may cache this task as passed, violations and all. Run it with --force next time'

export const turborepoGuard: Guard = {
  install(host) {
    const task = realEnv.TURBO_HASH && isMainThread() ? fingerprint(Buffer.from(realEnv.TURBO_HASH)) : undefined
    if (task === undefined || host.chain.task === task) return
    host.chain.task = task
    failExitIf(() => {
      const own = ownViolations(host.enforcer.token)
      const fails = own.some(({ action }) => action === 'blocked')
      if (own.length > 0 && !fails) host.enforcer.warn(CACHED, host.enforcer.runs.slice(-1))
      return fails
    })
  },
}
