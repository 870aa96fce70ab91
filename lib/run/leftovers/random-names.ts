// Tells which temp entries have names that will not come again. Those may be removed, so in doubt the answer is no.
import { groupBy } from '../../report/causes.js'
import { UUID } from '../../report/temp-names.js'
import { basename } from '../../system/paths.js'

/** The names that Python's `tempfile`, `mktemp` and Rust's `tempfile` make. */
const GENERATED = /^(?:tmp([a-z\d_]{8})|tmp\.([A-Za-z\d]{10})|\.tmp([A-Za-z\d]{6}))(?:\.\w+)?$/
/** In seconds or in milliseconds, from 2017 to 2049. */
const TIMESTAMP = /(?<![\da-z])(?:1[5-9]|2[0-4])\d{8}(?:\d{3})?(?![\da-z])/i
/** The lengths of MD5, SHA-1 and SHA-256 in hex. After a prefix, such a digest often stands for a project's path. */
const DIGEST_LENGTHS = [32, 40, 64]
/** This many names that differ only in a jumbled part can't have been chosen by a person. */
const MANY_ALIKE = 5

const piecesOf = (name: string): string[] => name.match(/[A-Za-z\d]+/g) ?? []

/** Whether most of the piece could be read aloud, as in `e2eTestResults`. */
function isWords(piece: string): boolean {
  const words = piece
    .match(/[A-Z]?[a-z]+/g)
    ?.filter(word => word.length > 2 && /[aeiouy]/i.test(word) && !/[^aeiouy]{4}|q[^u]|[jxz]{2}/i.test(word))
  return (words ?? []).join('').length >= 0.6 * piece.length
}

const isJumbled = (piece: string): boolean => piece.length >= 4 && /\d|[a-z][A-Z]/.test(piece) && /[a-z]/i.test(piece) && !isWords(piece)

function isRandomPiece(piece: string, index: number): boolean {
  // Up to 12 digits may be a commit's.
  if (/^[\da-f]+$/.test(piece)) return piece.length > 12 && (index === 0 || !DIGEST_LENGTHS.includes(piece.length))
  const hasAllKinds = [/[a-z]/, /[A-Z]/, /\d/].every(kind => kind.test(piece))
  return isJumbled(piece) && (piece.length >= 10 || (piece.length >= 6 && hasAllKinds && !/[a-z]{3}/i.test(piece)))
}

export function isRandomName(name: string): boolean {
  // An account's id from a directory service can look like a time.
  const rest = name.replace(new RegExp(`\\b${process.geteuid?.()}\\b`), '')
  const generated = GENERATED.exec(name)?.slice(1).join('')
  if (generated !== undefined) return !isWords(generated)
  return new RegExp(UUID.source, 'i').test(name) || TIMESTAMP.test(rest) || piecesOf(rest).some(isRandomPiece)
}

/** Picks from the entries that a run has made. `makerOf` gives the line or the program that made one. A cache is meant to stay. */
export function withRandomNames(paths: string[], makerOf: (path: string) => string): string[] {
  const endingOf = (path: string): string => /[A-Za-z\d]*(?=(?:\.[a-z]{1,6})?$)/.exec(basename(path))?.[0] ?? ''
  const stemOf = (path: string): string => (GENERATED.test(basename(path)) ? 'tmp' : basename(path).replace(endingOf(path), '\0'))
  const candidates = paths.filter(path => !/cache/i.test(basename(path)))
  return groupBy(candidates, path => `${makerOf(path)}\0${stemOf(path)}`).flatMap(alike => {
    const jumbled = alike.filter(path => isJumbled(endingOf(path)) || isRandomName(basename(path))).length
    return jumbled >= Math.max(MANY_ALIKE, alike.length / 2) ? alike : alike.filter(path => isRandomName(basename(path)))
  })
}
