// All that writefence concludes from the times of a file.
import type { RunStart } from '../protocol/run.js'
import { isFolder, type Entry } from '../system/disk.js'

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

type Stamped = Pick<Entry, 'ino' | 'size' | 'mtimeMs' | 'ctimeMs'> & Partial<Entry>

/** A folder with this stamp is remembered by its name alone. */
export const ANY_FOLDER = 'folder'
const stampOfLinked = ({ ino, size, mtimeMs }: Stamped): string => `linked ${ino} ${size} ${mtimeMs}`

/**
 * The stamp by which a later run knows the entry. It leaves out what a folder holds. For a file with several names it leaves out
 * the time of change, since making or removing another name moves that.
 */
export function stampToRemember(entry: Entry): string {
  return isFolder(entry) ? `${ANY_FOLDER} ${entry.birthtimeMs}` : entry.nlink > 1 ? stampOfLinked(entry) : stampOf(entry)
}

export function stampHolds(stamp: string, entry: Stamped): boolean {
  if (isFolder({ mode: entry.mode ?? 0 })) return stamp === ANY_FOLDER || stamp === `${ANY_FOLDER} ${entry.birthtimeMs}`
  return stamp === stampOf(entry) || stamp === stampOfLinked(entry)
}

/** Undefined unless the file had several names. */
export const inodeOfStamp = (stamp: string): number | undefined => (stamp.startsWith('linked ') ? parseInt(stamp.slice(7), 10) : undefined)

/** A text that is different for another entry of the same name. An inode may be used again at once. */
export function identityOf({ ino, birthtimeMs }: Entry, { lowersBirth }: Pick<RunStart, 'lowersBirth'>): string {
  return `${ino} ${lowersBirth ? 0 : birthtimeMs}`
}
