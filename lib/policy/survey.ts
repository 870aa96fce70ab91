import { isFolder, list, lstat, type Entry } from '../system/disk.js'
import { basename, isWithin, join } from './paths.js'
import { type Policy } from './policy.js'
import { baseOf, isUsers } from './rules.js'

/** What the user's `deny` rules cover on disk. */
export interface Survey {
  entries: Map<string, Entry>
  /** Where the walk began, whether or not anything was there. */
  starts: Set<string>
  /** The folders that the bound cut short or left out. */
  unlisted: string[]
}

/** A `**` is not followed into these. A rule that names one still is. */
const TOO_BIG = new Set(['node_modules', '.git'])

/** Walks breadth first, so that a bound costs the deepest entries. Home and the folders above it are never listed. */
export function survey(policy: Policy, homes: string[], bound: number): Survey {
  const result: Survey = { entries: new Map(), starts: startingPoints(policy), unlisted: [] }
  const queue = new Set(result.starts)
  const limit = queue.size + bound
  for (const path of queue) {
    const entry = lstat(path)
    if (!entry) continue
    const covered = policy.deniedByUser(path) !== undefined
    if (covered) result.entries.set(path, entry)
    if (!isFolder(entry) || homes.some(home => isWithin(home, path))) continue
    if (!covered && (!policy.reach.userMayDenyBelow(path) || (TOO_BIG.has(basename(path)) && !result.starts.has(path)))) continue
    const names = queue.size < limit ? list(path) : undefined
    const room = limit - queue.size
    for (const name of names?.slice(0, room) ?? []) queue.add(join(path, name))
    if (!names || names.length > room) result.unlisted.push(path)
  }
  return result
}

function startingPoints(policy: Policy): Set<string> {
  const patterns = policy.rules.filter(rule => rule.effect === 'deny' && isUsers(rule)).flatMap(rule => rule.patterns)
  return new Set(
    patterns.flatMap(pattern => (typeof pattern === 'string' ? [pattern, `${pattern}-wal`, `${pattern}-journal`] : baseOf(pattern))),
  )
}
