import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { expandWord, substitutionsIn, tokensOf, UNKNOWN } = await source('commands/shell-words')

const LINES = [
  [['a', '<&&>', 'b', '<||>', 'c', '<|>', 'd', '<&>'], 'a&&b || c|d &'],
  [['a', '"b; c"', "'d|e'", 'f\\ g'], `a "b; c" 'd|e' f\\ g`],
  [['a', '$(b; c)', '${d:-e f}'], 'a $(b; c) ${d:-e f}'],
  [['a', '> b', '2>> c', '2>& 1', '< d'], 'a>b 2>> c 2>&1 <d'],
  [['a#b', '<\n>', 'd'], 'a#b # c\nd'],
  [['a', 'b'], 'a \\\n b'],
  [['<{>', 'a', 'b', '<;>', '<}>'], '{ a b; }'],
  [['a', "<<- 'END'", '<\n>', '<\n>', 'c'], "a <<-'END'\nb\n\tEND\nc"],
  [['a', '"b; c'], 'a "b; c'],
  [[], ' '],
]
table(t, 'a line is split as sh splits it', LINES, line =>
  tokensOf(line).map(({ operator, redirect, word }) => (operator ? `<${operator}>` : redirect ? `${redirect} ${word}` : word)),
)

const SUBSTITUTIONS = [
  [['a?d?', 'b $(c)', 'e'], 'a$(b $(c))d`e`'],
  [['"?"', 'a ")"'], '"$(a ")")"'],
  [["'$(a)'"], "'$(a)'"],
  [[`"'?'"`, 'a'], `"'$(a)'"`],
  [['\\`a\\`'], '\\`a\\`'],
  [['?'], '$((1 + 2))'],
]
table(t, 'the commands inside a word are found', SUBSTITUTIONS, text => {
  const { word, lines } = substitutionsIn(text)
  return [word.replaceAll(UNKNOWN, '?'), ...lines]
})

const ENV = { HOME: '/home/a b', TWO: ' x  y ', RANDOM: '4' }
const WORDS = [
  [['x', 'y'], '$TWO'],
  [['a', 'x', 'y', 'b'], 'a${TWO}b'],
  [[' x  y '], '"$TWO"'],
  [['$TWO'], "'$TWO'"],
  [['$TWO'], '\\$TWO'],
  [['$TWO\\a'], '"\\$TWO\\a"'],
  [['/home/a b/c'], '~/c'],
  [['~'], '"~"'],
  [[], '$UNSET'],
  [[''], '"$UNSET"'],
  [['*'], '"*"'],
  ...['*.js', '$RANDOM', '$1', '$$', '${TWO:+a}'].map(word => ['unknown', word]),
]
table(t, 'a word expands as in sh, or is unknown', WORDS, word => {
  const words = expandWord(word, ENV)
  return words.join().includes(UNKNOWN) ? 'unknown' : words
})
