import t from 'tap'
import { source } from '../support/source.mjs'
import { table, throws } from '../support/table.mjs'

const { globRegex } = await source('settings/glob-regex')

function refuse(problem) {
  throw new Error(problem)
}

const TOO_SLOW = throws(/could take too long/)
const GLOBS = [
  [true, '*.db', '.hidden.db'],
  [false, '*.db', 'a/b.db'],
  [false, '*.db', 'a_db'],
  [true, '**/*.db', 'a.db'],
  [true, '**/*.db', 'a/b/c.db'],
  [true, '**/a/**/b', 'a/x/a/y/b'],
  [true, '*a*ab', 'aaab'],
  [false, '*a*ab', 'ab'],
  [true, 'a?c', 'abc'],
  [false, 'a?c', 'a/c'],
  [true, '*+$^', 'a+$^'],
  [true, '[!_]*', 'a'],
  [false, '[!_]*', '_a'],
  [true, '[*]', '*'],
  [false, '[*]', 'a'],
  [true, '\\[a\\]*', '[a]b'],
  [true, '![ab]', '!a'],
  [true, '"[ab]"', '"a"'],
  [true, '+(a|b).db', 'abba.db'],
  [true, '[a]*a*a*', 'aaa'],
  [TOO_SLOW, '[a]*a*a*a*', ''],
  [TOO_SLOW, '[a]*a*/*a*/*a*/*', ''],
  [TOO_SLOW, '+(a|aa)', ''],
  [TOO_SLOW, '+(a|?b)', ''],
  [TOO_SLOW, '*(*(a))', ''],
  // With backtracking, this row would never end.
  [false, `${'*a'.repeat(11)}*b`, 'a'.repeat(250)],
]
table(t, 'a glob matches as in a shell, or is refused', GLOBS, (glob, path) => new RegExp(globRegex(glob, refuse)).test(path))
