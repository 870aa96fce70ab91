import { errorCode } from '../system/builtins.js'
import { isFolder, listWithTypes, lstat, type Entry } from '../system/disk.js'
import { basename, isWithin, join } from '../system/paths.js'
import type { Policy } from './policy.js'
import { baseOf, isUsers } from './rules.js'
import { withCompanions } from './sqlite-files.js'

/** What the user's `deny` rules cover on disk. */
export interface Listing {
  entries: Map<string, Entry>
  /** Where the walks began, whether or not anything was there. */
  starts: Set<string>
  /** The folders that were cut short or left out, each with the start of its walk and the reason. */
  unlisted: Array<{ folder: string; start: string; reason: string }>
}

/** How many entries the walk from one rule's folder may visit. Each rule has its own bound, so that a big folder can't use up that of a small one. */
export const LISTING_BOUND = 20_000

/** A `**` is not followed into these. A rule that names one still is. */
const TOO_BIG = new Set(['node_modules', '.git'])

type Queue = Array<[path: string, isFile: boolean]>

/** Home and the folders above it are never listed. */
export function listProtected(policy: Policy, homes: string[], bound = LISTING_BOUND): Listing {
  const listing: Listing = { entries: new Map(), starts: startingPoints(policy), unlisted: [] }
  for (const start of listing.starts) {
    // The walk is breadth first, so the bound costs the deepest entries.
    const queue: Queue = [[start, false]]
    for (const [path, isFile] of queue) {
      const covered = policy.deniedByUser(path) !== undefined
      const entry = isFile && !covered ? undefined : lstat(path)
      if (!entry) continue
      if (covered) listing.entries.set(path, entry)
      if (!isFolder(entry) || homes.some(home => isWithin(home, path))) continue
      if (!covered && (!policy.subtrees.userMayDenyBelow(path) || (TOO_BIG.has(basename(path)) && path !== start))) continue
      const reason = enqueue(path, queue, bound, listing.starts)
      if (reason !== undefined) listing.unlisted.push({ folder: path, start, reason })
    }
  }
  return listing
}

/** Gives the reason if not all of the folder's entries were added. */
function enqueue(folder: string, queue: Queue, bound: number, starts: Set<string>): string | undefined {
  const room = bound + 1 - queue.length
  try {
    const [names, areFiles] = room > 0 ? listWithTypes(folder) : [[], []]
    for (const [index, name] of names.slice(0, room).entries())
      if (!starts.has(join(folder, name))) queue.push([join(folder, name), areFiles[index] === true])
    return room > 0 && names.length <= room ? undefined : `hit its bound of ${bound} entries`
  } catch (error) {
    return `could not list a folder (${errorCode(error)})`
  }
}

function startingPoints(policy: Policy): Set<string> {
  const patterns = policy.rules.filter(rule => rule.effect === 'deny' && isUsers(rule)).flatMap(rule => rule.patterns)
  return new Set(patterns.flatMap(pattern => (typeof pattern === 'string' ? withCompanions(pattern) : baseOf(pattern))))
}
