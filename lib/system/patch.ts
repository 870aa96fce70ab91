import { apply, noPrototype, type Members } from './builtins.js'

export type Callable = (this: unknown, ...args: unknown[]) => unknown

// Node loads some modules late, as it does `net` for stdout. By then a test may have replaced any built-in, the array iterator included.
const { construct, defineProperty, getOwnPropertyDescriptor, ownKeys, set } = Reflect
const { hasOwn } = Object

// A global symbol, so that two installed copies recognise each other's patches.
const ORIGINAL = Symbol.for('writefence.original')

/** Replaces a method with a wrapper that has its name, length and properties. It never patches twice, so each method has one wrapper. */
export function patch(owner: object, name: string, wrap: (original: Callable) => Callable): void {
  const original = (owner as Members)[name]
  if (typeof original !== 'function' || hasOwn(original, ORIGINAL)) return
  const wrapper = wrap(original as Callable)
  const keys = ownKeys(original)
  for (let at = 0; at < keys.length; at++) {
    const key = keys[at] as PropertyKey
    if (key === 'prototype' || key === 'arguments' || key === 'caller') continue
    defineProperty(wrapper, key, noPrototype(getOwnPropertyDescriptor(original, key) as PropertyDescriptor))
  }
  defineProperty(wrapper, ORIGINAL, noPrototype({ value: original }))
  set(owner, name, wrapper)
}

/** Intercepts `new` on a class. Subclasses, statics and `instanceof` work as before. */
export function patchClass(owner: object, name: string, wrap: (args: unknown[], build: (args: unknown[]) => object) => object): void {
  const original = (owner as Members)[name]
  if (typeof original !== 'function') return
  const trap = (target: Callable, args: unknown[], newTarget: Callable): object =>
    wrap(args, given => construct(target, given, newTarget) as object)
  const proxy = new Proxy(original as Callable, noPrototype({ construct: trap }))
  set(original.prototype as object, 'constructor', proxy)
  set(owner, name, proxy)
}

export function unpatched<Method extends object>(method: Method): Method {
  return (hasOwn(method, ORIGINAL) ? (method as Members)[ORIGINAL] : method) as Method
}

/** Calls `action` just before each call of a method. If it throws, the method is not called. */
export function beforeCall(owner: object, name: string, action: (args: unknown[], self: object) => void): void {
  patch(owner, name, original => {
    return function (...args) {
      action(args, this as object)
      return apply(original, this, args)
    }
  })
}

/** Calls `action` with the result of each call of a method. */
export function afterCall(owner: object, name: string, action: (result: object, args: unknown[], self: object) => void): void {
  patch(owner, name, original => {
    return function (...args) {
      const result = apply(original, this, args) as object
      action(result, args, this as object)
      return result
    }
  })
}

/** Asks `refusalOf` before each call of a method. If that gives an error, `refuse` is called in the method's place. */
export function guardCall(
  owner: object,
  name: string,
  refusalOf: (args: unknown[], self: never) => Error | undefined,
  refuse: (error: Error, args: unknown[], self: never) => unknown,
): void {
  patch(owner, name, original => {
    return function (...args) {
      const error = refusalOf(args, this as never)
      return error ? refuse(error, args, this as never) : apply(original, this, args)
    }
  })
}
