import { isFolder, lstat } from '../system/disk.js'
import { RuleIndex, type Match, type Matcher } from './match.js'
import { baseOf, isUsers, type Rule } from './rules.js'
import { databaseOf } from './sqlite-files.js'
import { SubtreeIndex } from './subtrees.js'

/** What is about to happen to a path. A few built-in rules tell these apart. */
export type Action = 'change' | 'remove' | 'land'

/** Finds the rule that has the last word on a real path. */
export class Policy {
  readonly hasUnlistedLinks: boolean
  private readonly indexes: RuleIndex[]
  private cachedSubtrees: SubtreeIndex | undefined

  constructor(
    readonly rules: Rule[],
    system?: NodeJS.Platform,
  ) {
    this.hasUnlistedLinks = rules.some(rule => rule.unlistedLinks)
    const rulesThat = (fold: boolean): Rule[] => rules.filter(rule => Boolean(rule.fold) === fold)
    this.indexes = [false, true].map(fold => new RuleIndex(rulesThat(fold), fold, system)).filter(index => index.matchers.length > 0)
  }

  get subtrees(): SubtreeIndex {
    return (this.cachedSubtrees ??= new SubtreeIndex(this.indexes))
  }

  /** A `disposable` rule yields to the others if `isTracked` says so, in git's own folder, and to a `deny` of something inside it. */
  ruleFor(path: string, action: Action = 'change', isTracked?: () => boolean): Rule | undefined {
    const matches = this.matches(path)
    const database = databaseOf(path)
    if (database !== undefined) matches.push(...this.databaseMatches(database))
    let builtin: Match | undefined
    let users = false
    for (const match of matches) {
      const { rule } = match.matcher
      if (rule.kind === 'own') return rule
      if (isUsers(rule)) users = true
      else if (rule.only === undefined || (rule.only === action && match.whole)) builtin = moreSpecific(builtin, match)
    }
    if (!users) return builtin?.matcher.rule
    const usersMatchers = matches.map(match => match.matcher).filter(matcher => isUsers(matcher.rule))
    const rule = this.ruleAmongUsers(usersMatchers)
    if (rule?.kind !== 'disposable') return rule
    const depth = Math.max(...matches.flatMap(match => (match.matcher.rule.kind === 'disposable' ? match.depth : [])))
    const yieldsTo = ({ matcher: { rule: other }, depth: at }: Match): boolean =>
      other.kind === 'git' || (isUsers(other) && other.effect === 'deny' && at >= depth)
    if (!matches.some(yieldsTo) && !isTracked?.()) return rule
    return this.ruleAmongUsers(usersMatchers.filter(matcher => matcher.rule.kind !== 'disposable')) ?? builtin?.matcher.rule
  }

  /** The user's `deny` that protects the path, if that is what decides. */
  deniedByUser(path: string): Rule | undefined {
    const rule = this.ruleFor(path)
    return rule?.effect === 'deny' && isUsers(rule) ? rule : undefined
  }

  /** The user's `deny` whose glob matches this very path, as against a folder above it. */
  deniedByGlob(path: string): Rule | undefined {
    const rule = this.deniedByUser(path)
    const named = ({ matcher, whole }: Match): boolean => whole && matcher.rule === rule && typeof matcher.pattern !== 'string'
    return rule && this.matches(path).some(named) ? rule : undefined
  }

  matches(path: string): Match[] {
    const found: Match[] = []
    for (const index of this.indexes) index.collect(path, found)
    return found
  }

  private databaseMatches(database: string): Match[] {
    const matches = this.matches(database).filter(match => match.whole && isUsers(match.matcher.rule))
    return matches.length > 0 && isFolder(lstat(database)) ? [] : matches
  }

  private ruleAmongUsers(matchers: Matcher[]): Rule | undefined {
    const allows = matchers.filter(matcher => matcher.rule.effect === 'allow')
    // Matches come outermost first, and the innermost rule is the one to name.
    const standing = matchers.findLast(deny => deny.rule.effect === 'deny' && allows.every(allow => this.isException(deny, allow)))
    return (standing ?? allows.at(-1))?.rule
  }

  /** Whether the deny's fixed leading part lies inside the allow, and the allow is the broader of the two. */
  private isException(deny: Matcher, allow: Matcher): boolean {
    if (typeof deny.pattern === 'string' && typeof allow.pattern === 'string' && deny.base === allow.base) return false
    return this.matches(baseOf(deny.pattern)).some(match => match.matcher === allow)
  }
}

/** Enough for any question about the user's rules, and quicker to set up: they come before the built-in ones. */
export const usersPolicy = (rules: Rule[]): Policy => new Policy(rules.filter(rule => isUsers(rule) || rule.kind === 'own'))

function moreSpecific(best: Match | undefined, next: Match): Match {
  if (best === undefined || next.depth > best.depth) return next
  if (next.depth < best.depth) return best
  // On a tie protection wins. Between free rules, the workspace yields to one that names the path for what it is.
  return next.matcher.rule.effect === 'deny' || best.matcher.rule.kind === 'workspace' ? next : best
}
