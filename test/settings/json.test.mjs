import t from 'tap'
import { source } from '../support/source.mjs'
import { table, throws } from '../support/table.mjs'

const { decodeText, parseSettingsJson } = await source('settings/json')

const utf16 = text => Buffer.from(text, 'utf16le')

const ENCODINGS = [
  ['"é"', Buffer.from('"é"')],
  ['"é"', Buffer.from('\ufeff"é"')],
  ['"é"', utf16('"é"')],
  ['"é"', utf16('\ufeff"é"')],
  ['"é"', utf16('"é"').swap16()],
  ['"é"', utf16('\ufeff"é"').swap16()],
  ['"\ufffd"', Buffer.from('"\ufffd"')],
  ['', Buffer.alloc(0)],
  [throws(/^a\.json: line 2, column 3 is neither UTF-8/), Buffer.from('{\n "\xe9" }', 'latin1')],
]
table(t, 'a file may be UTF-8 or UTF-16', ENCODINGS, bytes => decodeText(bytes, 'a.json'))

const nested = depth => '['.repeat(depth) + ']'.repeat(depth)
const TEXTS = [
  ['{"a":[1]}', '{ "a": [1] }'],
  ['{"a":[1]}', '// note\n{ "a": [1, /* more */], }'],
  ['{"a":"//b"}', '{ "a": "\\u002f/b" }'],
  ['{"//":2}', '{ "//": 1, "//": 2 }'],
  [nested(100), nested(100)],
  [`"${'['.repeat(200)}"`, `"${'['.repeat(200)}"`],
  [throws(/nested too deeply/), nested(101)],
  [throws(/line 2, column 1: the key "a" appears twice/), '{ "a": 1,\r\n"a": 1 }'],
  [throws(/"b" appears twice/), '{ "a": { "b": 1, "b": 2 } }'],
  [throws(/is empty/), ' // only this\n'],
  [throws(/plain double quotes/), '{ “a”: 1 }'],
  [throws(/double each backslash/), '{ "a": "C:\\Users" }'],
  [throws(/at the end/), '{ "a": 1'],
  ['{"a":1}', '{ "b": 1, "b": 2, "own": { "a": 1 } }', 'own'],
  [undefined, '{ "b": 1 }', 'own'],
  [undefined, 'null', 'own'],
  [throws(/"own" appears twice/), '{ "own": {}, "own": {} }', 'own'],
]
table(t, 'JSON is read leniently, and never with a loss', TEXTS, (text, key) => JSON.stringify(parseSettingsJson(text, 'a.json', key)))
