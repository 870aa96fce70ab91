// The end of a run uses too many built-ins to keep a reference to each. So any that the program has replaced are put back meanwhile.
import { noPrototype } from '../../system/builtins.js'

const { defineProperty, getOwnPropertyDescriptor, ownKeys } = Reflect
const { hasOwn } = Object

/** Runs an action with the saved built-ins in place, and then gives the program its own back. */
export type WithBuiltins = <Result>(action: () => Result) => Result

/** Saves the methods of the common built-ins as they are now. */
export function saveBuiltins(): WithBuiltins {
  const iterators = [[], new Map(), new Set(), ''].map(value => Object.getPrototypeOf(value[Symbol.iterator]()) as object)
  const classes = [Object, Array, Map, Set, WeakMap, String, Number, RegExp, Function]
  const owners: object[] = [Reflect, JSON, Math, ...classes, ...classes.map(({ prototype }) => prototype as object), ...iterators]
  const saved = owners
    .flatMap(owner => ownKeys(owner).map(key => ({ owner, key, original: getOwnPropertyDescriptor(owner, key) as PropertyDescriptor })))
    .filter(({ original }) => typeof valueIn(original) === 'function')

  // Until the originals are back, this can use neither an iterator nor a method of arrays.
  const runFrom = <Result>(first: number, action: () => Result): Result => {
    for (let at = first; at < saved.length; at++) {
      const { owner, key, original } = saved[at] as (typeof saved)[number]
      const current = getOwnPropertyDescriptor(owner, key)
      if (!current || valueIn(current) === original.value) continue
      defineProperty(owner, key, noPrototype(original))
      try {
        return runFrom(at + 1, action)
      } finally {
        defineProperty(owner, key, noPrototype(current))
      }
    }
    return action()
  }
  return action => runFrom(0, action)
}

/** An accessor's descriptor has no value, and must not get one from a polluted `Object.prototype`. */
const valueIn = (descriptor: PropertyDescriptor): unknown => (hasOwn(descriptor, 'value') ? descriptor.value : undefined)
