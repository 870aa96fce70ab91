import util from 'node:util'
import t from 'tap'
import { source } from '../support/source.mjs'

const { afterCall, beforeCall, patch, patchClass, unpatched } = await source('system/patch')

function calculator() {
  return {
    base: 1,
    add(a, b) {
      return this.base + a + b
    },
  }
}

t.test('a wrapper looks like the method, and is put on only once', async t => {
  const owner = calculator()
  const original = Object.assign(owner.add, { [util.promisify.custom]: 'kept' })
  for (const factor of [10, 100]) patch(owner, 'add', add => (a, b) => factor * add.call(owner, a, b))
  t.strictSame([owner.add(2, 3), owner.add.name, owner.add.length, owner.add[util.promisify.custom]], [60, 'add', 2, 'kept'])
  t.ok(unpatched(owner.add) === original && unpatched(original) === original)
})

t.test('what is no method is left alone', async t => {
  const owner = { base: 1 }
  for (const name of ['base', 'missing']) for (const apply of [patch, patchClass]) apply(owner, name, () => () => {})
  t.strictSame(owner, { base: 1 })
})

t.test('an action before a call can stop it, and one after it sees the result', async t => {
  const [first, second, seen] = [calculator(), calculator(), []]
  beforeCall(first, 'add', ([a], self) => {
    if (a < self.base) throw new Error('refused')
  })
  afterCall(second, 'add', (result, args, self) => seen.push(result, args, self.base))
  t.strictSame([first.add(2, 3), second.add(2, 3), seen], [6, 6, [6, [2, 3], 1]])
  t.throws(() => first.add(0, 0), /refused/)
})

t.test('a patched class keeps its subclasses, statics and instances', async t => {
  class Store {
    static version = 1
    constructor(file) {
      this.file = file
    }
  }
  const owner = { Store }
  patchClass(owner, 'Store', ([file], build) => build([`copy of ${file}`]))
  class Cache extends owner.Store {}
  const cache = new Cache('a')
  t.strictSame([cache.file, cache instanceof Cache, cache instanceof Store, Cache.version], ['copy of a', true, true, 1])
  t.equal(new owner.Store('a').constructor, owner.Store)
})
