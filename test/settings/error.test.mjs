import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { closestWord, SetupError, quoted } = await source('settings/error')

const KNOWN = ['mode', 'deny', 'allow', 'redirect']

const QUOTED = [
  ['"a\\nb"', 'a\nb'],
  ['[1,null]', [1, null]],
  ['nothing', undefined],
  [`"${'a'.repeat(118)}"`, 'a'.repeat(118)],
  [`"${'a'.repeat(119)}…`, 'a'.repeat(119)],
]
table(t, 'a value is quoted as JSON, of 120 characters at most', QUOTED, quoted)

const GUESSES = [
  [{ word: 'deny', distance: 0 }, ' DENY '],
  [{ word: 'deny', distance: 1 }, 'denny'],
  [{ word: 'allow', distance: 1 }, 'alow'],
  [{ word: 'deny', distance: 3 }, 'my-long-denylist'],
  [{ word: 'mode', distance: 4 }, ''],
]
table(t, 'the nearest known word is found', GUESSES, word => closestWord(word, KNOWN))

t.match(
  new SetupError('a.json', 'it is empty'),
  { message: 'a.json: it is empty', code: 'ERR_WRITEFENCE_SETTINGS' },
  'an error names its source',
)
