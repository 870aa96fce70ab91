import type * as Levenshtein from 'fastest-levenshtein'
import { toJson } from '../system/builtins.js'

/** Something the user has to put right before a run can begin. It ends the process with status 2. */
export class SetupError extends Error {
  readonly code = 'ERR_WRITEFENCE_SETTINGS'

  /** `source` is the file, variable or flag at fault. */
  constructor(source: string, problem: string) {
    super(`${source}: ${problem}`)
  }
}

/** A value as it is quoted in a message: JSON, cut to length. */
export function quoted(value: unknown): string {
  const text = toJson(value) ?? 'nothing'
  return text.length > 120 ? `${text.slice(0, 120)}…` : text
}

export function closestWord(word: string, known: readonly string[]): { word: string; distance: number } {
  const { distance } = require('fastest-levenshtein') as typeof Levenshtein
  const given = word.trim().toLowerCase().slice(0, 100)
  // A word that contains a known one, as "denylist" contains "deny", counts as close to it however long it is.
  const measure = (name: string): number =>
    given.includes(name.toLowerCase()) ? Math.min(3, given.length - name.length) : distance(given, name.toLowerCase())
  return known.map(name => ({ word: name, distance: measure(name) })).reduce((best, next) => (next.distance < best.distance ? next : best))
}
