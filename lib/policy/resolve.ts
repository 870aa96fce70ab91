import { isLink, lstat, readlink, realpath, type Entry } from '../system/disk.js'
import { windows } from '../system/intrinsics.js'
import { absolute, basename, dirname, isAbsolute, join, sep, upwards } from './paths.js'

/** Where a path really leads, and what is there now. */
export interface Place {
  path: string
  entry: Entry | undefined
}

const MAX_LINKS = 40

/**
 * Follows a path as the system would, through dangling links and folders that don't exist yet.
 * `follow` says whether a link in the last position is followed. `caller` is the thread whose `/proc/self` is meant.
 *
 * Nothing is cached: another process can swap a folder for a link at any time.
 */
export function resolve(path: string, follow: boolean, caller?: number): Place {
  // Windows drops `..` by its spelling, before it looks at any link.
  return walk(windows ? absolute(path) : path, follow, { caller, links: 0 })
}

interface Walk {
  caller: number | undefined
  links: number
}

function walk(start: string, follow: boolean, state: Walk): Place {
  for (let path = start; ;) {
    const [above, name] = split(path)
    if (name === '') {
      if (above === path) return { path, entry: lstat(path) }
      path = above
      follow = true
      continue
    }
    const folder = realFolder(above, state)
    const real = step(folder, name, state.caller)
    const entry = lstat(real)
    const target = follow && isLink(entry) && state.links++ < MAX_LINKS ? readlink(real) : undefined
    if (target === undefined) return { path: windows && entry && !isLink(entry) ? (realpath(real) ?? real) : real, entry }
    path = windows ? absolute(folder, target) : isAbsolute(target) ? target : join(folder, target)
  }
}

function split(path: string): [above: string, name: string] {
  if (windows) return dirname(path) === path ? [path, ''] : [dirname(path), basename(path)]
  const slash = path.lastIndexOf('/')
  return [slash < 0 ? '.' : path.slice(0, slash || 1), path.slice(slash + 1)]
}

function realFolder(folder: string, state: Walk): string {
  const real = realpath(folder)
  // For another process, a path with links in it may have passed through our /proc/self and not its own.
  if (real !== undefined && (state.caller === undefined || real === folder)) return real
  // Only a removed working folder has no real path, and nothing can be made in it.
  return folder === '.' ? `${sep}(removed)` : walk(folder, true, state).path
}

function step(folder: string, name: string, caller: number | undefined): string {
  if (name === '.') return folder
  if (name === '..') return dirname(folder)
  if (caller !== undefined && folder === '/proc' && (name === 'self' || name === 'thread-self')) return `/proc/${caller}`
  return join(folder, name)
}

/** The links on the way to an absolute path, outermost first, each with where it leads. */
export function linksOnTheWay(path: string): Array<[link: string, target: string]> {
  return upwards(path)
    .reverse()
    .filter(part => isLink(lstat(part)))
    .map(link => [resolve(link, false).path, resolve(link, true).path])
}
