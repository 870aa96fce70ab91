// Chooses the folders that get a private copy, and the free places inside them that stay real.
import type { Policy } from '../policy/policy.js'
import { resolve } from '../policy/resolve.js'
import { baseOf, isUsers, type Rule } from '../policy/rules.js'
import type { RunSettings } from '../protocol/run.js'
import { isFolder, isSocket, lstat, mayWrite, pathsInside, readText } from '../system/disk.js'
import { execPath } from '../system/builtins.js'
import { dirname, isWithin, upwards } from '../system/paths.js'

interface Step {
  path: string
  copy: boolean
}

/** These hold no files of their own, or only sockets and temp files. */
const NEVER_COPIED = ['/proc', '/sys', '/dev', '/run', '/tmp']

/** Outer folders come first, since each mount goes on top of the one before. */
export function planMounts(policy: Policy, { defaults, start }: RunSettings): Step[] {
  const uid = process.geteuid?.()
  const isMine = (folder: string): boolean => uid === 0 || lstat(folder)?.uid === uid
  const bases = (keep: (rule: Rule) => boolean): string[] => policy.rules.filter(keep).flatMap(rule => rule.patterns.map(baseOf))

  // The folder above a user's path is the one that is copied, so that the path itself can be removed or renamed.
  const usersPlaces = policy.rules
    .filter(rule => rule.effect === 'deny' && isUsers(rule))
    .flatMap(rule =>
      rule.patterns.map(pattern => (typeof pattern === 'string' && dirname(pattern) !== '/' ? dirname(pattern) : baseOf(pattern))),
    )
  // Under "wide" everything is protected. A user other than root can copy only what that user owns.
  const topFolders = defaults === 'wide' ? pathsInside('/') : []
  const around = defaults === 'wide' ? [start.workspace ?? '/', execPath].flatMap(path => upwards(path)) : []
  const everything = [...topFolders, ...around].filter(path => isMine(path) && !NEVER_COPIED.some(never => isWithin(path, never)))
  const copies = [...usersPlaces, ...bases(rule => rule.effect === 'deny' && !isUsers(rule))]
    .map(path => upwards(path).find(folder => isFolder(lstat(folder))) ?? '/')
    .concat(everything)
    .filter(folder => folder !== '/' && isFolder(lstat(folder)) && mayWrite(folder))

  // Temp folders and caches may grow large, and other processes share them. A socket can't be reached through a copy.
  const free = bases(rule => rule.kind === 'own' || rule.kind === 'temp' || rule.kind === 'tool').filter(path => {
    const rule = policy.ruleFor(path)
    return (
      rule?.effect === 'allow' &&
      (rule.kind === 'own' ? lstat(path) !== undefined : isFolder(lstat(path)) && !policy.subtrees.userMayDenyBelow(path))
    )
  })
  const sockets = [...(readText('/proc/net/unix') ?? '').matchAll(/^(?:\S+ +){7}(\/.*)$/gm)]
    .map(([, path = '']) => resolve(path, true))
    .filter(({ entry }) => isSocket(entry))

  const steps = new Map<string, boolean>([...free, ...sockets.map(({ path }) => path)].map(path => [path, false]))
  for (const folder of copies) steps.set(folder, true)
  return [...steps].map(([path, copy]) => ({ path, copy })).sort((a, b) => a.path.length - b.path.length)
}
