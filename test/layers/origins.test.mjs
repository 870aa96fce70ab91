import fc from 'fast-check'
import t from 'tap'
import { source } from '../support/source.mjs'

const { Origins } = await source('layers/node/runners/origins')

t.test('each resource keeps the test that it was given, however the tests take turns', async t => {
  const holds = tests => {
    const origins = new Origins()
    tests.forEach((test, index) => origins.set(index + 1, test))
    return origins.get(0) === undefined && tests.every((test, index) => origins.get(index + 1) === test)
  }
  t.equal(fc.check(fc.property(fc.array(fc.constantFrom('a', 'b', undefined), { maxLength: 200 }), holds), { seed: 1 }).failed, false)
})

t.test('past its limit, the oldest resources have no test and never a wrong one', async t => {
  const origins = new Origins()
  const testOf = id => (id % 2 ? 'odd' : 'even')
  for (let id = 1; id <= 1_200_000; id++) origins.set(id, testOf(id))
  t.strictSame(
    [1, 499_999, 600_000, 600_001, 1_200_000].map(id => origins.get(id)),
    [undefined, undefined, 'even', 'odd', 'even'],
  )
})
