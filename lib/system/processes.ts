// What Linux's /proc tells about a process. On other systems these functions find nothing.
import { pid, platform } from './builtins.js'
import { bytesOf } from './bytes.js'
import { list, lstat, O_PATH, pathsInside, readlink, readText, sameInode, withOpen } from './disk.js'
import { parsePairs } from './pairs.js'
import { join } from './paths.js'

export const MAX_PARENTS = 64

export function statusField(task: number, field: 'PPid' | 'Tgid' | 'NSpgid'): number {
  return Number(new RegExp(`^${field}:\\s*(\\d+)`, 'm').exec(readText(`/proc/${task}/status`) ?? '')?.[1])
}

export const argumentsOf = (target: number): string[] => (readText(`/proc/${target}/cmdline`) ?? '').replace(/\0+$/, '').split('\0')

/** The last of this process's arguments, with the bytes that are not UTF-8, each of which Node has replaced with U+FFFD. */
export function withOriginalBytes(args: string[]): string[] {
  if (!args.some(arg => arg.includes('\ufffd'))) return args
  const originals = (readText('/proc/self/cmdline') ?? '').split('\0').slice(-args.length - 1, -1)
  // Node's `--title` writes over them.
  return originals.map(arg => bytesOf(arg).toString()).join('\0') === args.join('\0') ? originals : args
}

/** The environment that the process was started with. */
export const environmentOf = (target: number | 'self'): Record<string, string | undefined> =>
  parsePairs(readText(`/proc/${target}/environ`)?.split('\0') ?? [])

/** What a process has open: paths, and texts like `socket:[1234]`. */
export const openPaths = (target: number): string[] => pathsInside(`/proc/${target}/fd`).flatMap(link => readlink(link) ?? [])

/** A process and its ancestors, nearest first, up to `root`. */
export function lineage(start: number, root: number): number[] {
  const members = [start]
  for (let member = start; platform === 'linux' && member !== root && members.length < MAX_PARENTS;) {
    member = statusField(member, 'PPid')
    if (!(member > 1)) break
    members.push(member)
  }
  return members
}

export interface ProcessState {
  pid: number
  group: number
  /** When it started, in hundredths of a second since the machine did. */
  ticks: number
}

/** Undefined if the process has ended. */
export function processState(target: number): ProcessState | undefined {
  const stat = readText(`/proc/${target}/stat`)
  // The fields are counted from the end of the program's name, which may hold spaces.
  const fields = stat?.slice(stat.lastIndexOf(')') + 2).split(' ')
  return fields && !/^[ZX]?$/.test(fields[0] ?? '') ? { pid: target, group: Number(fields[2]), ticks: Number(fields[19]) } : undefined
}

/** The children of one of this process's threads. Undefined if the kernel keeps no such lists. */
export function childrenOf(thread: number | string): number[] | undefined {
  return readText(`/proc/self/task/${thread}/children`)?.split(' ').map(Number).filter(Boolean)
}

export const allProcesses = (): number[] => list('/proc').map(Number).filter(Boolean)

export const startedBefore = (one: Omit<ProcessState, 'group'>, other: Omit<ProcessState, 'group'>): boolean =>
  one.ticks < other.ticks || (one.ticks === other.ticks && one.pid < other.pid)

/** The number of a process's pid namespace. A pid means nothing outside it. */
export const pidNamespaceOf = (target: number | 'self'): string => /\d+/.exec(readlink(`/proc/${target}/ns/pid`) ?? '')?.[0] ?? '0'

/** The mount points that this process sees, with their file systems' types. */
export function mounts(): Array<{ path: string; type: string }> {
  return [...(readText('/proc/self/mountinfo') ?? '').matchAll(/^(?:\S+ ){4}(\S+) .*? - (\S+)/gm)].map(([, path = '', type = '']) => ({
    path: path.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(parseInt(octal, 8))),
    type,
  }))
}

/** The path of the folder behind a link in /proc, such as a process's `cwd`, even if it is too long to be read or was removed. */
export function folderBehind(link: string): string | undefined {
  const target = readlink(link)
  if (target !== undefined) return target.startsWith('/') ? withoutDeletedMark(target) : undefined
  const self = lstat(`${link}/.`)
  const name = self && list(`${link}/..`).find(entry => sameInode(lstat(`${link}/../${entry}`), self))
  if (name === undefined) return undefined
  const above = withOpen(`${link}/..`, O_PATH, fd => folderBehind(`/proc/self/fd/${fd}`))
  return above && join(above, name)
}

export const DELETED_MARK = ' (deleted)'

const withoutDeletedMark = (path: string): string =>
  path.endsWith(DELETED_MARK) && !lstat(path) ? path.slice(0, -DELETED_MARK.length) : path

/** The process that a thread belongs to. Without a thread, this one. */
export const processOf = (thread: number | undefined): number => (thread === undefined ? pid : statusField(thread, 'Tgid') || thread)
