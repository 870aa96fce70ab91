import fs from 'node:fs'
import t from 'tap'
import { anyText, holds } from '../support/property.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { isTerminal, printable, printableJson, wantsColour } = await source('report/escape')

const TEXTS = [
  ['données/日本 😀', 'données/日本 😀'],
  ['a\\nb\\r\\t', 'a\nb\r\t'],
  ['\\x1b[2J\\x00\\x7f', '\x1b[2J\0\x7f'],
  ['\\u009b', '\x9b'],
  ['a\\u202eb\\u2028', 'a\u202eb\u2028'],
  ['caf\\xe9', 'caf\udce9'],
  ['\\ud800\\uffff', '\ud800\uffff'],
  ['  \\x3a:error::a', '  ::error::a'],
  ['a::b ## c', 'a::b ## c'],
  ['a #\\x23[error] #\\x23vso[b]', 'a ##[error] ##vso[b]'],
]
table(t, 'no text can act on a terminal or a CI runner', TEXTS, printable)

const VALUES = [
  ['"\\u009b\\u202e"', '\x9b\u202e'],
  ['"#\\u0023[error]"', '##[error]'],
  ['[\n  "a\\n"\n]', ['a\n'], 2],
]
table(t, 'nor can JSON', VALUES, printableJson)
holds(t, 'JSON keeps its value', [anyText], text => JSON.parse(printableJson(text)) === text)

const fd = fs.openSync('/dev/null', 'r')
t.strictSame(
  [isTerminal(fd), wantsColour(fd), isTerminal(9999)],
  [false, false, false],
  '/dev/null and a closed descriptor are no terminals',
)
fs.closeSync(fd)
