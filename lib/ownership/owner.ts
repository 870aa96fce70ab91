// Whose a file in the workspace is. These functions look at nothing but their arguments.
import type { Owner } from '../policy/decide.js'
import { databaseOf, withCompanions } from '../policy/sqlite-files.js'
import type { RunStart } from '../protocol/run.js'
import { isFile, isFolder, type Entry } from '../system/disk.js'
import { dirname, join } from '../system/paths.js'
import { bornAt, inodeOfStamp, isOlderThan, isUnchangedSince, stampHolds } from './age.js'
import { outputKind, type OutputKind } from './outputs.js'
import { isMade, keyOf, outermostOf, type Ownership } from './state.js'
import { hadJustStartedAt, wasRunningAt, type Span } from './unseen-code.js'

/** The questions that no event answers. Each may cost a look at the disk or a call of git, so it is asked only if the answer matters. */
export interface Lookups {
  entryAt(path: string): Entry | undefined
  isTracked(path: string): boolean
  hasTrackedBelow(folder: string): boolean
  /** Whether git ignores a path that is new. Outside a checkout nothing tells, and every path counts as ignored. */
  isIgnored(path: string): boolean
  /** Whether one of the user's `disposable` rules decides the path. */
  isDisposable(path: string): boolean
  /** The stamp that the file had when an earlier run, which made it, ended. */
  rememberedStamp(path: string): string | undefined
  /** Undefined until the run starts a program whose writes no layer sees. */
  inventory(): Inventory | undefined
  unseenSpans(): Span[]
  /** Whether the writer is a test runner that is saving a snapshot. */
  isSavingSnapshot(): boolean
}

/** The files that the workspace had before the first program started that no layer sees into. */
export interface Inventory {
  files: Map<string, Pick<Entry, 'ino' | 'size' | 'mtimeMs' | 'ctimeMs'>>
  folders: string[]
  isWhole: boolean
}

/** A SQLite file's companions belong to whoever the database belongs to, unless git tracks them. */
export function ownerOf(state: Ownership, path: string, entry: Entry | undefined, lookups: Lookups): Owner {
  const database = databaseOf(path)
  const ofDatabase = database === undefined ? undefined : lookups.entryAt(database)
  const isCompanion = database !== undefined && isFile(ofDatabase) && (!entry || isMade(state, path) || !lookups.isTracked(path))
  if (isCompanion) return ownerOfEntry(state, database, ofDatabase, lookups)
  return entry ? ownerOfEntry(state, path, entry, lookups) : 'absent'
}

/** What the project declares comes before history, and times come last, since they can mislead. */
function ownerOfEntry(state: Ownership, path: string, entry: Entry, lookups: Lookups): Owner {
  if (isMade(state, path)) return 'made'
  const isTracked = (): boolean => (isFolder(entry) ? lookups.hasTrackedBelow(path) : lookups.isTracked(path))
  const output = outputKindIn(state.start, path, lookups)
  if (output === 'always' || (output && !isTracked())) return 'output'
  if (isRemembered(state, path, entry, lookups) && !isTracked()) return 'remembered'
  if (!isFolder(entry) && (state.snapshots.get(keyOf(state, path)) || lookups.isSavingSnapshot())) return 'snapshot'
  return seemsNew(state, path, entry, lookups.inventory()) && !isTracked() ? ownerOfNew(state, path, entry, lookups) : 'older-file'
}

export const outputKindIn = (start: RunStart, path: string, lookups: Lookups): OutputKind =>
  outputKind(path, start.workspace ?? '', folder => lookups.entryAt(join(folder, 'package.json')) !== undefined) ??
  (lookups.isDisposable(path) ? 'unless tracked' : undefined)

