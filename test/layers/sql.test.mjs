import fc from 'fast-check'
import t from 'tap'
import { anyText, holds, madeOf, sameJson } from '../support/property.mjs'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { databaseFile, fileExpressions } = await source('layers/sql')

const STATEMENTS = [
  [["attach 'a.db'"], "ATTACH 'a.db' AS a"],
  [["attach 'a'", "vacuum 'b'"], 'select 1; attach database a as x; vacuum main into "b"'],
  [["attach 'it''s'"], "attach [it's] as a"],
  [['attach ?1'], 'attach ?1 as a'],
  [["attach 'a' || :name"], "attach 'a'||:name as a"],
  [['attach cast ( ? as text )'], 'attach cast(? as text) as a'],
  ...['vacuum', 'vacuum into', 'select attach from a', '/* attach a as b', undefined, 7].map(sql => [[], sql]),
]
table(t, 'ATTACH and VACUUM INTO name a file', STATEMENTS, sql =>
  fileExpressions(sql).map(({ expression, attaches }) => `${attaches ? 'attach' : 'vacuum'} ${expression}`),
)

const [writes, reads] = [false, true].map(readOnly => path => ({ path, readOnly }))
const LOCATIONS = [
  [writes('a%20b.db?mode=ro'), 'a%20b.db?mode=ro'],
  [writes('a b.db'), 'file:a%20b.db?mode=rwc#mode=ro'],
  [writes('/caf\udce9'), 'file://localhost/caf%E9'],
  [writes('a.db'), 'file:a.db?immutable=0'],
  [reads('/a.db'), 'file:///a.db?cache=shared&mode=ro'],
  [reads('a.db'), 'file:a.db?immutable=1'],
  ...['', ':memory:', 'file:', 'file::memory:?cache=shared', 'file:a?mode=memory', 'file:/a?vfs=memdb'].map(location => [
    undefined,
    location,
  ]),
]
table(t, 'a name or a URI leads to a file, unless it is in memory', LOCATIONS, databaseFile)

const literal = value => `'${value.replaceAll("'", "''")}'`
const decoy = anyText.chain(value => {
  const hidden = `${value}; ATTACH 'decoy' AS d;`
  return fc.constantFrom(`SELECT ${literal(hidden)};`, `/* ${hidden.replaceAll('*', '')} */`, `-- ${hidden.replaceAll('\n', '')}\n`)
})
holds(
  t,
  'the attached file is found, and none in a string or a comment',
  [fc.array(decoy), anyText, fc.array(decoy)],
  (before, file, after) => {
    const found = fileExpressions(`${before.join('')} attach database ${literal(file)} as x;${after.join('')}`)
    return sameJson(found, [{ expression: literal(file), attaches: true }])
  },
)

holds(t, 'any text can be scanned', [madeOf(...'\'"`[];*/- ', 'attach ', ' as ', 'vacuum ', 'into ')], sql =>
  fileExpressions(sql).every(({ expression }) => expression !== ''),
)
