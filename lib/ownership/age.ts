// All that writefence concludes from the times of a file.
import type { RunStart } from '../protocol/run.js'
import type { Entry } from '../system/disk.js'

/** A file system's clock may run this far ahead of ours. */
const CLOCK_SKEW_MS = 2000

/** Where the file system keeps no time of birth, the last change has to do. */
export const bornAt = (entry: Entry): number => entry.birthtimeMs || entry.ctimeMs

/** Some file systems keep times in whole seconds. */
export const hasCoarseTimes = ({ ctimeMs }: Pick<Entry, 'ctimeMs'>): boolean => ctimeMs % 1000 === 0

/** Whether nobody has changed the entry since the run began. No program can set a file's time of change, and any change moves it. */
export function isUnchangedSince(entry: Entry, { started }: Pick<RunStart, 'started'>): boolean {
  return entry.ctimeMs < (hasCoarseTimes(entry) ? Math.floor(started / 1000) * 1000 : started)
}

/** Whether the entry's times say that it was there before the run. A birth that lies in the future came from another clock. */
export function isOlderThan(entry: Entry, start: Pick<RunStart, 'started'>): boolean {
  // On macOS the socket behind a piped stdout has no times at all.
  if (entry.ctimeMs === 0) return false
  return bornAt(entry) < start.started || isUnchangedSince(entry, start) || bornAt(entry) > entry.ctimeMs + CLOCK_SKEW_MS
}

/** Like `isOlderThan`, but it says no in doubt: if the birth is unknown, or may have been lowered along with the file's other times. */
export function isSurelyOlderThan(entry: Entry, { started, lowersBirth }: Pick<RunStart, 'started' | 'lowersBirth'>): boolean {
  return entry.birthtimeMs > 0 && entry.birthtimeMs < started && !(lowersBirth && entry.birthtimeMs === entry.mtimeMs)
}

/** A text that is different once anyone has changed the file. */
export const stampOf = ({ size, mtimeMs, ctimeMs }: Pick<Entry, 'size' | 'mtimeMs' | 'ctimeMs'>): string => `${size} ${mtimeMs} ${ctimeMs}`
