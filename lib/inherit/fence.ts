import { type Members } from '../system/intrinsics.js'
import { fs } from '../system/modules.js'

/** What the hook shares with the entry points and the library, which may come from another installed copy. */
export interface Fence {
  token: string
  /** This thread began the innermost run. */
  isRoot: boolean
  /** Moves the thread into the runs of a new token, as their root. */
  lead(token: string): void
}

// On the fs module and not on a global, because jest gives each test file its own globals and `process`.
const KEY = Symbol.for('writefence.fence.v1')

export const installedFence = (): Fence | undefined => (fs as unknown as Members)[KEY] as Fence | undefined

export function publishFence(fence: Fence): void {
  Object.defineProperty(fs, KEY, { value: fence })
}
