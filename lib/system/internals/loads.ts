// Node's optional modules cost up to 5 ms each to load, so each is patched only once the program asks for it.
// Node appends a module's name to `process.moduleLoadList` after running it and before handing it over,
// whether it was asked for by `require`, `import` or `getBuiltinModule`. An append to an array consults
// the array's prototype, which is where we listen.
import { hasNodeInternals, moduleLoadList, nativeBinding } from './bindings.js'

const waiting = new Map<unknown, Array<() => void>>()
let listening: boolean | undefined

export const isLoaded = (id: string): boolean => moduleLoadList.includes(`NativeModule ${id}`)

/** Runs `install` before anyone else sees the module: now if it is loaded already, or if loads can't be watched. */
export function whenLoaded(id: string, install: () => void): void {
  listening ??= listen()
  if (listening && !isLoaded(id)) waiting.set(`NativeModule ${id}`, [...(waiting.get(`NativeModule ${id}`) ?? []), install])
  else install()
}

function listen(): boolean {
  if (!hasNodeInternals) return false
  let heard = false
  const listener = new Proxy(Array.prototype, {
    set(target, key, value, receiver) {
      const done = Reflect.set(target, key, value, receiver)
      const installs = waiting.get(value)
      heard = true
      waiting.delete(value)
      for (const install of installs ?? []) install()
      return done
    },
  })
  if (!Reflect.setPrototypeOf(moduleLoadList, listener)) return false
  // A binding that spawning needs anyway shows whether appends are heard.
  const before = moduleLoadList.length
  nativeBinding('spawn_sync')
  return heard || moduleLoadList.length === before
}
