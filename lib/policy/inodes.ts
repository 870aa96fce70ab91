import { now } from '../system/builtins.js'
import { lstat, sameInode, type Entry } from '../system/disk.js'
import { listProtected } from './listing.js'
import type { Policy } from './policy.js'

const BOUND = 200_000
const CHEAP_MS = 5
/** A costly list is reused until this many times its cost has passed, which keeps the walks to a twentieth of the time. */
const REUSE_FACTOR = 20

/** Finds a file under the user's rules by its inode: a hard link has no path that leads there. */
export class Inodes {
  private paths = new Map<string, string>()
  private reuseUntil = 0

  constructor(
    private readonly policy: Policy,
    private readonly homes: string[],
    private readonly onUnchecked: (what: string) => void,
  ) {}

  protectedName(entry: Entry): string | undefined {
    if (now() >= this.reuseUntil) this.refresh()
    const path = this.paths.get(identity(entry))
    return path !== undefined && sameInode(lstat(path), entry) ? path : undefined
  }

  private refresh(): void {
    const started = now()
    this.paths = new Map()
    const { entries, unlisted } = listProtected(this.policy, this.homes, BOUND)
    for (const [path, entry] of entries) this.paths.set(identity(entry), path)
    for (const { start, reason } of unlisted.slice(0, 1))
      this.onUnchecked(`the search for hard links to protected files ${reason} in ${start}`)
    const cost = now() - started
    this.reuseUntil = cost < CHEAP_MS ? 0 : now() + cost * REUSE_FACTOR
  }
}

const identity = (entry: Entry): string => `${entry.dev}:${entry.ino}`
