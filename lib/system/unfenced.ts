// A switch that tells the hook to leave a spawn alone. It is kept on the fs module, so that every bundle and jest's sandbox share it.
import { fs, noPrototype, type Members } from './builtins.js'

const KEY = Symbol.for('writefence.spawnsLeftAlone')

/** `ours` is a helper of writefence's own. `asked` is the program's wish, and is recorded. */
type Reason = 'ours' | 'asked'

export const spawnsLeftAlone = (): Reason | undefined => (fs as unknown as Members)[KEY] as Reason | undefined

export function unfenced<Result>(spawn: () => Result, reason: Reason = 'ours'): Result {
  const set = (value: Reason | undefined): unknown => Reflect.defineProperty(fs, KEY, noPrototype({ value, configurable: true }))
  const before = spawnsLeftAlone()
  set(reason)
  try {
    return spawn()
  } finally {
    set(before)
  }
}
