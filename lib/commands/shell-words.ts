// Splits a shell's line into operators and words, and expands a word as far as that can be done without running anything.
import { escapeRegex } from '../policy/match.js'
import { endOfWord } from '../protocol/command-text.js'
import type { Environment } from '../protocol/environment.js'
import { windows } from '../system/builtins.js'

/** Stands for a part of a word that can't be known without running the line. No real word can hold it. */
export const UNKNOWN = '\0'

/** Follows a `*` or a `?` that the shell will match against file names. */
export const WILDCARD = '\x02'

export type Token = { operator: string } | { redirect: string; word: string } | { word: string }

const OPERATOR = /&&|\|\||;;|[;|()\n]|&(?!>)|[{}](?=[\s;)]|$)/y
const REDIRECT = /\d*(?:<<-?|&?>>?[&|]?|<[&>]?)[ \t]*/y
const BLANK = /(?:[ \t\r]|\\\n)+|#.*/y
const WINDOWS_WORD = /(?:"[^"]*"?|[^\s&|<>"])+/y
const PIECE = /'([^']*)'|"((?:[^"\\]|\\[^])*)"|\\([^])|((?:[^'"\\])+)/g
const VARIABLE = /\\([$`"\\])|\$(?:\{(\w+)(?::-([\w./-]+))?\}|([A-Za-z_]\w*)|\{[^}]*\}|[\d$!?#@*-])/g
/** The shell sets these itself. */
const SET_BY_SHELL = /^(?:RANDOM|PPID|E?UID|SECONDS|LINENO|OLDPWD|HOSTNAME|BASH.*|ZSH.*|IFS|OPTIND|SHLVL|PS\d|_)$/
/** Marks where the value of an unquoted variable is split into words. */
const SPLIT = '\x01'

export function tokensOf(line: string): Token[] {
  const tokens: Token[] = []
  let hereDocumentEnd: string | undefined
  let at = 0
  const take = (pattern: RegExp): string | undefined => {
    pattern.lastIndex = at
    const found = pattern.exec(line)?.[0]
    at += found?.length ?? 0
    return found
  }
  const takeWord = (): string =>
    windows ? (take(WINDOWS_WORD) ?? line.charAt(at++)) : line.slice(at, (at = Math.max(at + 1, endOfWord(line, at, /[\s;&|)<>]/))))
  while (at < line.length) {
    if (take(BLANK)) continue
    const operator = take(OPERATOR)
    const redirect = operator === undefined ? take(REDIRECT)?.trim() : undefined
    const token = operator ? { operator } : redirect ? { redirect, word: takeWord() } : { word: takeWord() }
    tokens.push(token)
    if (redirect?.includes('<<') && 'word' in token) hereDocumentEnd = token.word?.replace(/['"\\]/g, '')
    // The lines of a here-document are not commands.
    if (operator === '\n' && hereDocumentEnd !== undefined) {
      take(new RegExp(`[^]*?(?:^\\t*${escapeRegex(hereDocumentEnd)}$|$(?![^]))`, 'my'))
      hereDocumentEnd = undefined
    }
  }
  return tokens
}

/** Gives the lines inside a word's `$(…)` and backticks, and the word with `UNKNOWN` in their place. */
export function substitutionsIn(word: string): { word: string; lines: string[] } {
  const lines: string[] = []
  let rest = ''
  for (let at = 0, quote = ''; at < word.length; at++) {
    const character = word.charAt(at)
    const opens = quote !== "'" && (character === '`' || word.startsWith('$(', at))
    if (opens) {
      const start = character === '`' ? at + 1 : at + 2
      at = character === '`' ? `${word}\``.indexOf('`', start) : endOfWord(word, start, /\)/)
      if (word.charAt(start) !== '(') lines.push(word.slice(start, at))
    } else if (character === '\\' && quote !== "'") rest += word.charAt(at++)
    else if (character === quote || (quote === '' && /['"]/.test(character))) quote = quote === '' ? character : ''
    rest += opens ? UNKNOWN : word.charAt(at)
  }
  return { word: rest, lines }
}

/** Gives the words that one word expands to. A glob keeps its text, with `wildcard` after each `*` and `?`. */
export function expandWord(word: string, env: Environment, wildcard = UNKNOWN): string[] {
  // To cmd.exe a backslash is an ordinary character.
  if (windows) return [word.replaceAll('"', '').replace(/%(\w+)%/g, (_, name: string) => env[name] ?? UNKNOWN)]
  const valueOf = (name: string | undefined): string => (name === undefined || SET_BY_SHELL.test(name) ? UNKNOWN : (env[name] ?? ''))
  const fill = (text: string, split: boolean): string =>
    text.replace(VARIABLE, (_, escaped?: string, braced?: string, fallback = '', name?: string) => {
      const value = valueOf(braced ?? name) || (fallback as string)
      return escaped ?? (split ? value.replace(/\s+/g, SPLIT) : value)
    })
  const text = word
    .replace(/^~([^/]*)/, (_, user: string) => (user === '' && env.HOME ? '"$HOME"' : UNKNOWN))
    .replace(
      PIECE,
      (_, single?: string, double?: string, escaped?: string, plain = '') =>
        single ??
        escaped ??
        (double === undefined
          ? fill(plain as string, true).replace(/[*?[{$]/g, mark => mark + ('*?'.includes(mark) ? wildcard : UNKNOWN))
          : fill(double, false)),
    )
  return text === '' && /['"]/.test(word) ? [''] : text.split(SPLIT).filter(Boolean)
}
