import { platform, windows } from '../system/builtins.js'
import { isLink, lstat, pathByOpening, readlink, realpath, type Entry } from '../system/disk.js'
import { absolute, basename, dirname, isAbsolute, join, upwards } from '../system/paths.js'
import { DELETED_MARK, folderBehind } from '../system/processes.js'

/** Where a path really leads, and what is there now. */
export interface Place {
  path: string
  entry: Entry | undefined
}

const MAX_LINKS = 40
/** From this depth on, opening a folder is quicker than `realpath`, which has the system walk down from the top again for each name. */
const DEEP = 9

/** A pipe or a device, such as `\\.\pipe\x` or `\\.\nul`, as against a long form of a file's path. */
export const WINDOWS_DEVICE = /^\\\\[.?]\\(?![a-z]:\\|UNC\\|Volume\{)/i

/**
 * Follows a path as the system would, through dangling links and folders that don't exist yet.
 * `follow` says whether a link in the last position is followed. `caller` is the thread whose `/proc/self` is meant.
 *
 * Nothing is cached: another process can swap a folder for a link at any time.
 */
export function resolve(path: string, follow: boolean, caller?: number): Place {
  if (windows && WINDOWS_DEVICE.test(absolute(path))) return { path: absolute(path), entry: undefined }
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
    // Looking at a named pipe would connect to it.
    const entry = windows && WINDOWS_DEVICE.test(real) ? undefined : lstat(real)
    const target = follow && isLink(entry) && state.links++ < MAX_LINKS ? targetOf(real) : undefined
    if (target === undefined) return { path: windows && entry && !isLink(entry) ? (realpath(real) ?? real) : real, entry }
    path = windows ? absolute(folder, target) : isAbsolute(target) ? target : join(folder, target)
  }
}

function targetOf(link: string): string | undefined {
  const target = readlink(link)
  if (!link.startsWith('/proc/')) return target
  // A descriptor's file may have no name left, or one that is too long to be read.
  if (target !== undefined && !target.endsWith(DELETED_MARK)) return target
  const folder = lstat(`${link}/.`) && folderBehind(link)
  if (folder === undefined && target === undefined && lstat(link)) throw new Error(`the path behind ${link} can't be read`)
  return folder ?? (target !== undefined && lstat(target) ? target : undefined)
}

function split(path: string): [above: string, name: string] {
  if (windows) return dirname(path) === path ? [path, ''] : [dirname(path), basename(path)]
  const slash = path.lastIndexOf('/')
  return [slash < 0 ? '.' : path.slice(0, slash || 1), path.slice(slash + 1)]
}

function realFolder(folder: string, state: Walk): string {
  const real = (isDeep(folder) && pathByOpening(folder)) || realpath(folder)
  // For another process, a path with links in it may have passed through our /proc/self and not its own.
  if (real !== undefined && (state.caller === undefined || real === folder)) return real
  return folder === '.' ? workingFolder() : walk(folder, true, state).path
}

const isDeep = (folder: string): boolean => platform === 'linux' && folder.length > 2 * DEEP && folder.split('/', DEEP).length === DEEP

/** For a working folder that was removed, or is too deep for `realpath`. `..` still leads out of a removed folder. */
function workingFolder(): string {
  return (platform === 'linux' ? folderBehind('/proc/self/cwd') : undefined) ?? absolute('.')
}

function step(folder: string, name: string, caller: number | undefined): string {
  if (name === '.') return folder
  if (name === '..') return dirname(folder)
  if (caller !== undefined && folder === '/proc' && (name === 'self' || name === 'thread-self')) return `/proc/${caller}`
  return join(folder, name)
}

/** An absolute form of the path, with its links and `..` left as they are. */
export const anchoredHere = (path: string): string => (isAbsolute(path) ? path : join(resolve('.', true).path, path))

/** The links on the way to an absolute path, outermost first, each with where it leads. */
export function linksOnTheWay(path: string): Array<[link: string, target: string]> {
  return upwards(path)
    .reverse()
    .filter(part => isLink(lstat(part)))
    .map(link => [resolve(link, false).path, resolve(link, true).path])
}
