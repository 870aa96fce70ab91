// Each letter of a row's text is one key, and there is room for two keys.
import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { RecentKeys, setRecent } = await source('system/recent')

const BOUND = 2

const NEW = [
  [[true, true, false, false], 'abab'],
  [[true, true, true, true], 'abca'],
]
table(t, 'a key is new once, and again after the bound was passed', NEW, letters => {
  const keys = new RecentKeys(BOUND)
  return [...letters].map(key => keys.add(key))
})

const KNOWN = [
  ['', ''],
  ['ab', 'ab'],
  ['ab', 'abb'],
  ['c', 'abc'],
]
table(t, 'a new key past the bound is the only one that is still known', KNOWN, letters => {
  const keys = new RecentKeys(BOUND)
  for (const key of letters) keys.add(key)
  return ['a', 'b', 'c'].filter(key => keys.has(key)).join('')
})

const MAPS = [
  [{ a: 0, b: 1 }, 'ab'],
  [{ a: 0, b: 2 }, 'abb'],
  [{ b: 1, c: 2 }, 'abc'],
  [{ a: 2, c: 3 }, 'abac'],
]
table(t, 'in a full map, the key that was set longest ago makes room', MAPS, letters => {
  const map = new Map()
  for (const [position, key] of [...letters].entries()) setRecent(map, key, position, BOUND)
  return Object.fromEntries(map)
})

t.equal(setRecent(new Map(), 'a', 'value', BOUND), 'value', 'setRecent gives the value back')
