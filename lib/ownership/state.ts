// What a run's events say about its files. Nothing here touches the disk.
import type { RunEvent } from '../protocol/events.js'
import type { RunStart } from '../protocol/run.js'
import { isWithin, sep } from '../system/paths.js'

export interface Ownership {
  start: RunStart
  /** The workspace ignores letter case, so the names below are kept in lower case. */
  ignoresCase: boolean
  /** How many calls have entered each name and not taken it back. */
  made: Map<string, number>
  takenOver: Set<string>
  movedIn: Set<string>
  /** The inodes of the files with several names that the run has taken over from an earlier run. */
  linkedInodes: Set<number>
  /** The files of others that the run has changed. */
  changedOlder: Set<string>
  /** Every file that a runner has saved a snapshot in, with the number of such calls that are still going on. */
  snapshots: Map<string, number>
  isMissingEvents: boolean
}

export function emptyOwnership(start: RunStart, ignoresCase = false): Ownership {
  const names = { takenOver: new Set<string>(), movedIn: new Set<string>(), changedOlder: new Set<string>() }
  return { start, ignoresCase, made: new Map(), ...names, linkedInodes: new Set(), snapshots: new Map(), isMissingEvents: false }
}

/** The spelling under which the state keeps a path. */
export function keyOf({ start, ignoresCase }: Ownership, path: string): string {
  const top = start.workspace?.length ?? 0
  return ignoresCase ? path.slice(0, top) + path.slice(top).normalize().toLowerCase() : path
}

/** Gives the state with the event in it. It is the same object, since a copy for each event would make a long run quadratic. */
export function apply(state: Ownership, event: RunEvent): Ownership {
  if (event.type === 'events-missing') state.isMissingEvents = true
  if (!('path' in event)) return state
  const key = keyOf(state, event.path)
  const count = (counts: Map<string, number>, step: number): unknown => counts.set(key, (counts.get(key) ?? 0) + step)
  if (event.type === 'made' || event.type === 'took-over' || event.type === 'moved-in') count(state.made, 1)
  if (event.type === 'made' && event.linkedInode !== undefined) state.linkedInodes.add(event.linkedInode)
  if (event.type === 'took-over') state.takenOver.add(key)
  if (event.type === 'moved-in') state.movedIn.add(key)
  // Another process may have made the name again before its removal was entered, and that entry has to stay.
  if (event.type === 'not-made' || event.type === 'removed') count(state.made, event.type === 'removed' ? -event.count : -1)
  if ((state.made.get(key) ?? 1) <= 0) forget(state, key)
  if (event.type === 'changed-older') state.changedOlder.add(key)
  if (event.type === 'snapshot-started') count(state.snapshots, 1)
  if (event.type === 'snapshot-ended') count(state.snapshots, -1)
  return state
}

/** Below a name that the run made, only what was moved there has an entry of its own. */
function forget({ made, takenOver, movedIn }: Ownership, key: string): void {
  const below = [...takenOver, ...movedIn].filter(name => isWithin(name, key))
  for (const name of [key, ...below]) for (const names of [made, takenOver, movedIn]) names.delete(name)
}

/** The outermost name at or above the path that is among `names`. It goes from the top down, so a deep tree that the run made costs little. */
export function outermostOf(state: Ownership, names: Pick<Set<string>, 'has' | 'size'>, path: string): string | undefined {
  const key = keyOf(state, path)
  for (let end = 0; names.size > 0 && end >= 0;) {
    end = key.indexOf(sep, end + 1)
    const name = end < 0 ? key : key.slice(0, end)
    if (names.has(name)) return name
  }
  return undefined
}

export const outermostMade = (state: Ownership, path: string): string | undefined => outermostOf(state, state.made, path)

/** A file that the run has replaced, as it can in audit mode, stays someone else's. */
export const isMade = (state: Ownership, path: string): boolean =>
  outermostMade(state, path) !== undefined && !state.changedOlder.has(keyOf(state, path))
