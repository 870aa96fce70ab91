import t from 'tap'
import { holds, madeOf } from '../support/property.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { escapeGlob, ruleForPath, unescapeGlob, withoutEscapes } = await source('settings/escape')

const RULES = [
  ['data/a.json', 'data/a.json'],
  ["it's @home, $1!", "it's @home, $1!"],
  ['app/\\[id\\]', 'app/[id]'],
  ['a[*]', 'a*'],
  ['a \\(1\\)\\!', 'a (1)!'],
  ['a\\\\b', 'a\\b'],
]
table(t, 'the rule for a path is escaped only if it could be a glob', RULES, ruleForPath)

const ACTIVE = [
  ['\0*', '\\**'],
  ['\0*', '\\\\*'],
  ['\\a', '\\a'],
  ['a\\', 'a\\'],
]
table(t, 'only escaped characters are blanked out', ACTIVE, withoutEscapes)

const special = madeOf(...'*?[]{}()!+@|,\\"\'`$a')
holds(t, 'unescaping undoes escaping', [special], text => unescapeGlob(escapeGlob(text)) === text)
holds(t, 'an escaped text has no special character left', [special], text => /^[a\0]*$/.test(withoutEscapes(escapeGlob(text))))
