// A run may change only what it made. This file tells what belongs to someone else, where no rule has protected it already.
import { bornAt, isFolder, isSocket, lstat, mayWrite } from '../system/disk.js'
import type { Entry } from '../system/internals/calls.js'
import { bare, pid, windows } from '../system/intrinsics.js'
import { basename, dirname } from '../system/paths.js'
import { allProcesses, pidNamespaceOf, processState, startedBefore } from '../system/processes.js'
import type { TrackedFiles } from '../system/tracked-files.js'
import { isOutput } from './outputs.js'
import { WINDOWS_DEVICE, type Place } from './resolve.js'
import { isUsers, type Rule } from './rules.js'

/** What the root notes when the run begins. None of it takes a walk. */
export interface RunStart {
  /** By the file system's clock. */
  started: number
  workspace?: string
  gitTop?: string
  /** The names at the top of the workspace, up to `MAX_TOP_NAMES`. A runner's worker, which starts too late to tell, has none. */
  topNames: string[]
  /** The run's first process, where the system tells when processes started. */
  first?: { pid: number; ticks: number; namespace: string }
}

/** What the run has done so far, which a file's own times can't show once it has been moved or replaced. */
export interface History {
  /** Every entry that the run has made is known, so any other is not its own. */
  readonly complete: boolean
  isMade(path: string): boolean
  /** Whether the run has replaced an older file of this name. */
  wasOld(path: string): boolean
  /** `looksOld` says that the entry keeps the times of an older one, as after a rename. */
  addMade(path: string, looksOld: boolean): void
}

/** A longer list would weigh on every spawn. Beyond it, a file's own times and git's index decide. */
export const MAX_TOP_NAMES = 300
const MAX_NEW_NAMES = 10_000

const builtIn = (text: string): Rule => bare({ kind: 'project', effect: 'deny', text, patterns: [] })

export const OWNERS = {
  outside: builtIn('outside the workspace'),
  file: builtIn('older than the run'),
  socket: builtIn('socket older than the run'),
  process: builtIn('process older than the run'),
}

export class Ownership {
  /** Names that are known not to have been there before the run. That never changes, and tests write the same files again and again. */
  private readonly newNames = new Set<string>()

  constructor(
    private readonly start: RunStart,
    private readonly history: History,
    private readonly tracked: TrackedFiles,
  ) {}

  isOld(entry: Entry): boolean {
    return bornAt(entry) < this.start.started
  }

  isOldSocket(entry: Entry | undefined): boolean {
    return entry !== undefined && isSocket(entry) && this.isOld(entry)
  }

  /** Why a change to this place is not the run's to make. `rule` is the one that leaves the place free, if any does. */
  ownerOf({ path, entry }: Place, rule: Rule | undefined): Rule | undefined {
    if (rule && (isUsers(rule) || rule.kind === 'own')) return undefined
    if (this.isOldSocket(entry)) return rule?.kind === 'plumbing' || rule?.kind === 'tool' ? undefined : OWNERS.socket
    if (!rule) return canSucceed(path, entry) ? OWNERS.outside : undefined
    return entry && !isFolder(entry) && this.isSource(path, rule) && this.isOldFile(path, entry) ? OWNERS.file : undefined
  }

  /** Whether a folder may hold an old file or socket that `ownerOf` would name. */
  mayOwnBelow({ path, entry }: Place, rule: Rule | undefined): boolean {
    if (!rule || !entry || isUsers(rule) || rule.kind === 'own' || rule.kind === 'tool' || !this.isOld(entry)) return false
    return rule.kind !== 'workspace' || this.isSource(path, rule, () => this.tracked.mayHaveBelow(path))
  }

  /** Takes note of an entry that is about to be made, or to be replaced by `source`. */
  noteMade(path: string, rule: Rule | undefined, source: Entry | undefined): void {
    const looksOld = source !== undefined && this.isOld(source)
    if (rule && (looksOld || this.history.complete) && this.isSource(path, rule)) this.history.addMade(path, looksOld)
  }

  /** A process from before the run that a signal to `target` would reach. As for kill(2), 0 and below mean groups. */
  olderProcess(target: number, caller: number | undefined): number | undefined {
    const { first } = this.start
    // A pid namespace other than the root's was made during the run, and so were its processes.
    if (!first || pidNamespaceOf(caller ?? 'self') !== first.namespace) return undefined
    const group = target === 0 ? processState(caller ?? pid)?.group : -target
    return (target > 0 ? [target] : allProcesses()).find(candidate => {
      const state = processState(candidate)
      return state && (target > 0 || target === -1 || state.group === group) && startedBefore(state, first)
    })
  }

  private isSource(path: string, rule: Rule, isTracked = (): boolean => this.tracked.has(path)): boolean {
    return rule.kind === 'workspace' && !isOutput(path, this.start.workspace ?? '', isTracked)
  }

  /** A file that was replaced atomically is new on the disk, but its name is as old as before. */
  private isOldFile(path: string, entry: Entry): boolean {
    const { history } = this
    if (this.isOld(entry) || history.complete) return history.wasOld(path) || !history.isMade(path)
    if (history.wasOld(path)) return true
    if (this.newNames.has(path)) return false
    if (this.hadName(path)) return true
    if (this.newNames.size < MAX_NEW_NAMES) this.newNames.add(path)
    return false
  }

  private hadName(path: string): boolean {
    const { workspace, topNames } = this.start
    const folder = dirname(path)
    if (folder === workspace) {
      if (topNames.includes(basename(path))) return true
      if (topNames.length > 0 && topNames.length < MAX_TOP_NAMES) return false
    }
    const above = lstat(folder)
    return above !== undefined && this.isOld(above) && this.tracked.has(path)
  }
}

/** Tests of error handling write to places like /no/such/folder on purpose. Those are left to meet the system's own error. */
function canSucceed(path: string, entry: Entry | undefined): boolean {
  if (windows && WINDOWS_DEVICE.test(path)) return false
  return (
    (isFolder(lstat(dirname(path))) && mayWrite(dirname(path))) ||
    (entry !== undefined && (mayWrite(path) || entry.uid === process.geteuid?.()))
  )
}
