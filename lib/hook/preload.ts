import { HANDOVER_VARIABLE, inheritedToken, TRAIL_VARIABLE } from '../inherit/environment.js'
import { installedFence } from '../inherit/fence.js'
import { realEnv } from '../system/intrinsics.js'
import { type SaveCode } from './code-cache.js'
import { installHook } from './install.js'
import { rehearseAndSave } from './rehearse.js'
import type * as Root from './root.js'
import { threadInheritance, type Inheritance } from './threads.js'

/** What our `--require` does in every descendant. `saveCode` keeps the compiled code for later ones. */
export function joinRun(saveCode?: SaveCode): void {
  const inheritance = installedFence() ? undefined : findInheritance()
  if (!inheritance) return
  installHook(inheritance, true)
  if (saveCode) rehearseAndSave(inheritance.token, saveCode)
  if (realEnv[HANDOVER_VARIABLE] !== undefined) (require('./root.cjs') as typeof Root).takeOver()
}

export function findInheritance(): Inheritance | undefined {
  const fromThread = threadInheritance()
  const token = fromThread ? undefined : inheritedToken(realEnv)
  return token === undefined ? fromThread : { token, trail: realEnv[TRAIL_VARIABLE] }
}
