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

const CHANGED_SINCE = 'someone else may have changed it. --force puts it back too'

/** A part of a repository could hide newer commits. The index is left out, since a mere `git status` rewrites it. */
const repositoryOf = (path: string): string | undefined => /^(.*?[\\/]\.git[\\/])(?!index$)/.exec(path)?.[1]

/** Gives a step for each file, in the same order. A database and its companions go back together or not at all, and so does a repository. */
export function planUndo(files: FileFacts[], force: boolean): Step[] {
  const objections = new Map<string, { path: string; why: string }>()
  const object = (group: string, path: string, why: string): unknown => objections.has(group) || objections.set(group, { path, why })
  const changed = files.filter(({ isBack }) => !isBack)
  for (const { path, problem } of changed) if (problem !== undefined) object(groupOf(path), path, problem)
  for (const { path, isAsLeft } of force ? [] : changed) if (!isAsLeft) object(repositoryOf(path) ?? groupOf(path), path, CHANGED_SINCE)
  return files.map(({ path, isBack }): Step => {
    const objection = objections.get(groupOf(path)) ?? objections.get(repositoryOf(path) ?? path)
    if (isBack) return { action: 'none' }
    if (!objection) return { action: 'put back' }
    return {
      action: 'leave',
      why: objection.path === path ? objection.why : `it goes with ${basename(objection.path)}, and ${objection.why}`,
    }
  })
}
