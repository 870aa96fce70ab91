import fc from 'fast-check'
import t from 'tap'
import { source } from '../../../support/source.mjs'

const { Origins } = await source('layers/node/runners/origins')

t.test('each resource has its own test or that of its maker, however the tests take turns', async t => {
  const holds = steps => {
    const origins = new Origins()
    const expected = [undefined]
    for (const step of steps) {
      const id = expected.length
      if (typeof step === 'string') origins.set(id, step)
      else origins.inherit(id, step % id)
      expected.push(typeof step === 'string' ? step : expected[step % id])
    }
    return expected.every((test, id) => origins.get(id) === test)
  }
  const steps = fc.array(fc.oneof(fc.constantFrom('a', 'b', 'c'), fc.nat(), fc.nat()), { size: 'large' })
  t.doesNotThrow(() => fc.assert(fc.property(steps, holds), { seed: 1 }))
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
