import { toKey } from '../system/paths.js'
import { baseOf, type Glob, type Pattern, type Rule } from './rules.js'

/** One pattern of one rule, ready to be matched. */
export interface Matcher {
  rule: Rule
  pattern: Pattern
  /** The key of the pattern's fixed leading part. */
  base: string
  regex?: RegExp
}

export interface Match {
  matcher: Matcher
  /** How many names of the path the pattern accounts for: its specificity. */
  depth: number
  /** It matched the path itself, and not a folder above. */
  whole: boolean
}

interface Bucket {
  plain: Matcher[]
  /** By their hints. */
  globs?: Map<string, Matcher[]>
  /** Finds any of the globs' hints, so that most paths skip all the globs with one test. */
  anyHint?: RegExp
}

/** Up to this many, looking for each hint is cheaper than compiling one expression for all. */
const FEW_HINTS = 4

/** Rules filed under their fixed leading parts, so that a lookup costs by the path's depth and not by their number. */
export class RuleIndex {
  private readonly buckets = new Map<string, Bucket>()
  readonly matchers: Matcher[] = []

  constructor(
    rules: Rule[],
    private readonly fold: boolean,
    private readonly system?: NodeJS.Platform,
  ) {
    for (const rule of rules)
      for (const pattern of rule.patterns) this.add({ rule, pattern, base: this.key(baseOf(pattern)), regex: undefined })
  }

  key(path: string): string {
    return toKey(path, this.fold, this.system)
  }

  /** Adds to `found` every pattern that matches the path or a folder above it. */
  collect(path: string, found: Match[]): void {
    const key = this.key(path)
    for (let end = key.indexOf('/'), depth = 0; ; end = key.indexOf('/', end + 1), depth++) {
      const bucket = this.buckets.get(end < 0 ? key : key.slice(0, end))
      if (bucket) {
        for (const matcher of bucket.plain) found.push({ matcher, depth, whole: end < 0 })
        if (end >= 0 && bucket.globs) this.collectGlobs(bucket, bucket.globs, key.slice(end + 1), depth, found)
      }
      if (end < 0) return
    }
  }

  private collectGlobs(bucket: Bucket, globs: Map<string, Matcher[]>, rest: string, baseDepth: number, found: Match[]): void {
    if (globs.size > FEW_HINTS && !(bucket.anyHint ??= new RegExp([...globs.keys()].map(escapeRegex).join('|'))).test(rest)) return
    for (const [hint, matchers] of globs) {
      if (!rest.includes(hint)) continue
      for (const matcher of matchers) {
        // `s`, because a name may hold a line break.
        matcher.regex ??= new RegExp((matcher.pattern as Glob).regex, this.fold ? 'si' : 's')
        for (let end = rest.indexOf('/'), depth = baseDepth + 1; ; end = rest.indexOf('/', end + 1), depth++) {
          const hit = matcher.regex.test(end < 0 ? rest : rest.slice(0, end))
          if (hit) found.push({ matcher, depth, whole: end < 0 })
          if (hit || end < 0) break
        }
      }
    }
  }

  private add(matcher: Matcher): void {
    const bucket: Bucket = this.buckets.get(matcher.base) ?? { plain: [], globs: undefined, anyHint: undefined }
    this.buckets.set(matcher.base, bucket)
    this.matchers.push(matcher)
    if (typeof matcher.pattern === 'string') return void bucket.plain.push(matcher)
    const hint = this.fold ? matcher.pattern.hint.toLowerCase() : matcher.pattern.hint
    bucket.globs ??= new Map()
    const sharing = bucket.globs.get(hint)
    if (sharing) sharing.push(matcher)
    else bucket.globs.set(hint, [matcher])
  }
}

export function escapeRegex(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
}
