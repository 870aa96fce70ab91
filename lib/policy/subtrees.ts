import type { Matcher, RuleIndex } from './match.js'
import { isUsers, type Rule } from './rules.js'

/** Answers what rules could match below a folder, so that a walk of a tree can skip the rest. */
export class SubtreeIndex {
  private readonly denies: () => FolderSet[]
  private readonly usersDenies: () => FolderSet[]
  private readonly allows: () => FolderSet[]
  private readonly usersAllows: () => FolderSet[]

  constructor(indexes: RuleIndex[]) {
    // Most processes ask only the first.
    const folders = (keep: (matcher: Matcher) => boolean): (() => FolderSet[]) => {
      let made: FolderSet[] | undefined
      return () => (made ??= indexes.map(index => new FolderSet(index, index.matchers.filter(keep))))
    }
    this.denies = folders(({ rule }) => rule.effect === 'deny')
    this.usersDenies = folders(({ rule }) => rule.effect === 'deny' && isUsers(rule))
    this.allows = folders(({ rule }) => rule.effect === 'allow' && !['own', 'system-socket', 'bus'].includes(rule.kind))
    this.usersAllows = folders(({ rule }) => rule.effect === 'allow' && isUsers(rule))
  }

  mayDenyBelow(folder: string): boolean {
    return this.denies().some(folders => folders.reachesBelow(folder))
  }

  userMayDenyBelow(folder: string): boolean {
    return this.usersDenies().some(folders => folders.reachesBelow(folder))
  }

  /** Whether a free path can't be made without this folder, which `deny` protects. */
  leadsToFree(folder: string, deny: Rule | undefined): boolean {
    return (deny && isUsers(deny) ? this.usersAllows : this.allows)().some(folders => folders.leadsThrough(folder))
  }
}

class FolderSet {
  private readonly parents = new Set<string>()
  /** For each glob's base, how many names below it the globs reach. */
  private readonly globDepths = new Map<string, number>()

  constructor(
    private readonly index: RuleIndex,
    matchers: Matcher[],
  ) {
    for (const { base, pattern } of matchers) {
      for (let end = base.lastIndexOf('/'); end >= 0; end = end === 0 ? -1 : base.lastIndexOf('/', end - 1))
        this.parents.add(base.slice(0, end))
      if (typeof pattern === 'string') continue
      this.parents.add(base)
      this.globDepths.set(base, Math.max(this.globDepths.get(base) ?? 0, pattern.depth || Infinity))
    }
  }

  leadsThrough(folder: string): boolean {
    return this.parents.has(this.index.key(folder))
  }

  reachesBelow(folder: string): boolean {
    if (this.leadsThrough(folder)) return true
    const key = this.index.key(folder)
    for (let end = key.lastIndexOf('/'), depth = 1; end >= 0; end = end === 0 ? -1 : key.lastIndexOf('/', end - 1), depth++) {
      if ((this.globDepths.get(key.slice(0, end)) ?? 0) > depth) return true
    }
    return false
  }
}
