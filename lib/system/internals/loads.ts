// Node's optional modules cost up to 5 ms each to load, so each is patched only once the program asks for it.
// Node appends a module's name to `process.moduleLoadList` after running it and before handing it over,
// whether it was asked for by `require`, `import` or `getBuiltinModule`. An append to an array consults
// the array's prototype, which is where we listen.
import { noPrototype } from '../builtins.js'
import { hasNodeInternals, moduleLoadList, nativeBinding } from './bindings.js'

// The listener runs at every load, when a test may have replaced any built-in. So it uses no Map, no iterator and only a saved `set`.
const { set } = Reflect
const waiting = noPrototype<Record<string, (() => void) | undefined>>({})
let listening: boolean | undefined

export const isLoaded = (id: string): boolean => moduleLoadList.includes(`NativeModule ${id}`)

/** Runs `install` before anyone else sees the module: now if it is loaded already, or if loads can't be watched. */
export function whenLoaded(id: string, install: () => void): void {
  listening ??= listen()
  if (!listening || isLoaded(id)) return install()
  const installEarlier = waiting[`NativeModule ${id}`]
  waiting[`NativeModule ${id}`] = () => {
    installEarlier?.()
    install()
  }
}

function listen(): boolean {
  if (!hasNodeInternals) return false
  let heard = false
  const onSet = (target: object, key: PropertyKey, value: unknown, receiver: object): boolean => {
    const done = set(target, key, value, receiver)
    heard = true
    if (typeof value !== 'string') return done
    const install = waiting[value]
    delete waiting[value]
    install?.()
    return done
  }
  if (!Reflect.setPrototypeOf(moduleLoadList, new Proxy(Array.prototype, noPrototype({ set: onSet })))) return false
  // A binding that spawning needs anyway shows whether appends are heard.
  const before = moduleLoadList.length
  nativeBinding('spawn_sync')
  return heard || moduleLoadList.length === before
}
