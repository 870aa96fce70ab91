// Whose a file in the workspace is. These functions look at nothing but their arguments.
import type { Owner, Verdict } from '../policy/decide.js'
import { databaseOf } from '../policy/sqlite-files.js'
import type { OwnershipEvent } from '../protocol/events.js'
import type { RunStart } from '../protocol/run.js'
import { isFile, isFolder, type Entry } from '../system/disk.js'
import { join } from '../system/paths.js'
import { isOlderThan, isUnchangedSince, stampOf } from './age.js'
import { outputKind, type OutputKind } from './outputs.js'
import { isMade, keyOf, type Ownership } from './state.js'

/** The questions that no event answers. Each may cost a look at the disk or a call of git, so it is asked only if the answer matters. */
export interface Lookups {
  entryAt(path: string): Entry | undefined
  isTracked(path: string): boolean
  hasTrackedBelow(folder: string): boolean
  /** The stamp that the file had when an earlier run, which made it, ended. */
  rememberedStamp(path: string): string | undefined
  /** Undefined until the run starts a program whose writes no layer sees. */
  inventory(): Inventory | undefined
  /** Whether the writer is a test runner that is saving a snapshot. */
  isSavingSnapshot(): boolean
}

/** The files that the workspace had before the first program started that no layer sees into. */
export interface Inventory {
  files: Map<string, Pick<Entry, 'ino' | 'size' | 'mtimeMs' | 'ctimeMs'>>
  isWhole: boolean
}

/** A SQLite file's companions belong to whoever the database belongs to, unless git tracks them. */
export function ownerOf(state: Ownership, path: string, entry: Entry | undefined, lookups: Lookups): Owner {
  const database = databaseOf(path)
  const ofDatabase = database === undefined ? undefined : lookups.entryAt(database)
  const isCompanion = database !== undefined && isFile(ofDatabase) && (!entry || isMade(state, path) || !lookups.isTracked(path))
  if (isCompanion) return ownerOfFile(state, database, ofDatabase, lookups)
  if (!entry) return 'absent'
  return isFolder(entry) ? 'folder' : ownerOfFile(state, path, entry, lookups)
}

/** A file's times can mislead, so they are asked last. */
function ownerOfFile(state: Ownership, path: string, entry: Entry, lookups: Lookups): Owner {
  if (isMade(state, path)) return 'made'
  const output = outputKindIn(state.start, path, lookups)
  if (output === 'always' || (output && !lookups.isTracked(path))) return 'output'
  if (isRemembered(path, entry, lookups)) return 'remembered'
  if (state.snapshots.get(keyOf(state, path)) || lookups.isSavingSnapshot()) return 'snapshot'
  return mayBeMadeUnseen(state, path, entry, lookups.inventory()) && !lookups.isTracked(path) ? 'made-unseen' : 'older-file'
}

export const outputKindIn = (start: RunStart, path: string, lookups: Lookups): OutputKind =>
  outputKind(path, start.workspace ?? '', folder => lookups.entryAt(join(folder, 'package.json')) !== undefined)

/** An unseen program may have changed the file since. Then it is enough that it was unchanged before that program started. */
function isRemembered(path: string, entry: Entry, lookups: Lookups): boolean {
  const stamp = lookups.rememberedStamp(path)
  return stamp !== undefined && (stamp === stampOf(entry) || stamp === stampOf(lookups.inventory()?.files.get(path) ?? entry))
}

/** Whether a program has run that no layer sees into, and the file seems to have appeared since. */
function mayBeMadeUnseen(state: Ownership, path: string, entry: Entry, inventory: Inventory | undefined): boolean {
  const { start } = state
  if (state.changedOlder.has(keyOf(state, path)) || inventory?.files.has(path)) return false
  if (!isOlderThan(entry, start)) return inventory !== undefined || start.isWorker || state.isMissingEvents
  // `cp -p` and `tar` lower a new file's birth on macOS. It is new if neither its name nor its inode was in the workspace before.
  if (!start.lowersBirth || !inventory?.isWhole || isUnchangedSince(entry, start)) return false
  return ![...inventory.files.values()].some(({ ino }) => ino === entry.ino)
}

/** Whether all that lies in the folder is an output. */
export function holdsOnlyOutputs(state: Ownership, folder: string, lookups: Lookups): boolean {
  const output = outputKindIn(state.start, folder, lookups)
  return output === 'always' || (output !== undefined && !lookups.hasTrackedBelow(folder))
}

/** Whether a file at or below a name that the run made is one that the next run may take for its own. */
export function isWorthRemembering(state: Ownership, path: string, entry: Entry, lookups: Lookups): boolean {
  // In a folder that the run made, an older file was moved there by someone else.
  const isNew = Boolean(state.made.get(keyOf(state, path))) || !isOlderThan(entry, state.start) || state.start.lowersBirth
  if (!isNew || outputKindIn(state.start, path, lookups)) return false
  // A name that git tracks, or that an unseen program emptied, had a file before the run. The run has only replaced it.
  return lookups.rememberedStamp(path) !== undefined || !(lookups.inventory()?.files.has(path) || lookups.isTracked(path))
}

/** What the run learns about a name in the workspace, if the change that has this verdict goes ahead. */
export function eventFor(start: RunStart, { subject, reason }: Verdict, isEmptyFolder: () => boolean): OwnershipEvent | undefined {
  if (subject.kind !== 'path' || subject.action === 'link') return undefined
  const { path, entry, action, arriving } = subject
  if (action === 'set-again' && reason === 'harmless') return { type: action, path }
  if (reason === 'older-file') return entry && { type: 'changed-older', path }
  if (reason === 'snapshot') return { type: 'snapshot-started', path }
  if (action === 'remove' || action === 'rmdir') return undefined
  const mayBeOthers = reason === 'made-unseen' || (arriving !== undefined && isOlderThan(arriving, start))
  const becomesOurs =
    // An absent companion has its database's owner. It needs an entry of its own, since the database may be removed before it.
    (!entry && (reason === 'absent' || reason === 'made' || reason === 'output')) ||
    reason === 'remembered' ||
    reason === 'made-unseen' ||
    (reason === 'made' && mayBeOthers) ||
    // A folder can be renamed onto an empty one, and then all that the name holds has come with it.
    (reason === 'folder' && isFolder(arriving) && isEmptyFolder())
  return becomesOurs ? { type: mayBeOthers ? 'took-over' : 'made', path } : undefined
}
