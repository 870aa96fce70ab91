import type { RunStart } from '../protocol/run.js'
import { pid } from '../system/builtins.js'
import { allProcesses, pidNamespaceOf, processState, startedBefore } from '../system/processes.js'

/** A process from before the run that a signal to `target` would reach. As for kill(2), 0 and below mean groups. */
export function olderProcess(target: number, caller: number | undefined, { first }: RunStart): number | undefined {
  // A pid namespace other than the root's was made during the run, and so were its processes.
  if (!first || pidNamespaceOf(caller ?? 'self') !== first.namespace) return undefined
  const group = target === 0 ? processState(caller ?? pid)?.group : -target
  return (target > 0 ? [target] : allProcesses()).find(candidate => {
    const state = processState(candidate)
    return state && (target > 0 || target === -1 || state.group === group) && startedBefore(state, first)
  })
}
