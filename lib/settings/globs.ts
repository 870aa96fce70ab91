// Turns a rule's text into patterns. Most rules are plain paths, and micromatch is loaded only for the others.
import type Micromatch from 'micromatch'
import type { Pattern } from '../policy/rules.js'
import { platform, windows } from '../system/builtins.js'
import { isAbsolute, join } from '../system/paths.js'
import { quoted, SetupError } from './error.js'
import { escapeGlob, unescapeGlob, withoutEscapes } from './escape.js'
import { expand } from './expand.js'
import { globRegex, micromatch } from './glob-regex.js'
import { LIMITS } from './limits.js'
import type { LaunchContext } from './settings.js'
import type { SettingText } from './source.js'

const WILDCARD = /[*?[(]/

/** A pattern whose base is not yet resolved, and the glob that follows the base. */
export interface ParsedPattern {
  pattern: Pattern
  glob?: string
}

/** An editor may save `é` as one character or two, and Linux takes those for different names. A rule means both. */
export function parseRule(rule: SettingText, launch: LaunchContext): ParsedPattern[] {
  const spellings = new Set([rule.text, rule.text.normalize('NFC'), rule.text.normalize('NFD')])
  return [...spellings].flatMap(text => parseSpelling({ ...rule, text }, launch))
}

function parseSpelling(rule: SettingText, launch: LaunchContext): ParsedPattern[] {
  const text = rule.text.trim()
  const refuse = (problem: string): never => {
    throw new SetupError(rule.source, `the rule ${quoted(rule.text)} ${problem}`)
  }
  if (text.length > LIMITS.ruleLength) refuse(`is too long: the limit is ${LIMITS.ruleLength} characters.`)
  if (text.startsWith('!')) refuse(`begins with "!". To make an exception, put ${quoted(text.slice(1))} under "allow".`)
  // One settings file is used on many systems, so on all of them a backslash that escapes nothing separates names.
  const withSlashes = windows
    ? text.replace(/^\\\\\?\\(?:UNC(\\))?/, '$1$1').replaceAll('\\', '/')
    : text.replace(/\\(?:[?[\]{}()!+@|,\\"'`$]|\*(?!\*|\.|$))|\\/g, found => (found.length > 1 ? found : '/'))
  const glob = expand({ ...rule, text: withSlashes }, launch, escapeGlob)
  const parsed = expandBraces(glob, refuse).map(single => parseGlob(single, rule.anchor, refuse))
  // `data (old)` and `app/[id]` are more often names than globs, so a rule also covers the path that it spells.
  const literalPath = expand(rule, launch).replace(/(?:\/\*\*)+\/?$/, '')
  const mayBeName = !literalPath.includes('*') && (/[[({\\]/.test(literalPath) || text !== rule.text)
  return mayBeName ? [...parsed, { pattern: anchored(literalPath, rule.anchor) }] : parsed
}

/** The path is not normalised, since only the resolver can tell where `link/..` leads. */
const anchored = (path: string, anchor: string): string => (isAbsolute(path) ? path : join(anchor, path))

function expandBraces(glob: string, refuse: (problem: string) => never): string[] {
  if (!withoutEscapes(glob).includes('{')) return [glob]
  if (countExpansions(withoutEscapes(glob)) > LIMITS.expansionsPerRule)
    refuse(`has too many brace expansions: the limit is ${LIMITS.expansionsPerRule}. Use * instead.`)
  return micromatch().braces(glob, {
    expand: true,
    keepEscaping: true,
    keepQuotes: true,
    rangeLimit: LIMITS.expansionsPerRule + 1,
  } as Micromatch.Options)
}

/** Counts the paths without making them, since a short rule can stand for billions. */
function countExpansions(glob: string): number {
  const open: Array<{ before: number; sum: number }> = []
  let product = 1
  for (const [token, from, to, step] of glob.matchAll(/\{(-?\d+|[^{}])\.\.(-?\d+|[^{}])(?:\.\.(-?\d+))?\}|[{},]/g)) {
    const group = open.at(-1)
    if (from !== undefined && to !== undefined) {
      const [first = 0, last = 0] = [from, to].map(end => (/\d/.test(from) && /\d/.test(to) ? Number(end) : end.charCodeAt(0)))
      product *= Math.floor(Math.abs(last - first) / (Math.abs(Number(step)) || 1)) + 1
    } else if (token === '{') {
      open.push({ before: product, sum: 0 })
      product = 1
    } else if (group && token === ',') {
      group.sum += product
      product = 1
    } else if (group) {
      product = group.before * (group.sum + product)
      open.pop()
    }
  }
  return open.reduce((total, group) => total * group.before * (group.sum + 1), product)
}

function parseGlob(glob: string, anchor: string, refuse: (problem: string) => never): ParsedPattern {
  const names = glob.split('/')
  while (names.length > 1 && (names.at(-1) === '**' || names.at(-1) === '')) names.pop()
  if (names.join() === '**') return { pattern: anchor }
  const firstWild = names.findIndex(name => WILDCARD.test(withoutEscapes(name)))
  const fixedPart = unescapeGlob(names.slice(0, firstWild < 0 ? undefined : firstWild).join('/'))
  const base = anchored(fixedPart || (glob.startsWith('/') ? '/' : '.'), anchor)
  if (firstWild < 0) return { pattern: base }

  const rest = names.slice(firstWild).filter(name => name !== '' && name !== '.')
  if (rest.includes('..')) refuse('has ".." after a wildcard, so it could match nothing. Write the path without it.')
  const tail = platform === 'darwin' ? rest.join('/').normalize('NFC') : rest.join('/')
  if ((withoutEscapes(tail).match(/\*+/g)?.length ?? 0) > LIMITS.wildcardsPerRule)
    refuse(`has too many wildcards: the limit is ${LIMITS.wildcardsPerRule}.`)
  return { pattern: { base, regex: globRegex(tail, refuse), hint: hintIn(tail), depth: tail.includes('**') ? 0 : rest.length }, glob: tail }
}

/** The longest piece of plain text that every match must contain. */
function hintIn(glob: string): string {
  const plain = withoutEscapes(glob)
  if (/[(|]/.test(plain)) return ''
  const pieces = plain.replace(/\[.*\]\+?/s, '\0').split(/[^\w.-]/)
  return pieces.reduce((longest, piece) => (piece.length > longest.length ? piece : longest))
}
