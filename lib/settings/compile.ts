import { listProtected, type Listing } from '../policy/listing.js'
import { usersPolicy, type Policy } from '../policy/policy.js'
import { resolve } from '../policy/resolve.js'
import { baseOf, type Pattern, type Rule } from '../policy/rules.js'
import { ruleForUrl } from '../policy/urls.js'
import { isLink } from '../system/disk.js'
import { join } from '../system/paths.js'
import { builtinRules } from './defaults.js'
import { SetupError, show } from './error.js'
import { parseRule, type Parsed } from './globs.js'
import { LIMITS } from './limits.js'
import { Locator } from './locate.js'
import type { Settings } from './settings.js'
import { parseUrlRule, withoutSecrets } from './urls.js'

export interface Compiled {
  rules: Rule[]
  /** Of rules that can never decide anything. */
  warnings: string[]
  /** What the user's rules cover now, if that was needed and is still whole. */
  listing?: Listing
}

/** `own` are the run's own files, which stay writable under any rule. */
export function compileRules(settings: Settings, own: Pattern[] = []): Compiled {
  const locator = new Locator()
  let count = 0
  const users = (['deny', 'allow', 'quiet'] as const).flatMap(key =>
    settings[key].map(written => {
      const urls = parseUrlRule(written, settings.launch)
      const parsed = urls ? [] : parseRule(written, settings.launch)
      count += parsed.length + (urls?.length ?? 0)
      if (count > LIMITS.patterns)
        throw new SetupError(
          written.source,
          `there are too many rules: the limit is ${LIMITS.patterns}, braces expanded. Cover many files with one folder or glob.`,
        )
      const rule: Rule = {
        kind: key === 'quiet' ? key : 'user',
        effect: key === 'deny' ? key : 'allow',
        text: urls ? withoutSecrets(written.text) : written.text,
        source: written.source,
        patterns: parsed.map(({ pattern }) => pattern),
      }
      return { parsed, parts: urls ? [{ ...rule, urls }] : locator.locate(rule) }
    }),
  )
  const others: Rule[] = [
    { kind: 'own', effect: 'allow', text: "writefence's own files", patterns: own },
    ...(settings.defaults ? builtinRules(settings) : []),
  ]
  const rules = [...users.flatMap(({ parts }) => parts), ...others.flatMap(rule => locator.locate(rule))]
  if (settings.deny.length === 0) return { rules, warnings: [] }

  const policy = usersPolicy(rules)
  const warnings =
    settings.allow.length + settings.quiet.length === 0 ? [] : users.flatMap(({ parsed, parts }) => overridden(policy, parts, parsed))
  if (!users.some(({ parsed }) => parsed.some(({ glob }) => glob !== undefined))) return { rules, warnings }
  const found = listProtected(policy, settings.launch.homes)
  if (found.unlisted.length > 0)
    for (const rule of policy.rules) if (rule.patterns.some(pattern => typeof pattern !== 'string')) rule.unlistedLinks = true
  const targets = linkTargets(policy, found).flatMap(rule => locator.locate(rule))
  return { rules: [...rules, ...targets], warnings, listing: targets.length === 0 ? found : undefined }
}

/** A glob that matches a link names it as surely as a path does, so its target is protected too. */
function linkTargets(policy: Policy, found: Listing): Rule[] {
  return [...found.entries].flatMap(([path, entry]) => {
    const rule = isLink(entry) ? policy.deniedByGlob(path) : undefined
    return rule ? { kind: 'user', effect: 'deny', text: rule.text, source: rule.source, patterns: [resolve(path, true).path] } : []
  })
}

/** Tries each pattern on a path that stands for all it matches: for a glob, the glob's own text. */
function overridden(policy: Policy, parts: Rule[], parsed: Parsed[]): string[] {
  const [rule] = parts
  const urlWinners = (rule?.urls ?? []).map(({ scheme, host = '*', port, name = '*' }) => {
    const winner = ruleForUrl(policy.rules, { kind: 'url', scheme, endpoints: [{ host, port: port ?? 0 }], name, action: 'change' })
    return winner?.effect === rule?.effect ? undefined : winner
  })
  const winners = rule?.urls
    ? urlWinners
    : parsed.map(({ pattern, glob }) => {
        const base = resolve(baseOf(pattern), true).path
        const sample = glob === undefined ? base : join(base, glob)
        const winner = policy.ruleFor(sample)
        const sampled = policy.matches(sample).some(({ matcher }) => parts.includes(matcher.rule))
        return sampled && winner?.source !== undefined && winner.effect !== rule?.effect ? winner : undefined
      })
  const [winner] = winners
  if (!rule || !winner || winners.includes(undefined)) return []
  return [
    `${keyOf(rule)} ${show(rule.text)} (${rule.source}) does nothing: ${keyOf(winner)} ${show(winner.text)} (${winner.source}) overrides all of it`,
  ]
}

const keyOf = (rule: Rule): string => (rule.kind === 'quiet' ? 'quiet' : rule.effect)
