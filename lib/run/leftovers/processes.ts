// Ends the processes that have outlived a run. Each is known by its pid and its start time, so that a reused pid is never signalled.
import type { RunHeader } from '../../protocol/run.js'
import { quietly } from '../../system/builtins.js'
import { allProcesses, argumentsOf, lineage, processState, startedBefore, type ProcessState } from '../../system/processes.js'
import { carriesRun, isToolsHelper } from '../survivors.js'

const [SIGKILL, SIGTERM] = [9, 15]
/** Each signal, with how many milliseconds a process then gets to be gone. */
const WAITS = [
  [SIGTERM, 2000],
  [SIGKILL, 1000],
] as const
const STEP_MS = 5

/** In a root `process.kill` may be a test's stub by now. */
const { _kill: rawKill } = process as unknown as { _kill: (pid: number, signal: number) => number }

const isStillThere = ({ pid, ticks }: ProcessState): boolean => processState(pid)?.ticks === ticks

/** Ends each survivor, with all that it has started. Returns the pids of those that are still there. */
export function endProcesses(run: RunHeader, survivors: ProcessState[], pause: (ms: number) => void): number[] {
  const [{ first, olderChildren }, { root }] = [run.start, run]
  // The root also adopts the orphans of its older children. So if it had any, being its child proves nothing.
  const isProven = (one: ProcessState): boolean => olderChildren?.length === 0 || carriesRun(one.pid, run)
  let targets = survivors.filter(one => first && one.pid !== root.pid && !startedBefore(one, first) && isProven(one))
  for (const [signal, limit] of WAITS) {
    targets = withDescendants(targets.filter(isStillThere), root.pid)
    for (const one of targets) if (isStillThere(one)) quietly(() => rawKill(one.pid, signal))
    for (let waited = 0; waited < limit && targets.some(isStillThere); waited += STEP_MS) pause(STEP_MS)
  }
  return survivors.filter(isStillThere).map(({ pid }) => pid)
}

function withDescendants(tops: ProcessState[], root: number): ProcessState[] {
  const pids = new Set(tops.map(({ pid }) => pid))
  const isBelow = (pid: number): boolean => {
    const members = lineage(pid, root)
    const top = members.findIndex(member => pids.has(member))
    return top > 0 && !members.slice(0, top).some(member => isToolsHelper(argumentsOf(member).join(' ')))
  }
  const below = tops.length === 0 ? [] : allProcesses().filter(pid => !pids.has(pid) && isBelow(pid))
  return [...tops, ...below.flatMap(pid => processState(pid) ?? [])]
}
