import { getOrAdd } from '../system/maps.js'
import { toKey } from '../system/paths.js'
import { baseOf, type Pattern, type Rule } from './rules.js'

/** One pattern of one rule, ready to be matched. */
export interface Matcher {
  rule: Rule
  pattern: Pattern
  /** The key of the pattern's fixed leading part. */
  base: string
  /** For a glob, a piece of text that every match contains. */
  hint: string
  /** A glob is compiled only once a path has its hint. */
  regex: RegExp | undefined
}

export interface Match {
  matcher: Matcher
  /** How many names of the path the pattern accounts for: its specificity. */
  depth: number
  /** It matched the path itself, and not a folder above. */
  whole: boolean
}

/** Rules filed under their fixed leading parts, so that a lookup costs by the path's depth and not by their number. */
export class RuleIndex {
  private readonly byBase = new Map<string, Matcher[]>()
  private longestBase = 0
  readonly matchers: Matcher[] = []

  constructor(
    rules: Rule[],
    private readonly fold: boolean,
    private readonly system?: NodeJS.Platform,
  ) {
    for (const rule of rules) for (const pattern of rule.patterns) this.add(rule, pattern)
  }

  key(path: string): string {
    return toKey(path, this.fold, this.system)
  }

  /** Adds to `found` every pattern that matches the path or a folder above it. */
  collect(path: string, found: Match[]): void {
    const key = this.key(path)
    for (let end = key.indexOf('/'), depth = 0; end <= this.longestBase; end = key.indexOf('/', end + 1), depth++) {
      const matchers = this.byBase.get(end < 0 ? key : key.slice(0, end)) ?? []
      for (const matcher of matchers) if (typeof matcher.pattern === 'string') found.push({ matcher, depth, whole: end < 0 })
      if (end < 0) return
      this.collectGlobs(matchers, key.slice(end + 1), depth, found)
    }
  }

  private collectGlobs(matchers: Matcher[], rest: string, baseDepth: number, found: Match[]): void {
    for (const matcher of matchers) {
      if (typeof matcher.pattern === 'string' || !rest.includes(matcher.hint)) continue
      // `s`, because a name may hold a line break.
      matcher.regex ??= new RegExp(matcher.pattern.regex, this.fold ? 'si' : 's')
      for (let end = rest.indexOf('/'), depth = baseDepth + 1; ; end = rest.indexOf('/', end + 1), depth++) {
        const hit = matcher.regex.test(end < 0 ? rest : rest.slice(0, end))
        if (hit) found.push({ matcher, depth, whole: end < 0 })
        if (hit || end < 0) break
      }
    }
  }

  private add(rule: Rule, pattern: Pattern): void {
    const hint = typeof pattern === 'string' ? '' : pattern.hint
    const matcher = { rule, pattern, base: this.key(baseOf(pattern)), hint: this.fold ? hint.toLowerCase() : hint, regex: undefined }
    this.matchers.push(matcher)
    this.longestBase = Math.max(this.longestBase, matcher.base.length)
    getOrAdd(this.byBase, matcher.base, () => []).push(matcher)
  }
}

export function escapeRegex(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
}
