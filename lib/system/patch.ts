import { type Members } from './intrinsics.js'

export type Callable = (this: unknown, ...args: unknown[]) => unknown

// A global symbol, so that two installed copies recognise each other's patches.
const ORIGINAL = Symbol.for('writefence.original')

/** Replaces a method with a wrapper that has its name, length and properties. Never patches twice. */
export function patch(owner: object, name: string, wrap: (original: Callable) => Callable): void {
  const original = (owner as Members)[name]
  if (typeof original !== 'function' || Object.hasOwn(original, ORIGINAL)) return
  const wrapper = wrap(original as Callable)
  for (const key of Reflect.ownKeys(original)) {
    if (key === 'prototype' || key === 'arguments' || key === 'caller') continue
    Reflect.defineProperty(wrapper, key, Reflect.getOwnPropertyDescriptor(original, key) as PropertyDescriptor)
  }
  Reflect.defineProperty(wrapper, ORIGINAL, { value: original })
  Reflect.set(owner, name, wrapper)
}

/** Intercepts `new` on a class. Subclasses, statics and `instanceof` work as before. */
export function patchClass(owner: object, name: string, wrap: (args: unknown[], build: (args: unknown[]) => object) => object): void {
  const original = (owner as Members)[name]
  if (typeof original !== 'function') return
  const proxy = new Proxy(original, {
    construct: (target, args: unknown[], newTarget) => wrap(args, given => Reflect.construct(target, given, newTarget) as object),
  })
  Reflect.set(original.prototype as object, 'constructor', proxy)
  Reflect.set(owner, name, proxy)
}

export function unpatched<Method extends object>(method: Method): Method {
  return (Object.hasOwn(method, ORIGINAL) ? (method as Members)[ORIGINAL] : method) as Method
}
