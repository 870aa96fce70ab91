// What /proc tells of a writer.
import { findTrail, lineage, statusField } from '../inherit/trail.js'
import { commandText } from '../journal/record.js'
import { type Writer } from '../run/runs.js'
import { list, readlink, readText } from '../system/disk.js'

export const processOf = (thread: number): number => statusField(thread, 'Tgid') || thread

const argumentsOf = (pid: number): string[] => (readText(`/proc/${pid}/cmdline`) ?? '').replace(/\0+$/, '').split('\0')

export function describeWriter(thread: number, root: number): Writer {
  const pid = processOf(thread)
  const args = argumentsOf(pid)
  const { sites, parents } = findTrail(pid, root)
  return {
    layer: 'kernel',
    pid,
    program: readlink(`/proc/${pid}/exe`),
    command: commandText(args),
    ancestry: lineage(pid, root)
      .filter(member => member !== pid && member !== root)
      .map(member => commandText(argumentsOf(member))),
    spawnedAt: sites,
    parents,
    script: args[1]?.startsWith('/') ? args[1] : undefined,
  }
}

export function hasOpen(thread: number, path: string): boolean {
  return list(`/proc/${thread}/fd`).some(fd => readlink(`/proc/${thread}/fd/${fd}`) === path)
}

/** Undefined where the kernel keeps no such lists. */
export function ownChildren(): number[] | undefined {
  if (readText('/proc/thread-self/children') === undefined) return undefined
  return list('/proc/self/task').flatMap(thread => readText(`/proc/self/task/${thread}/children`)?.match(/\d+/g)?.map(Number) ?? [])
}
