import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { isInHome, redirectsFor } = await source('report/cures')

const HOMES = [
  [true, { path: '/xdg/a', reason: 'home' }, undefined],
  [true, { path: '/home/a/b', reason: 'user' }, '/home/a'],
  [false, { path: '/home/ab', reason: 'user' }, '/home/a'],
  [false, { path: '/home/a/b', reason: 'linked-package' }, '/home/a'],
  [true, { path: '/home/a/.rc', reason: 'home', project: '/home/a/code/app' }, '/home/a'],
  [false, { path: '/home/a/code/b', reason: 'home', project: '/home/a/code/app' }, '/home/a'],
  [false, { path: '/home/a/b', reason: 'home', project: '/home/a/app', goesUp: true }, '/home/a'],
  [false, { path: 'state.json', reason: 'user' }, '/home/a'],
]
table(t, 'a scratch home cures what lies in home, except a linked package and what a path climbs to from the checkout', HOMES, isInHome)

const POSSIBLE = ['DATA', 'XDG_DATA_HOME', 'GIT_DIR'].map(name => ({ name, path: '/nowhere/data', text: 'data' }))
const GROUPS = [
  [{ DATA: 'data' }, {}],
  [{ DATA: 'data' }, { path: 'data/a', project: '/nowhere' }],
  [{}, { path: '/nowhere/other' }],
  [{}, { variable: 'SET_BY_A_TEST' }],
  [{}, { variable: undefined }],
  [{}, { variable: 'XDG_DATA_HOME' }],
  [{}, { variable: 'GIT_DIR' }],
  [{}, { reason: 'older-socket' }],
]
table(t, 'a redirect cures a file whose path came from a variable at launch', GROUPS, group =>
  redirectsFor([{ path: '/nowhere/data/a', variable: 'DATA', reason: 'user', ...group }], POSSIBLE),
)
