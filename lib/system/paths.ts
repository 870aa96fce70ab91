// Path arithmetic. Nothing here touches the disk.
import { path, platform, windows } from './builtins.js'

export const { sep, dirname, basename, isAbsolute, relative, resolve: absolute } = path

const NON_ASCII = /[\u0080-\uffff]/

export function join(folder: string, name: string): string {
  return folder.endsWith(sep) ? folder + name : folder + sep + name
}

/** `start` and every folder above it, nearest first. */
export function upwards(start: string): string[] {
  const found = [start]
  for (let path = start; dirname(path) !== path;) found.push((path = dirname(path)))
  return found
}

/** Whether `inner` is `outer` or lies below it. */
export function isWithin(inner: string, outer: string): boolean {
  return inner === outer || inner.startsWith(join(outer, ''))
}

/**
 * The one spelling that all spellings of an absolute path share: `/` between names and none at the end,
 * so the POSIX root is ''. `fold` is for a file system that ignores letter case.
 */
export function toKey(real: string, fold: boolean, system: NodeJS.Platform = platform): string {
  let key = system === 'win32' ? windowsKey(real) : real
  if (key.endsWith('/')) key = key.slice(0, -1)
  // macOS takes composed and decomposed letters for the same, even where it tells cases apart. So does Linux's casefold.
  if ((system === 'darwin' || (fold && system !== 'win32')) && NON_ASCII.test(key)) key = key.normalize('NFC')
  if (system === 'darwin') key = key.replace(/^\/System\/Volumes\/Data(?=\/)/, '').replace(/^(?=\/(?:var|tmp|etc)(?:\/|$))/, '/private')
  return fold ? key.toLowerCase() : key
}

function windowsKey(real: string): string {
  return (
    real
      .replace(/\\/g, '/')
      .replace(/^\/\/[?.]\/UNC\//i, '//')
      .replace(/^\/\/[?.]\/(?=[a-z]:)/i, '')
      .replace(/^[a-z]:/, drive => drive.toUpperCase())
      // An alternate data stream belongs to its file.
      .replace(/(\/[^/:]+):[^/]*$/, '$1')
  )
}

/** A path as people read it: relative if it is inside `folder`, else from `~` if inside `home`. */
export function shorten(real: string, folder: string | undefined, home?: string): string {
  const slashed = (text: string): string => (windows ? text.replace(/\\/g, '/') : text)
  if (folder && folder !== sep && isWithin(real, folder)) return slashed(real.slice(join(folder, '').length)) || '.'
  return home && home !== sep && isWithin(real, home) ? `~${slashed(real.slice(home.length))}` : real
}
