// Expands the simple globs of a shell's line: those with `*` and `?` in their last name.
import { escapeRegex } from '../policy/match.js'
import { list } from '../system/disk.js'
import { isAbsolute, join } from '../system/paths.js'
import { UNKNOWN, WILDCARD } from './shell-words.js'

const MAX_WILDCARDS = 3
const MAX_MATCHES = 1000

/** Gives the words that the shell would make of this one. Any other glob is marked as unknown, and so is one that matches nothing now. */
export function expandGlob(word: string, cwd: string | undefined): string[] {
  if (!word.includes(WILDCARD)) return [word]
  const [folder, name] = [word.slice(0, word.lastIndexOf('/') + 1), word.slice(word.lastIndexOf('/') + 1)]
  const pieces = name.split(WILDCARD)
  const place = isAbsolute(folder) ? folder : cwd && join(cwd, folder)
  const unknown = word.replaceAll(WILDCARD, UNKNOWN)
  if (!place || word.includes(UNKNOWN) || folder.includes(WILDCARD) || pieces.length > MAX_WILDCARDS + 1) return [unknown]
  const source = pieces.map((piece, at) =>
    at < pieces.length - 1 ? escapeRegex(piece.slice(0, -1)) + (piece.endsWith('*') ? '.*' : '.') : escapeRegex(piece),
  )
  const pattern = new RegExp(`^${name.startsWith('.') ? '' : '(?!\\.)'}${source.join('')}$`, 's')
  const matches = list(place)
    .filter(one => pattern.test(one))
    .sort()
  return matches.length === 0
    ? [unknown]
    : [...matches.slice(0, MAX_MATCHES).map(one => folder + one), ...(matches.length > MAX_MATCHES ? [unknown] : [])]
}
