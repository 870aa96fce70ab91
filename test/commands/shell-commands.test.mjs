import fc from 'fast-check'
import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { commandsOf } = await source('commands/shell-commands')

const commands = line => commandsOf('sh', ['sh', '-c', line], { HOME: '/home/a', ARGS: 'x  y', GIT_DIR: '/a' }, '/')
const described = line =>
  commands(line).map(({ words, cwd, outputs }) =>
    [cwd ?? '?', ...words, ...outputs.map(file => `>${file}`)].join('|').replaceAll('\0', '?'),
  )

t.test('it finds each command, with its folder and its words', async t => {
  for (const [line, ...expected] of [
    [`a 'b c' "d $HOME" \\e '$HOME' ~/f $ARGS $NONE ""`, '/|a|b c|d /home/a|e|$HOME|/home/a/f|x|y|'],
    ['a && b || c; d | e & f', '/|a', '/|b', '/|c', '/|d', '/|e', '/|f'],
    ['(cd /usr && a); b', '/usr|a', '/|b'],
    ['cd /no/such; a', '/|a'],
    ['cd "$(mktemp -d)" && a `b c`', '/|mktemp|-d', '?|b|c', '?|a|?'],
    ['X=/usr; if a; then cd $X; fi; for n in 1 2; do b $n; done', '/|a', '/usr|b|?'],
    ['env -u A B=1 timeout 5 a >out 2>&1 </dev/zero 2>/dev/null', '/|a|>out'],
    ["sh -c 'a; b' # c", '/|a', '/|b'],
    ['a <<END\nb\nEND\n{ c; }', '/|a', '/|c'],
    ['command -v git'],
  ])
    t.strictSame(described(line), expected, line)
})

const VARIABLES = [
  ['1', 'A', 'A=1 a'],
  [undefined, 'A', 'A=1 a; b'],
  ['/home/a', 'A', 'export A=$HOME; a'],
  [undefined, 'A', '(export A=1); a'],
  [undefined, 'HOME', 'unset HOME; a'],
  [undefined, 'HOME', 'env -i a'],
  ['1', 'A', 'env -i A=1 sh -c a'],
  ['/a', 'GIT_DIR', 'unset A; a'],
  [undefined, 'GIT_DIR', 'unset $(git rev-parse --local-env-vars); a'],
]
table(t, 'the last command gets the variables that sh would give it', VARIABLES, (name, line) => commands(line).at(-1).env[name])

t.test('no line makes it throw or hang', async t => {
  const line = fc.array(fc.constantFrom(...'a $ ( ) ` \' " \\ { } << > & | ; # = cd eval sh -c'.split(' '), ' ', '\n'), {
    maxLength: 40,
    size: 'max',
  })
  t.doesNotThrow(() =>
    fc.assert(
      fc.property(line, parts => commands(`first; ${parts.join('')}`)[0].words[0] === 'first'),
      { seed: 1, numRuns: 3000 },
    ),
  )
})
