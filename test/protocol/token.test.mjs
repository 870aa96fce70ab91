import fc from 'fast-check'
import t from 'tap'
import { anyText, holds, sameJson } from '../support/property.mjs'
import { source } from '../support/source.mjs'
import { table, throws } from '../support/table.mjs'

const { addRun, extendsToken, headersIn, holdsRun, innermostRun, runsIn } = await source('protocol/token')

const header = id => ({ id })
const OUTER = addRun(undefined, header('1-a'), [])
const INNER = addRun(OUTER, header('2-b'), [])

const run = fc.record({ project: anyText, rules: fc.array(fc.record({ text: anyText })), copies: fc.constantFrom(1, 1, 1, 300) })
holds(t, 'a token gives back its runs, however large', [fc.array(run, { minLength: 1, maxLength: 4 })], given => {
  const runs = given.map(({ project, rules, copies }, n) => [{ id: `run-${n}`, project }, Array(copies).fill(rules).flat()])
  const token = runs.reduce((outer, [header, rules]) => addRun(outer, header, rules), undefined)
  const found = runsIn(token).map(one => [one.header, one.rules()])
  return /^[\w.~-]+$/.test(token) && sameJson(found, runs)
})

holds(t, 'text that is no token is refused as another version', [anyText], given => {
  try {
    return runsIn(given) === undefined
  } catch (error) {
    return error.code === 'ERR_WRITEFENCE_VERSION'
  }
})

const TOKENS = [
  [['1-a', '1-a'], OUTER],
  [['1-a,2-b', '2-b'], INNER],
  [throws(/\(protocol 999\)/), 'abc.999~1-a.e30.jW10'],
  [throws(/\(0\.1\.0\)/), 'eyJhIjoxfQ'],
]
table(t, 'the runs come outermost first', TOKENS, token => [
  headersIn(token)
    .map(({ id }) => id)
    .join(),
  innermostRun(token).header.id,
])

t.strictSame(
  ['1-a', '2-b', '2', '3-c'].map(id => holdsRun(INNER, id)),
  [true, true, false, false],
  'a run is found by its whole id',
)

const PAIRS = [
  [true, INNER, OUTER],
  [true, OUTER, OUTER],
  [false, OUTER, INNER],
  [false, `${OUTER}a`, OUTER],
  [false, undefined, OUTER],
]
table(t, 'a token extends those of the runs around it', PAIRS, extendsToken)
