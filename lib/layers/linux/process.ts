// Reads from /proc what the kernel layer needs to know about the run's processes.
import type { WriterFields } from '../../engine/writer.js'
import { commandText } from '../../protocol/command-text.js'
import { findChain, testOf } from '../../protocol/spawn-chain.js'
import { list, readlink, readText } from '../../system/disk.js'
import { argumentsOf, childrenOf, environmentOf, lineage, processOf } from '../../system/processes.js'

export function describeWriter(thread: number, root: number): WriterFields {
  const pid = processOf(thread)
  const args = argumentsOf(pid)
  const chain = findChain(pid, root)
  return {
    pid,
    program: readlink(`/proc/${pid}/exe`),
    command: commandText(args),
    ancestry: lineage(pid, root)
      .filter(member => member !== pid && member !== root)
      .map(member => commandText(argumentsOf(member))),
    spawnedAt: chain.sites,
    parents: chain.parents,
    ...testOf(chain),
    inheritsTest: true,
    env: environmentOf(pid),
    script: args[1]?.startsWith('/') ? args[1] : undefined,
  }
}

/** Whether the thread is known to have left the system call with this number. A thread that is running may still be in it. */
export function hasLeftCall(thread: number, number: number | undefined): boolean {
  const state = readText(`/proc/${thread}/syscall`)
  return state === undefined || (!state.startsWith('running') && parseInt(state, 10) !== number)
}

/** Returns undefined if the kernel keeps no lists of children. */
export function ownChildren(): number[] | undefined {
  return childrenOf(process.pid) && list('/proc/self/task').flatMap(thread => childrenOf(thread) ?? [])
}