/** Rows that someone has added to a database may still lie in one of its companions. */
function isRemembered(state: Ownership, path: string, entry: Entry, lookups: Lookups): boolean {
  const isAsLeft = (name: string, current: Entry): boolean => {
    const stamp = lookups.rememberedStamp(name)
    if (stamp === undefined) return false
    if (stampHolds(stamp, current) || (state.linkedInodes.has(current.ino) && inodeOfStamp(stamp) === current.ino)) return true
    // An unseen program may have changed the file since. Then it is enough that it was unchanged before that program started.
    const before = lookups.inventory()?.files.get(name)
    return before !== undefined && stampHolds(stamp, before)
  }
  const holdsNothingNew = (companion: string): boolean => {
    const current = lookups.entryAt(companion)
    return (
      !current?.size ||
      isMade(state, companion) ||
      isAsLeft(companion, current) ||
      ownerOfEntry(state, companion, current, lookups) === 'made-unseen'
    )
  }
  return isAsLeft(path, entry) && (!isFile(entry) || withCompanions(path).slice(1).every(holdsNothingNew))
}

/** Whether code has run that no layer sees into, and the entry seems to have appeared since. */
function seemsNew(state: Ownership, path: string, entry: Entry, inventory: Inventory | undefined): boolean {
  const { start } = state
  if (state.changedOlder.has(keyOf(state, path)) || inventory?.files.has(path)) return false
  if (!isOlderThan(entry, start))
    return (inventory !== undefined || start.isWorker || state.isMissingEvents) && !(isFolder(entry) && inventory?.folders.includes(path))
  // `cp -p` and `tar` lower a new file's birth on macOS. It is new if neither its name nor its inode was in the workspace before.
  if (!start.lowersBirth || !inventory?.isWhole || isUnchangedSince(entry, start)) return false
  return isFolder(entry) ? !inventory.folders.includes(path) : ![...inventory.files.values()].some(({ ino }) => ino === entry.ino)
}

/** The user may have made a new file too. A helper that runs all day explains only those that git ignores. */
function ownerOfNew(state: Ownership, path: string, entry: Entry, lookups: Lookups): Owner {
  if (state.isMissingEvents) return 'made-unseen'
  const [spans, time] = [lookups.unseenSpans(), isOlderThan(entry, state.start) ? entry.ctimeMs : bornAt(entry)]
  const cameAtAStart = (at: number): boolean => spans.some(span => hadJustStartedAt(span, at))
  const isInNewFolder = (name: string): boolean => {
    const folder = lookups.entryAt(dirname(name))
    if (!folder?.birthtimeMs || isOlderThan(folder, state.start) || dirname(name) === name) return false
    return cameAtAStart(folder.birthtimeMs) || isInNewFolder(dirname(name))
  }
  const isExplained = cameAtAStart(time) || isInNewFolder(path) || (spans.some(span => wasRunningAt(span, time)) && lookups.isIgnored(path))
  return isExplained ? 'made-unseen' : 'new-file'
}

/** Whether all that lies in the folder is an output. */
export function holdsOnlyOutputs(state: Ownership, folder: string, lookups: Lookups): boolean {
  const output = outputKindIn(state.start, folder, lookups)
  return output === 'always' || (output !== undefined && !lookups.hasTrackedBelow(folder))
}

/** Whether an entry at or below a name that the run made is one that the next run may take for its own. */
export function isWorthRemembering(state: Ownership, path: string, entry: Entry, lookups: Lookups): boolean {
  // In a folder that the run made, an older file was moved there by someone else.
  const isEntered = (!isFolder(entry) && state.made.has(keyOf(state, path))) || outermostOf(state, state.movedIn, path) !== undefined
  const isNew = isEntered || !isOlderThan(entry, state.start) || state.start.lowersBirth
  if (!isNew || outputKindIn(state.start, path, lookups)) return false
  // A name that git tracks, or that an unseen program emptied, had a file before the run. The run has only replaced it.
  return lookups.rememberedStamp(path) !== undefined || !(lookups.inventory()?.files.has(path) || lookups.isTracked(path))
}
