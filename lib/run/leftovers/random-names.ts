// Tells which temp entries have names that will not come again. Those may be removed, so in doubt the answer is no.
import { UUID } from '../../report/temp-names.js'
import { groupBy } from '../../system/maps.js'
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

/** How often the piece changes between digits, capitals and small letters. A chosen name such as `postgres14data` seldom does. */
const changesIn = (piece: string): number => (piece.match(/[A-Z]?[a-z]+|[A-Z]+|\d+/g)?.length ?? 1) - 1

function isRandomPiece(piece: string, index: number): boolean {
  // Up to 12 digits may be a commit's.
  if (/^[\da-f]+$/.test(piece)) return piece.length > 12 && (index === 0 || !DIGEST_LENGTHS.includes(piece.length))
  return changesIn(piece) >= 4 && !/[a-z]{4}|[A-Z][a-z]{3}/.test(piece)
}

export function isRandomName(name: string): boolean {
  // An account's id from a directory service can look like a time.
  const rest = name.replace(new RegExp(`\\b${process.geteuid?.()}\\b`), '')
  const generated = GENERATED.exec(name)?.slice(1).join('')
  // `tmpfixtures` has that form too.
  if (generated !== undefined) return /[^a-z]|[^aeiouy]{4}/.test(generated)
  return new RegExp(UUID.source, 'i').test(name) || TIMESTAMP.test(rest) || piecesOf(rest).some(isRandomPiece)
}

/** Picks from the entries that a run has made. `makerOf` gives the line or the program that made one. A cache is meant to stay. */
export function withRandomNames(paths: string[], makerOf: (path: string) => string): string[] {
  const endingOf = (path: string): string => /[A-Za-z\d]*(?=(?:\.[a-z]{1,6})?$)/.exec(basename(path))?.[0] ?? ''
  const stemOf = (path: string): string => (GENERATED.test(basename(path)) ? 'tmp' : basename(path).replace(endingOf(path), '\0'))
  const candidates = paths.filter(path => !/cache/i.test(basename(path)))
  return groupBy(candidates, path => `${makerOf(path)}\0${stemOf(path)}`).flatMap(alike => {
    // Chosen endings are words, or count up as `es2015` and `es2016` do.
    const starts = new Set(alike.map(endingOf).flatMap(ending => (ending.length >= 4 && changesIn(ending) >= 2 ? ending.charAt(0) : [])))
    return starts.size >= Math.max(MANY_ALIKE, Math.min(alike.length / 3, 10)) ? alike : alike.filter(path => isRandomName(basename(path)))
  })
}
