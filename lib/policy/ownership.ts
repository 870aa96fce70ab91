// Gathers the facts about whose a path is. It reads the disk and the run's history, and changes neither.
import { bornAt, isFile, isFolder, lstat, mayWrite } from '../system/disk.js'
import type { Entry } from '../system/internals/calls.js'
import { pid, windows } from '../system/intrinsics.js'
import { dirname } from '../system/paths.js'
import { allProcesses, pidNamespaceOf, processState, startedBefore } from '../system/processes.js'
import type { Checkout, TrackedFiles } from '../system/tracked-files.js'
import type { Attempt } from './attempt.js'
import type { Facts } from './decide.js'
import { isFreeFolder, outputKind } from './outputs.js'
import { WINDOWS_DEVICE, type Place } from './resolve.js'
import { isUsers, type Rule } from './rules.js'
import { databaseOf } from './sqlite-files.js'
import type { Peer } from './urls.js'

/** What the root notes when the run begins. None of it takes a walk. */
export interface RunStart extends Checkout {
  /** By the file system's clock. */
  started: number
  workspace?: string
  /** The root is one of a test runner's workers. The others make files too, and it can't see them do so. */
  isWorker: boolean
  /** Setting a file's times can lower its time of birth here, as on macOS. */
  lowersBirth: boolean
  /** The file in which runs leave what they made, for later ones. */
  memory?: string
  /** The run's first process, where the system tells when processes started. */
  first?: { pid: number; ticks: number; namespace: string }
}

/** What this run and earlier ones have done, which a file's own times can't show. `Facts` explains each. */
export interface History {
  isMade(path: string): boolean
  isRemembered(path: string, entry: Entry): boolean
  isSnapshotWrite(path: string): boolean
  mayBeMadeUnseen(path: string, entry: Entry): boolean
}

/** The same, for databases and services. */
export interface Servers {
  wasCreated(url: string): boolean
  isOwn(peer: Peer): boolean
}

export interface Evidence {
  defaults: Facts['defaults']
  start: RunStart
  history: History
  tracked: TrackedFiles
}

/** A file system's clock may run this far ahead of ours. */
const CLOCK_SKEW_MS = 2000

/** Whether the entry's times say that it was there before the run. A birth that lies in the future came from another clock. */
export function isOlderThan(entry: Entry, { started }: Pick<RunStart, 'started'>): boolean {
  // On macOS the socket behind a piped stdout has no times at all.
  if (entry.ctimeMs === 0) return false
  return bornAt(entry) < started || entry.ctimeMs < started || bornAt(entry) > entry.ctimeMs + CLOCK_SKEW_MS
}

export class PathFacts implements Facts {
  readonly defaults: Facts['defaults']
  /** The place whose owner this path has. For a SQLite file's companion that is the database. */
  private readonly owned: Place

  constructor(
    private readonly place: Place,
    readonly rule: Rule | undefined,
    private readonly evidence: Evidence,
    private readonly attempt: Pick<Attempt, 'savesSnapshot'> | undefined,
  ) {
    this.defaults = evidence.defaults
    const database = rule?.kind === 'workspace' ? databaseOf(place.path) : undefined
    const entry = database === undefined ? undefined : lstat(database)
    this.owned = database !== undefined && isFile(entry) && !evidence.tracked.has(place.path) ? { path: database, entry } : place
  }

  get entry(): Facts['entry'] {
    return this.owned.entry ? (isFolder(this.owned.entry) ? 'folder' : 'file') : 'absent'
  }

  /** Tests of error handling write to places like /no/such/folder on purpose. Those are left to meet the system's own error. */
  get isDoomed(): boolean {
    const { path, entry } = this.place
    if (windows && WINDOWS_DEVICE.test(path)) return true
    if (!this.attempt || (isFolder(lstat(dirname(path))) && mayWrite(dirname(path)))) return false
    return !(entry && (mayWrite(path) || entry.uid === process.geteuid?.()))
  }

  get isMade(): boolean {
    return this.evidence.history.isMade(this.owned.path)
  }

  get isRemembered(): boolean {
    return this.owned.entry !== undefined && this.evidence.history.isRemembered(this.owned.path, this.owned.entry)
  }

  get isTracked(): boolean {
    return this.evidence.tracked.has(this.owned.path)
  }

  get output(): Facts['output'] {
    return outputKind(this.owned.path, this.evidence.start.workspace ?? '')
  }

  get isSnapshotWrite(): boolean {
    return this.attempt?.savesSnapshot === true || this.evidence.history.isSnapshotWrite(this.owned.path)
  }

  get mayBeMadeUnseen(): boolean {
    return this.owned.entry !== undefined && this.evidence.history.mayBeMadeUnseen(this.owned.path, this.owned.entry)
  }
}

/** Whether a folder that `rule` leaves free may hold a file or a socket that belongs to someone else. */
export function mayHoldOthers({ path, entry }: Place, rule: Rule | undefined, { defaults, start, history, tracked }: Evidence): boolean {
  if (!defaults || !rule || !entry || isUsers(rule) || rule.kind === 'own' || rule.kind === 'tool') return false
  // Elsewhere only a socket can be someone else's, and binding one copies its folder up on overlayfs, so the folder's age holds.
  if (rule.kind !== 'workspace') return isOlderThan(entry, start)
  return !history.isMade(path) && !isFreeFolder(path, start.workspace ?? '', tracked)
}

/** A process from before the run that a signal to `target` would reach. As for kill(2), 0 and below mean groups. */
export function olderProcess(target: number, caller: number | undefined, { first }: RunStart): number | undefined {
  // A pid namespace other than the root's was made during the run, and so were its processes.
  if (!first || pidNamespaceOf(caller ?? 'self') !== first.namespace) return undefined
  const group = target === 0 ? processState(caller ?? pid)?.group : -target
  return (target > 0 ? [target] : allProcesses()).find(candidate => {
    const state = processState(candidate)
    return state && (target > 0 || target === -1 || state.group === group) && startedBefore(state, first)
  })
}
