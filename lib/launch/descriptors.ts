import type * as Inspector from 'node:inspector'
import { fstat, isFile, list, readlink } from '../system/disk.js'
import { ipcChannel } from '../system/internals/bindings.js'
import { builtin, platform, realEnv, windows } from '../system/builtins.js'
import { environmentOf, openPaths } from '../system/processes.js'

/**
 * Lists the descriptors above 2 that this process was started with. Node marks them all close-on-exec, so they are
 * told from Node's own by their kind. This has to be called before writefence opens anything.
 */
export function inheritedDescriptors(): number[] {
  if (windows) return []
  const open = list(platform === 'linux' ? '/proc/self/fd' : '/dev/fd').map(Number)
  if (platform !== 'linux') return open.filter(fd => fd > 2 && isFile(fstat(fd)))
  const targets = open.map(fd => (fd > 2 ? readlink(`/proc/self/fd/${fd}`) : undefined))
  let ofParent: string[] | undefined
  const parentHas = (target: string): boolean => (ofParent ??= openPaths(process.ppid)).includes(target)
  return open.filter((_, index) => {
    const target = targets[index]
    if (target === undefined) return false
    // Node's own are event descriptors, and pipes of which it holds both ends. A jobserver's pipe looks the same, but the parent has it too.
    const looksLikeNodesOwn =
      target.startsWith('anon_inode:') || (target.startsWith('pipe:') && targets.indexOf(target) !== targets.lastIndexOf(target))
    return !looksLikeNodesOwn || (target.startsWith('pipe:') && parentHas(target))
  })
}

/** If this process was started by `fork`, Node has taken the IPC channel and its variables. They are meant for the command. */
export function leaveChannelToCommand(): void {
  const channel = ipcChannel()
  if (platform !== 'linux' || !channel) return
  channel.readStop()
  const { NODE_CHANNEL_SERIALIZATION_MODE = 'json' } = environmentOf('self')
  Object.assign(realEnv, { NODE_CHANNEL_FD: String(channel.fd), NODE_CHANNEL_SERIALIZATION_MODE })
}

/** With `--inspect` in NODE_OPTIONS, this process has taken the port that is meant for the command. */
export function leaveInspectorToCommand(): void {
  if (realEnv.NODE_OPTIONS?.includes('--inspect') && process.features.inspector) builtin<typeof Inspector>('inspector').close()
}
