import t from 'tap'
import { source } from '../support/source.mjs'
import { table } from '../support/table.mjs'

const { encodeChain, extendChain, parseChain, pytestIn } = await source('protocol/spawn-chain')

const numbers = (from, count) => Array.from({ length: count }, (_, n) => from + n)
const asJson = value => value && JSON.parse(JSON.stringify(value))
const CHAIN = { parents: [1], sites: ['a'], test: 'outer' }

const TEXTS = [
  [CHAIN, encodeChain(CHAIN)],
  ...[undefined, '', 'null', '7', '{', '{"parents":[]}', '{"parents":1,"sites":[]}'].map(text => [undefined, text]),
]
table(t, 'a damaged chain counts as none', TEXTS, text => asJson(parseChain(text)))

const SPAWNS = [
  [{ parents: [2, 1], sites: ['b', 'a'], test: 'outer' }, CHAIN, 2, ['b']],
  [CHAIN, CHAIN, undefined, []],
  [{ ...CHAIN, test: 'inner' }, { ...CHAIN, phase: 'hook', testId: '1' }, undefined, [], { test: 'inner' }],
  [CHAIN, CHAIN, undefined, [], { phase: 'import' }],
  [{ parents: [], sites: [], phase: 'import' }, { parents: [], sites: [] }, undefined, [], { phase: 'import' }],
  [{ parents: numbers(0, 64), sites: [...numbers(0, 4), ...numbers(13, 8)] }, { parents: numbers(1, 64), sites: numbers(1, 20) }, 0, [0]],
]
table(t, 'a spawn goes first in the chain, which keeps both ends when it is long', SPAWNS, (...args) => asJson(extendChain(...args)))

const PYTEST = [
  [{ test: 'a.py::test_b[x (y)]' }, 'a.py::test_b[x (y)] (call)'],
  [{ test: 'a.py::test_b', phase: 'hook' }, 'a.py::test_b (setup)'],
  [{ test: 'a.py::test_b', phase: 'hook' }, 'a.py::test_b (teardown)'],
  [undefined, 'a.py::test_b'],
  [undefined, undefined],
]
table(t, "pytest's variable names the test", PYTEST, PYTEST_CURRENT_TEST => asJson(pytestIn({ PYTEST_CURRENT_TEST })))
