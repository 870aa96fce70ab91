// A file may lie deeper than the longest path that Linux accepts. Such a path is reached a stretch at a time, through descriptors.
import { encodePath } from './bytes.js'
import { calls } from './internals/calls.js'
import { platform } from './builtins.js'

/** Linux's flag for a descriptor that only points at a file. */
export const O_PATH = 0o10000000

/** In characters. Even if each takes three bytes, this many stay below PATH_MAX. */
const STRETCH = 1300

export function withPath<Result>(path: string, use: (reachable: string | Buffer) => Result): Result {
  const cut = path.length > STRETCH && platform === 'linux' ? path.lastIndexOf('/', STRETCH) : -1
  if (cut < STRETCH / 2) return use(encodePath(path))
  const fd = calls.open(encodePath(path.slice(0, cut + 1)), O_PATH, 0)
  try {
    return withPath(`/proc/self/fd/${fd}${path.slice(cut)}`, use)
  } finally {
    calls.close(fd)
  }
}
