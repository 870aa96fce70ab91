// Tells whether a shell is sure to read a line as we do. If not, nothing about the line is certain.
import { endOfWord } from '../protocol/command-text.js'
import { windows } from '../system/builtins.js'
import type { Token } from './shell-words.js'

export const KEYWORD = /^(?:if|then|elif|else|fi|while|until|do|done|esac|!)$/
/** Inside `[[` and `((`, `>` compares. The shells disagree about the others. */
const UNUSUAL = /\[\[|(?<!\$)\(\(|[<>]\(|\|&|\r/
const CLOSERS: Record<string, string> = { '(': ')', '{': '}', if: 'fi', do: 'done', case: 'esac' }
/** These may only stand inside an `if`. */
const PART_OF_IF = /^(?:then|elif|else)$/
/** A command has to come before each of these. */
const AFTER_COMMAND = /^(?:;|&|&&|\|\|?)$/

export function isPlainSyntax(line: string, tokens: Token[]): boolean {
  const last = tokens.at(-1) ?? { operator: ';' }
  const endsWell =
    'word' in last ? last.word !== '' && endOfWord(`${last.word} `, 0) === last.word.length : !/^(?:&&|\|\|?)$/.test(last.operator)
  return endsWell && (windows || !UNUSUAL.test(line)) && isNestedWell(tokens)
}

function isNestedWell(tokens: Token[]): boolean {
  const expected: string[] = []
  let isAtStart = true
  for (const token of tokens) {
    const isOperator = 'operator' in token
    const text: string = isOperator ? token.operator : isAtStart && !('redirect' in token) ? token.word : ''
    const innermost = expected.at(-1)
    if (isAtStart && AFTER_COMMAND.test(text)) return false
    if ((PART_OF_IF.test(text) && innermost !== 'fi') || (text === ';;' && innermost !== 'esac')) return false
    if (Object.hasOwn(CLOSERS, text)) expected.push(CLOSERS[text] ?? '')
    const closes = Object.values(CLOSERS).includes(text)
    // In a `case`, a parenthesis ends each pattern.
    const endsPattern = text === ')' && innermost === 'esac'
    if (closes && !endsPattern && expected.pop() !== text) return false
    isAtStart = endsPattern || (!closes && (isOperator || KEYWORD.test(text)))
  }
  return expected.length === 0
}
