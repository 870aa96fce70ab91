// Turns the part of a rule that has wildcards into a regular expression that can't take long to match.
import type Micromatch from 'micromatch'
import { escapeRegex } from '../policy/match.js'
import { withoutEscapes } from './escape.js'

export const micromatch = (): typeof Micromatch => require('micromatch') as typeof Micromatch

/** A glob with brackets, parentheses or escapes is matched by backtracking, so it may have only this many `*` in one name. */
const STARS_IN_A_NAME = 3

/** `refuse` is given the end of a sentence that begins with the rule. */
export function globRegex(glob: string, refuse: (problem: string) => never): string {
  if (!/[[\]()\\|]/.test(glob)) return simpleRegex(glob)
  const shape = withoutEscapes(glob).replace(/\[!?\]?[^\]]*\]/g, '?')
  const wildcards = (text: string): number => text.match(/\*+|[+!]\(/g)?.length ?? 0
  const hasTooMany = shape.split('/').some(name => wildcards(name) > STARS_IN_A_NAME) || wildcards(shape) > 2 * STARS_IN_A_NAME
  if (hasTooMany || repeatsAmbiguously(shape))
    refuse(
      `could take too long to match. With [] or (), the limit is ${STARS_IN_A_NAME} wildcards in a name and ${2 * STARS_IN_A_NAME} in all, and a repeated group takes only plain choices, none of which begins another.`,
    )
  // Here a leading `!` is part of a name, and a quote is just a character. `[!a]` negates, as in a shell.
  const literal = glob.replace(/\\.|"|^!(?!\()|\[!/g, found => (found === '[!' ? '[^' : found.length > 1 ? found : `\\${found}`))
  return micromatch().makeRe(literal, { dot: true, windows: false }).source
}

/** Whether a group that repeats, like `*(…)`, `+(…)` or `(…)+`, could match one text in many ways. */
function repeatsAmbiguously(glob: string): boolean {
  if (/[*+]\([^)]*[(*+]|\)[^()]*\)\+/.test(glob)) return true
  return [...glob.matchAll(/[*+]\(([^()]*)\)|\(([^()]*)\)\+/g)].some(([, before, after]) => {
    const choices = (before ?? after ?? '').split('|')
    const begins = (one: string, other: string): boolean =>
      one.split('').every((letter, at) => letter === '?' || [letter, '?'].includes(other[at] ?? ''))
    return choices.some(
      (one, index) => /[*+]/.test(one) || choices.some((other, at) => at !== index && one.length <= other.length && begins(one, other)),
    )
  })
}

/**
 * This handles the usual globs, which have only `*`, `**` and `?`. The text between two wildcards is matched where it first fits,
 * and never tried again elsewhere, so the time grows only with the path's length. It also spares most runs the loading of micromatch.
 */
function simpleRegex(glob: string): string {
  let groups = 0
  // A lookahead that captures, and then a reference to it, is how a regular expression says "do not backtrack into this".
  const atomic = (source: string): string => `(?=(?<g${++groups}>${source}))\\k<g${groups}>`
  const joinWithGaps = ([first = '', ...rest]: string[], gap: string): string =>
    first + rest.map((piece, index) => (index === rest.length - 1 ? gap + piece : atomic(`${gap}?${piece}`))).join('')
  const pieceRegex = (piece: string): string => escapeRegex(piece).replaceAll('\\?', '[^/]')
  const nameRegex = (name: string): string => `${joinWithGaps(name.split(/\*+/).map(pieceRegex), '[^/]*')}(?:/|$)`
  const betweenGlobstars: string[] = ['']
  for (const name of glob.split('/')) {
    if (name === '**') betweenGlobstars.push('')
    else betweenGlobstars.push(`${betweenGlobstars.pop()}(?=.)${nameRegex(name)}`)
  }
  return `^${joinWithGaps(betweenGlobstars, '(?:[^/]+/)*')}$`
}
