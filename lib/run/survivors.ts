// A process that outlives its run stays fenced, but what it does comes too late for the summary. So the summary names the process.
import { commandText } from '../protocol/command-text.js'
import { warning, type RecordFields } from '../protocol/record.js'
import type { RunHeader } from '../protocol/run.js'
import { findChain, testOf } from '../protocol/spawn-chain.js'
import { pause } from '../system/builtins.js'
import { readText } from '../system/disk.js'
import { allProcesses, argumentsOf, processState, statusField } from '../system/processes.js'
import type { RootProgress } from '../undo/ending.js'

/** Helpers that end with their parent or a moment after it, and tools' own daemons. Nobody has to do anything about these. */
const EXPECTED = [
  /writefence-(?:standby|signal-probe|watcher|judge)|esbuild\S* --service=|js-debug.*watchdog/,
  /update-notifier[\\/]check\.js|prisma[\\/]build[\\/]child|telemetry[\\/]detached-flush/,
  /GradleDaemon|KotlinCompileDaemon|\bwatchman\b|fsmonitor--daemon|turbo\S* (?:\S+ )*daemon|nx[\\/].*daemon/,
]
/** A process that was just killed takes a moment to go. */
export const GRACE_MS = 150
const STEP_MS = 5

export const carriesRun = (target: number, { id }: RunHeader): boolean => readText(`/proc/${target}/environ`)?.includes(`~${id}.`) === true

/** The processes that carry this run in their environment, or are the root's new children. A launcher may know those. Only Linux can list them. */
export function processesOf(header: RunHeader, children?: number[]): number[] {
  const { start, root } = header
  if (!start.first) return []
  const lastPid = Number(readText('/proc/loadavg')?.split(' ')[4])
  const isNewer = (target: number): boolean => target !== root.pid && (target > root.pid || lastPid < root.pid)
  const isRuns = (target: number): boolean => isNewer(target) && (carriesRun(target, header) || statusField(target, 'PPid') === root.pid)
  return (children ?? allProcesses().filter(isRuns)).filter(target => !start.olderChildren?.includes(target))
}

export const isToolsHelper = (command: string): boolean => EXPECTED.some(pattern => pattern.test(command))

/** Whether a process of the run is still there, and is none of the expected helpers. */
const mayStillWrite = (target: number): boolean => processState(target) !== undefined && !isToolsHelper(argumentsOf(target).join(' '))

export const progressWith = (survivors: number[]): RootProgress => (survivors.some(mayStillWrite) ? 'outlived' : 'over')

export function survivorWarnings(header: RunHeader, candidates: number[]): RecordFields[] {
  let left = candidates.filter(mayStillWrite)
  for (let waited = 0; left.length > 0 && waited < GRACE_MS; waited += STEP_MS) {
    pause(STEP_MS)
    left = left.filter(mayStillWrite)
  }
  const msg = `this process outlived the run. ${whatFollows(header)}. Have the test that started it stop it`
  return left.map(target => {
    const chain = findChain(target, header.root.pid)
    const command = commandText(argumentsOf(target))
    return { ...warning('hook', msg), op: 'outlived', pid: target, command, spawnedAt: chain.sites, ...testOf(chain) }
  })
}

function whatFollows(header: RunHeader): string {
  // Under Yama only an ancestor may read a process's memory, and the standby supervisor is none.
  const yama = header.hasKernelLayer && Number(readText('/proc/sys/kernel/yama/ptrace_scope')) > 0 && process.geteuid?.() !== 0
  const fence = yama ? 'With kernel.yama.ptrace_scope set, only the hook still fences it' : 'It stays fenced'
  return `${fence}, but what it does from now on ${header.log === undefined ? 'is not reported unless "log" is set' : 'goes to the log only'}`
}
