import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { parsePairs, toPairs } = await source('system/pairs')

const PAIRS = [
  [
    [
      ['A', 'b=c'],
      ['B', ''],
    ],
    ['A=b=c', 'B='],
  ],
  [[['A', 'first']], ['A=first', 'A=second']],
  [[['=C:', 'C:\\a']], ['=C:=C:\\a']],
  [
    [
      ['__proto__', 'a'],
      ['constructor', 'b'],
    ],
    ['__proto__=a', 'constructor=b'],
  ],
  [[], ['', 'A', '=']],
]
table(t, 'pairs are read as getenv reads them', PAIRS, pairs => Object.entries(parsePairs(pairs)))

t.strictSame(toPairs({ A: 'b=c', B: '', C: undefined }), ['A=b=c', 'B='], 'an empty variable is kept, and an unset one is not')
