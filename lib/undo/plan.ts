// Chooses what `writefence undo` does with each file. It looks at nothing but its arguments.
import { groupOf } from '../policy/sqlite-files.js'
import { basename } from '../system/paths.js'

export interface FileFacts {
  path: string
  /** It already is as it was before the run. */
  isBack: boolean
  /** Nobody has changed it since the run. */
  isAsLeft: boolean
  /** Why it can't be put back at all. */
  problem: string | undefined
}

export type Step = { action: 'put back' | 'none' } | { action: 'leave'; why: string }

export const CHANGED_SINCE = 'it may have been changed since that run. --force puts it back too'

/** Gives a step for each file, in the same order. A database and its companions go back together, or not at all. */
export function planUndo(files: FileFacts[], force: boolean): Step[] {
  const objections = new Map<string, { path: string; why: string }>()
  for (const { path, isBack, isAsLeft, problem } of files) {
    const why = isBack ? undefined : (problem ?? (isAsLeft || force ? undefined : CHANGED_SINCE))
    if (why !== undefined && (problem !== undefined || !objections.has(groupOf(path)))) objections.set(groupOf(path), { path, why })
  }
  return files.map(({ path, isBack }): Step => {
    const objection = objections.get(groupOf(path))
    if (isBack) return { action: 'none' }
    if (!objection) return { action: 'put back' }
    return {
      action: 'leave',
      why: objection.path === path ? objection.why : `it goes with ${basename(objection.path)}, and ${objection.why}`,
    }
  })
}
