// What a run's events say about its files. Nothing here touches the disk.
import type { RunEvent } from '../protocol/events.js'
import type { RunStart } from '../protocol/run.js'
import { upwards } from '../system/paths.js'

export interface Ownership {
  start: RunStart
  /** The workspace ignores letter case, so the names below are kept in lower case. */
  ignoresCase: boolean
  /** How many calls have entered each name and not taken it back. */
  made: Map<string, number>
  takenOver: Set<string>
  /** The files of others that the run has changed. */
  changedOlder: Set<string>
  /** Every file that a runner has saved a snapshot in, with the number of such calls that are still going on. */
  snapshots: Map<string, number>
  isMissingEvents: boolean
}

export function emptyOwnership(start: RunStart, ignoresCase = false): Ownership {
  const names = { made: new Map(), takenOver: new Set<string>(), changedOlder: new Set<string>(), snapshots: new Map() }
  return { start, ignoresCase, ...names, isMissingEvents: false }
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
  if (event.type === 'made' || event.type === 'took-over') count(state.made, 1)
  if (event.type === 'took-over') state.takenOver.add(key)
  if (event.type === 'not-made') count(state.made, -1)
  if (event.type === 'changed-older') state.changedOlder.add(key)
  if (event.type === 'snapshot-started') count(state.snapshots, 1)
  if (event.type === 'snapshot-ended') count(state.snapshots, -1)
  return state
}

/** The outermost name at or above the path that the run has made. */
export const outermostMade = (state: Ownership, path: string): string | undefined =>
  upwards(keyOf(state, path)).findLast(name => state.made.get(name))

/** A file that the run has replaced, as it can in audit mode, stays someone else's. */
export const isMade = (state: Ownership, path: string): boolean =>
  outermostMade(state, path) !== undefined && !state.changedOlder.has(keyOf(state, path))
