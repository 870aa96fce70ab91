import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { isWithin, join, shorten, toKey, upwards } = await source('system/paths')

const JOINS = [
  ['/a/b', '/a', 'b'],
  ['/b', '/', 'b'],
  ['/a/../b', '/a', '../b'],
]
table(t, 'joining leaves `..` for the resolver', JOINS, join)

const FOLDERS = [
  [['/a/b', '/a', '/'], '/a/b'],
  [['/'], '/'],
  [['a/b', 'a', '.'], 'a/b'],
]
table(t, 'the folders above a path come nearest first', FOLDERS, upwards)

const INSIDE = [
  [true, '/a', '/a'],
  [true, '/a/b', '/a'],
  [true, '/a', '/'],
  [false, '/ab', '/a'],
  [false, '/a', '/a/b'],
]
table(t, 'a path lies within a folder by whole names', INSIDE, isWithin)

const KEYS = [
  ['', '/', false, 'linux'],
  ['/A\\b:c/e\u0301', '/A\\b:c/e\u0301/', false, 'linux'],
  ['/\u00e9', '/E\u0301', true, 'linux'],
  ['/\u00c9', '/E\u0301', false, 'darwin'],
  ['/private/tmp/a', '/tmp/a', false, 'darwin'],
  ['/tmpfiles', '/tmpfiles', false, 'darwin'],
  ['/Users/a', '/System/Volumes/Data/Users/a', false, 'darwin'],
  ['C:/a', '\\\\?\\c:\\a:stream', false, 'win32'],
  ['//host/share/e\u0301', '\\\\?\\UNC\\Host\\Share\\e\u0301', true, 'win32'],
]
table(t, 'all spellings of a path share one key', KEYS, toKey)

const SHORT = [
  ['b', '/home/a/app/b', '/home/a/app', '/home/a'],
  ['.', '/app', '/app'],
  ['~/b', '/home/a/b', '/app', '/home/a'],
  ['~', '/home/a', undefined, '/home/a'],
  ['/apple', '/apple', '/app', '/ap'],
  ['/a', '/a', '/', '/'],
]
table(t, 'a path is shortened by its folder, or else by home', SHORT, shorten)
