import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { firstFew } = await source('system/text')

const LISTS = [
  ['', [], 2],
  ['a', ['a'], 2],
  ['a, b', ['a', 'b'], 2],
  ['a, b and 1 more', ['a', 'b', 'c'], 2],
  ['a and 3 more', ['a', 'b', 'c', 'd'], 1],
]
table(t, 'a list names its first items, and counts the rest', LISTS, firstFew)
