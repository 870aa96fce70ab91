import { lstat, sameInode, type Entry } from '../system/disk.js'
import { now } from '../system/intrinsics.js'
import { type Policy } from './policy.js'
import { survey } from './survey.js'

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
  ) {}

  protectedName(entry: Entry): string | undefined {
    if (now() >= this.reuseUntil) this.refresh()
    const path = this.paths.get(identity(entry))
    return path !== undefined && sameInode(lstat(path), entry) ? path : undefined
  }

  private refresh(): void {
    const started = now()
    this.paths = new Map()
    for (const [path, entry] of survey(this.policy, this.homes, BOUND).entries) {
      this.paths.set(identity(entry), path)
    }
    const cost = now() - started
    this.reuseUntil = cost < CHEAP_MS ? 0 : now() + cost * REUSE_FACTOR
  }
}

const identity = (entry: Entry): string => `${entry.dev}:${entry.ino}`
