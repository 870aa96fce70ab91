import { listProtected, type Listing } from '../policy/listing.js'
import { usersPolicy, type Policy } from '../policy/policy.js'
import { resolve } from '../policy/resolve.js'
import { baseOf, type Pattern, type Rule, type UrlPattern } from '../policy/rules.js'
import { withoutSecrets } from '../policy/secrets.js'
import { blocksServices, envFileNaming } from '../policy/services.js'
import { ruleForUrl, USUAL_PORT } from '../policy/urls.js'
import { isLink } from '../system/disk.js'
import { join } from '../system/paths.js'
import { builtinRules } from './defaults.js'
import { quoted, SetupError } from './error.js'
import { parseRule, type ParsedPattern } from './globs.js'
import { LIMITS } from './limits.js'
import { Locator } from './locate.js'
import { namedServices } from './named-services.js'
import { parseProgramRule } from './programs.js'
import type { Settings } from './settings.js'
import { LISTS } from './source.js'
import { hasIgnoredQuery, parseUrlRule } from './urls.js'

export interface CompiledRules {
  rules: Rule[]
  /** Each warning names a rule that does not do what it seems to, or an env file that could not be read. */
  warnings: string[]
  /** The files that the user's rules cover now. It is left out if no glob needed it, or if links have added rules since. */
  listing?: Listing
}

/** `ownFiles` are the run's own files, which stay writable under any rule. */
export function compileRules(settings: Settings, ownFiles: Pattern[] = []): CompiledRules {
  const locator = new Locator()
  const warnings: string[] = []
  let patternCount = 0
  const userRules = LISTS.flatMap(key =>
    settings[key].map(written => {
      const urls = parseUrlRule(written, settings.launch, key === 'deny')
      if (urls && hasIgnoredQuery(written, settings.launch, key === 'deny'))
        warnings.push(
          `the query of ${key} ${quoted(withoutSecrets(written.text))} (${written.source}) is ignored, so the rule covers all that lies there`,
        )
      const program = parseProgramRule(written, key)
      const parsed = urls || program ? [] : parseRule(written, settings.launch)
      patternCount += parsed.length + (urls?.length ?? 0)
      if (patternCount > LIMITS.patterns)
        throw new SetupError(
          written.source,
          `there are too many rules: the limit is ${LIMITS.patterns}, braces expanded. Cover many files with one folder or glob.`,
        )
      const rule: Rule = {
        kind: key === 'deny' || key === 'allow' ? 'user' : key,
        effect: key === 'deny' ? key : 'allow',
        text: urls ? withoutSecrets(written.text) : written.text,
        source: written.source,
        patterns: parsed.map(({ pattern }) => pattern),
      }
      return { parsed, parts: urls ? [{ ...rule, urls }] : program ? [{ ...rule, program }] : locator.locate(rule) }
    }),
  )
  const otherRules: Rule[] = [
    { kind: 'own', effect: 'allow', text: "writefence's own files", patterns: ownFiles },
    ...(settings.defaults ? builtinRules(settings) : []),
  ]
  const services = settings.network === 'ignore' ? [] : namedServices(settings, what => blocksServices(settings) && warnings.push(what))
  const rules = [...userRules.flatMap(({ parts }) => parts), ...otherRules.flatMap(rule => locator.locate(rule)), ...services]
  warnings.push(...rules.flatMap(rule => (rule.kind === 'disposable' ? warnIfNamed(rule, services) : [])))
  if (settings.deny.length === 0) return { rules, warnings }

  const policy = usersPolicy(rules)
  const hasExceptions = settings.allow.length + settings.quiet.length + settings.disposable.length > 0
  if (hasExceptions) warnings.push(...userRules.flatMap(({ parsed, parts }) => overrideWarnings(policy, parts, parsed)))
  if (!userRules.some(({ parsed }) => parsed.some(({ glob }) => glob !== undefined))) return { rules, warnings }
  const listing = listProtected(policy, settings.launch.homes)
  if (listing.unlisted.length > 0)
    for (const rule of policy.rules) if (rule.patterns.some(pattern => typeof pattern !== 'string')) rule.unlistedLinks = true
  const targets = linkTargetRules(policy, listing).flatMap(rule => locator.locate(rule))
  return { rules: [...rules, ...targets], warnings, listing: targets.length === 0 ? listing : undefined }
}

/** A rule that names a link protects its target too, and so does a glob that matches the link. */
function linkTargetRules(policy: Policy, listing: Listing): Rule[] {
  return [...listing.entries].flatMap(([path, entry]) => {
    const rule = isLink(entry) ? policy.deniedByGlob(path) : undefined
    return rule ? { kind: 'user', effect: 'deny', text: rule.text, source: rule.source, patterns: [resolve(path, true).path] } : []
  })
}

/** Gives a warning if other rules override all of this one. Each pattern is tried on one sample, in which a wildcard stands for itself. */
function overrideWarnings(policy: Policy, parts: Rule[], parsed: ParsedPattern[]): string[] {
  const [rule] = parts
  const urlWinner = ({ scheme, host = '*', port = 0, name = '*' }: UrlPattern): Rule | undefined =>
    ruleForUrl(
      policy.rules.filter(({ kind }) => kind !== 'disposable'),
      { kind: 'url', scheme, endpoints: [{ host, port }], name, action: 'change' },
    )
  const pathWinner = ({ pattern, glob }: ParsedPattern): Rule | undefined => {
    const base = resolve(baseOf(pattern), true).path
    const sample = glob === undefined ? base : join(base, glob)
    return policy.matches(sample).some(({ matcher }) => parts.includes(matcher.rule)) ? policy.ruleFor(sample) : undefined
  }
  const allowing = policy.rules.find(({ program, effect }) => program === rule?.program && effect === 'allow')
  const winners = rule?.program ? [allowing] : (rule?.urls?.map(urlWinner) ?? parsed.map(pathWinner))
  const [winner] = winners
  if (!rule || !winner || winners.some(other => other?.source === undefined || other.effect === rule.effect)) return []
  return [`${nameOf(rule)} does nothing: ${nameOf(winner)} overrides all of it`]
}

/** Gives a warning for a `disposable` rule that names just what a development env file does. */
function warnIfNamed(rule: Rule, services: Rule[]): string[] {
  const { scheme, host = '', port, name } = rule.urls?.[0] ?? {}
  if (scheme === undefined || name === undefined) return []
  const named = envFileNaming(
    { kind: 'url', scheme, endpoints: [{ host, port: port ?? USUAL_PORT[scheme] }], name, action: 'change' },
    services,
    true,
  )
  return named ? [`${nameOf(rule)} does not free what ${named.text} in ${named.source} names. Only "allow" does`] : []
}

const nameOf = (rule: Rule): string => `${rule.kind === 'user' ? rule.effect : rule.kind} ${quoted(rule.text)} (${rule.source})`
