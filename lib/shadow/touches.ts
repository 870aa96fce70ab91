// What a run's events say about the paths that it has touched in the copies. With this, write-back can tell the run's changes
// from those that were made outside it. Nothing here touches the disk.
import { isUnchangedSince, stampOf } from '../ownership/age.js'
import type { RunEvent } from '../protocol/events.js'
import type { RunStart } from '../protocol/run.js'
import { isFolder, type Entry } from '../system/disk.js'

export interface Touches {
  /** The inode that the real disk had at each path when the run first touched it, or 0 if it had none. */
  firstInodes: Map<string, number>
  /** The versions that an earlier write-back has dealt with. `real` is empty if the real entry is not of the run's making. */
  settled: Map<string, { copy: string; real: string }>
  wasFull: boolean
  /** How many renames were left half done. */
  openMoves: number
}

export function touchesIn(events: RunEvent[]): Touches {
  const touches: Touches = { firstInodes: new Map(), settled: new Map(), wasFull: false, openMoves: 0 }
  for (const event of events) {
    if (event.type === 'first-touched' && !touches.firstInodes.has(event.path)) touches.firstInodes.set(event.path, event.ino)
    if (event.type === 'settled') touches.settled.set(event.path, event)
    if (event.type === 'copy-full') touches.wasFull = true
    if (event.type === 'move-started') touches.openMoves++
    if (event.type === 'move-ended') touches.openMoves--
  }
  return touches
}

/** A text that is different once the entry is. A folder is the same for as long as it is there. */
export function versionOf(entry: Entry | undefined): string {
  return !entry ? 'none' : isFolder(entry) ? `${entry.ino}` : `${entry.ino} ${stampOf(entry)}`
}

/** Whether an earlier write-back has put the run's version on the disk, or removed the path from it. */
export const wasWrittenBack = ({ settled }: Touches, path: string): boolean => Boolean(settled.get(path)?.real)

/** Whether the disk had an entry there when the run first touched the path, or has been given one by write-back. */
export const wasThere = (touches: Touches, path: string): boolean => Boolean(touches.firstInodes.get(path)) || wasWrittenBack(touches, path)

/** Whether the real entry is still the one that the run saw, or that write-back left. A folder may have gained or lost entries. */
export function isAsTheRunSawIt({ settled, firstInodes }: Touches, start: RunStart, path: string, real: Entry | undefined): boolean {
  if (settled.has(path)) return settled.get(path)?.real === versionOf(real)
  if (!real) return !firstInodes.get(path)
  return firstInodes.get(path) === real.ino && (isFolder(real) || isUnchangedSince(real, start))
}

/** A file with several names gets a new time of change whenever one is added, so that part of its version is left out. */
export function isVersionOf(version: string | undefined, entry: Entry): boolean {
  const withoutTime = (text: string): string => (!isFolder(entry) && entry.nlink > 1 ? text.replace(/ \S+$/, '') : text)
  return version !== undefined && withoutTime(version) === withoutTime(versionOf(entry))
}
