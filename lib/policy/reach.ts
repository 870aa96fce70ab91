import { type Matcher, type RuleIndex } from './match.js'
import { isUsers, type Rule } from './rules.js'

/** Answers what rules could match below a folder, so that a walk of a tree can skip the rest. */
export class Reach {
  private readonly denies: () => Outline[]
  private readonly usersDenies: () => Outline[]
  private readonly allows: () => Outline[]
  private readonly usersAllows: () => Outline[]

  constructor(indexes: RuleIndex[]) {
    // Most processes ask only the first.
    const outline = (keep: (matcher: Matcher) => boolean): (() => Outline[]) => {
      let made: Outline[] | undefined
      return () => (made ??= indexes.map(index => new Outline(index, index.matchers.filter(keep))))
    }
    this.denies = outline(({ rule }) => rule.effect === 'deny')
    this.usersDenies = outline(({ rule }) => rule.effect === 'deny' && isUsers(rule))
    this.allows = outline(({ rule }) => rule.effect === 'allow' && !rule.own)
    this.usersAllows = outline(({ rule }) => rule.effect === 'allow' && isUsers(rule))
  }

  mayDenyBelow(folder: string): boolean {
    return this.denies().some(outline => outline.reachesBelow(folder))
  }

  userMayDenyBelow(folder: string): boolean {
    return this.usersDenies().some(outline => outline.reachesBelow(folder))
  }

  /** Whether a free path can't be made without this folder, which `deny` protects. */
  leadsToFree(folder: string, deny: Rule): boolean {
    return (isUsers(deny) ? this.usersAllows : this.allows)().some(outline => outline.leadsThrough(folder))
  }
}

class Outline {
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
      this.globDepths.set(base, Math.max(this.globDepths.get(base) ?? 0, pattern[3] || Infinity))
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
