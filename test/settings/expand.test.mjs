import t from 'tap'
import { source } from '../support/source.mjs'
import { table, throws } from '../support/table.mjs'

const { expand, expandPath } = await source('settings/expand')

const START = { env: { DIR: '/srv', EMPTY: '', NESTED: '${DIR}/~' }, homes: ['/home/a', '/home/b'] }
const setting = text => ({ text, source: 'a.json', anchor: '/app' })

const TEXTS = [
  ['/home/a', '~'],
  ['/home/a/b', '~/b'],
  ['~b/c', '~b/c'],
  ['a/~/b', 'a/~/b'],
  ['/srv/a/srv', '${DIR}/a${DIR}'],
  ['${DIR}/~', '${NESTED}'],
  ['$RECYCLE/a', '$RECYCLE/a'],
  [throws(/^a\.json: .*Set NONE/), '${NONE}/a'],
  [throws(/unset or empty/), '${EMPTY}/a'],
  [throws(/unset or empty/), '${constructor}'],
  [throws(/never closed/), '${DIR/a'],
  [throws(/write \$\{DIR\}/), '$DIR/a'],
  [throws(/write \$\{DIR\}/), '%DIR%\\a'],
  [throws(/NUL/), 'a\0'],
  [throws(/Set HOME/), '~/a', { env: {}, homes: [] }],
  ['</srv>/*', '${DIR}/*', START, value => `<${value}>`],
]
table(t, '~ and variables are expanded once', TEXTS, (text, start = START, escape) => expand(setting(text), start, escape))

const PATHS = [
  ['/app/a', 'a'],
  ['/b', '../b'],
  ['/srv/a', '${DIR}/a'],
]
table(t, 'a path is relative to its settings', PATHS, text => expandPath(setting(text), START))
