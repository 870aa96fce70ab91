// Reads JSON in the forms that editors save and people write: UTF-16, a BOM, comments and trailing commas.
import type * as Jsonc from 'jsonc-parser'
import { parseJson, toJson } from '../system/builtins.js'
import { quoted, SetupError } from './error.js'
import { LIMITS } from './limits.js'

/** With a `source`, bytes that are no text are an error in it. */
export function decodeText(bytes: Buffer, source?: string): string {
  const bigEndian = (bytes[0] === 0xfe && bytes[1] === 0xff) || (bytes[0] === 0 && bytes[1] !== 0)
  const littleEndian = (bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[0] !== 0 && bytes[1] === 0)
  const isUtf16 = (bigEndian || littleEndian) && bytes.length % 2 === 0
  const text = isUtf16 ? (bigEndian ? Buffer.from(bytes).swap16() : bytes).toString('utf16le') : bytes.toString()
  if (source !== undefined && !isUtf16 && text.includes('\ufffd') && !Buffer.from(text).equals(bytes))
    throw new SetupError(source, `${lineAndColumn(text, text.indexOf('\ufffd'))} is neither UTF-8 nor UTF-16. Save the file as UTF-8.`)
  return text.replace(/^\ufeff+/, '')
}

/** Accepts comments and trailing commas. With `key`, only that member of the top level is given and checked. */
export function parseSettingsJson(text: string, source: string, key?: string): unknown {
  if (nestingOf(text) > LIMITS.nesting) throw new SetupError(source, `it is nested too deeply: the limit is ${LIMITS.nesting} levels.`)
  try {
    const whole: unknown = parseJson(text)
    const value = key === undefined ? whole : (whole as Record<string, unknown> | null)?.[key]
    // JSON.parse drops a repeated key in silence. If the result turns back into the same text, it has dropped none.
    if (value === undefined || withoutSpaces(toJson(whole)) === withoutSpaces(text)) return value
  } catch {
    // The lenient parser accepts more and says where it stopped. It is not tried first, since loading it takes milliseconds.
  }
  return parseLeniently(text, source, key)
}

function nestingOf(text: string): number {
  let [depth, deepest] = [0, 0]
  for (const [token] of text.matchAll(/"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|\/\/.*|\/\*[^]*?(?:\*\/|$)|[[\]{}]/g)) {
    if (token === '[' || token === '{') deepest = Math.max(deepest, ++depth)
    else if (token === ']' || token === '}') depth = Math.max(0, depth - 1)
  }
  return deepest
}

const withoutSpaces = (text: string): string => text.replace(/\s+/g, '')

function parseLeniently(text: string, source: string, key: string | undefined): unknown {
  const { parseTree, getNodeValue, printParseErrorCode } = require('jsonc-parser') as typeof Jsonc
  const errors: Jsonc.ParseError[] = []
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true })
  const [error] = errors
  if (error) {
    const found = text.slice(error.offset, error.offset + Math.max(error.length, 1))
    const problem = printParseErrorCode(error.error)
      .replace(/(?<=[a-z])(?=[A-Z])/g, ' ')
      .toLowerCase()
    throw new SetupError(
      source,
      `${lineAndColumn(text, error.offset)}: ${problem}${found ? ` at ${quoted(found)}` : ' at the end'}. ${syntaxAdvice(found)}`,
    )
  }
  if (!tree) throw new SetupError(source, 'the file is empty. Write {} for the built-in rules alone, or remove the file.')
  const node = key === undefined ? tree : uniqueMembers(tree, text, source, key)[0]
  if (node) for (const member of uniqueMembers(node, text, source)) uniqueMembers(member, text, source)
  return node && getNodeValue(node)
}

/** Gives the values in an object, or the one whose key is `only`. A repeated key would drop rules in silence, so it is an error. */
function uniqueMembers(node: Jsonc.Node, text: string, source: string, only?: string): Jsonc.Node[] {
  const seen = new Set<unknown>()
  return (node.type === 'object' ? (node.children ?? []) : []).flatMap(({ children: [name, value] = [], offset }) => {
    if (!name || !value || name.value === '//' || (only !== undefined && name.value !== only)) return []
    if (seen.has(name.value))
      throw new SetupError(source, `${lineAndColumn(text, offset)}: the key ${quoted(name.value)} appears twice. Merge the two.`)
    seen.add(name.value)
    return value
  })
}

function syntaxAdvice(found: string): string {
  if (/^['\u2018-\u201d]/.test(found)) return 'JSON takes plain double quotes.'
  return found.includes('\\')
    ? 'Write paths with /, or double each backslash.'
    : 'The file must be JSON; comments and trailing commas are fine.'
}

function lineAndColumn(text: string, offset: number): string {
  const lines = text.slice(0, offset).split(/\r\n|\r|\n/)
  return `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`
}
