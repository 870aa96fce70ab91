// What a run learns about the names in its workspace from a change that goes ahead. These functions look at nothing but their arguments.
import type { Reason, Verdict } from '../policy/decide.js'
import type { OwnershipEvent } from '../protocol/events.js'
import { isFolder } from '../system/disk.js'
import { isOlderThan } from './age.js'
import { keyOf, outermostOf, type Ownership } from './state.js'

export const MAKER_UNKNOWN: Reason[] = ['made-unseen', 'new-file']
const WORKSPACE_OWNERS: Reason[] = ['folder', 'made', 'remembered', 'older-file', ...MAKER_UNKNOWN]

export function eventFor(state: Ownership, { subject, reason }: Verdict, isEmptyFolder: () => boolean): OwnershipEvent | undefined {
  if (subject.kind !== 'path') return undefined
  const { path, entry, action, arriving } = subject
  if (action === 'set-again' && reason === 'harmless') return { type: action, path }
  if (action === 'remove' || action === 'rmdir') {
    const count = state.made.get(keyOf(state, path))
    if (count !== undefined) return { type: 'removed', path, count }
  }
  const isOlderArriving = arriving !== undefined && isOlderThan(arriving, state.start)
  // A folder can be renamed onto an empty one, and then all that the name holds has come with it. Otherwise a folder says nothing of what it holds.
  if (isFolder(entry)) {
    const isReplaced = WORKSPACE_OWNERS.includes(reason) && isFolder(arriving) && isEmptyFolder()
    return isReplaced ? { type: isOlderArriving ? 'took-over' : 'made', path } : undefined
  }
  if (reason === 'older-file') return entry && action !== 'link' ? { type: 'changed-older', path } : undefined
  if (reason === 'snapshot') return action === 'link' ? undefined : { type: 'snapshot-started', path }
  if (action === 'remove' || action === 'rmdir') return undefined
  const isOfUnknownMaker = MAKER_UNKNOWN.includes(reason)
  // An absent companion has its database's owner. It needs an entry of its own, since the database may be removed before it.
  const isMadeNow = !entry && (reason === 'absent' || reason === 'made' || reason === 'output')
  if (!isMadeNow && !isOfUnknownMaker && reason !== 'remembered' && !(reason === 'made' && isOlderArriving)) return undefined
  if (isOfUnknownMaker || isOlderArriving) return { type: 'took-over', path }
  return entry && entry.nlink > 1 ? { type: 'made', path, linkedInode: entry.ino } : { type: 'made', path }
}

/** Whether the source of a rename or a link is nobody else's, so that its new name is the run's own however old it is. */
export function isOwnSource(state: Ownership, { subject, reason }: Verdict): boolean {
  if (reason === 'made') return subject.kind === 'path' && outermostOf(state, state.takenOver, subject.path) === undefined
  return reason === 'remembered' || reason === 'output' || reason === 'disposable'
}
