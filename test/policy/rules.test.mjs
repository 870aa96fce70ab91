import t from 'tap'
import { allow, deny, inFolder } from '../support/rules.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { baseOf, isUsers } = await source('policy/rules')

const BASES = [
  ['/app/data', '/app/data'],
  ['/app', inFolder('/app', '.db')],
]
table(t, "a pattern's base is its fixed leading part", BASES, baseOf)

const KINDS = [
  [true, deny('/a', 'user')],
  [true, allow('/a', 'user')],
  [true, allow('/a', 'quiet')],
  [false, deny('/a', 'home')],
  [false, allow('/a', 'own')],
]
table(t, "deny, allow and quiet rules from the settings are the user's", KINDS, isUsers)
