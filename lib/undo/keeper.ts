// Keeps an older file just before a run changes it. Every layer comes through here, and so does shadow mode's write-back.
import { appendEvent, followEvents } from '../journal/events.js'
import { isOlderThan } from '../ownership/age.js'
import { databaseOf, withCompanions } from '../policy/sqlite-files.js'
import { isShadowed, type RunHeader } from '../protocol/run.js'
import { now, quietly } from '../system/builtins.js'
import { isFile, isSocket, lstat } from '../system/disk.js'
import type { Entry } from '../system/internals/calls.js'
import { upwards } from '../system/paths.js'
import { RecentKeys } from '../system/recent.js'
import { keepEntry, problemOf, PROBLEMS, roomFor } from './copies.js'
import { stampOfEntry, stateOf } from './format.js'
import type { Selection } from './selection.js'
import { StoredRun } from './store.js'

/** The store lists this many files of one process as not kept. The summary has them all. */
const MAX_LISTED_PROBLEMS = 1000

export class Keeper {
  readonly stored: StoredRun | undefined
  /** Why nothing could be kept ahead of unseen programs, if a process of the run has tried that and failed. */
  private problemAhead: string | undefined
  private usedBytes = 0
  private problemCount = 0
  private readonly notKept = new Set<string>()
  private readonly movedTo = new Set<string>()
  private readonly passedOver = new RecentKeys(10_000)
  private readonly readLedger: () => void

  /** `reach` gives a path by which the real entry can be read, for a caller whose own view is shadow mode's copy. */
  constructor(
    readonly run: RunHeader,
    readonly selection: Selection,
    private readonly reach = (path: string): string => path,
  ) {
    const folder = run.undo?.folder
    this.stored = folder === undefined || isShadowed(run.shadow, folder) ? undefined : new StoredRun(folder)
    this.readLedger = followEvents(run, 'ledger', event => {
      if (event.type === 'kept') this.usedBytes += event.bytes
      if (event.type === 'not-kept') this.notKept.add(event.path)
      if (event.type === 'not-kept-ahead') this.problemAhead = event.problem
      if (event.type === 'moved-to') this.movedTo.add(event.path)
    })
  }

  /** What is left of the run's limit. */
  get room(): number {
    this.readLedger()
    return (this.run.undo?.limit ?? 0) - this.usedBytes
  }

  get hasFailedAhead(): boolean {
    this.readLedger()
    return this.problemAhead !== undefined
  }

  /** Call this before a change to the entry goes ahead. */
  keep(path: string, entry: Entry): void {
    if (this.passedOver.has(path) || this.isDealtWith(path)) return
    if (!this.selection.covers(path)) return void this.passedOver.add(path)
    if (!this.isOlder(path, entry)) return
    // A database and its companions are of use only if they are from the same moment. The database comes last, and marks them all as done.
    const database = databaseOf(path) ?? path
    const ofDatabase = lstat(this.reach(database))
    if (!isFile(ofDatabase) || !this.isOlder(database, ofDatabase)) return this.keepOne(path, entry)
    if (database !== path && this.isDealtWith(database)) return isOlderThan(entry, this.run.start) ? this.keepOne(path, entry) : undefined
    for (const name of new Set([path, ...withCompanions(database)].sort().reverse())) {
      const member = lstat(this.reach(name))
      if (isFile(member) || (member && name === path)) this.keepOne(name, member)
    }
  }

  /** Keeps a file that the selection would pass over, as it does git's index. */
  keepRegardless(path: string): void {
    const entry = lstat(path)
    if (entry && !this.isDealtWith(path) && this.isOlder(path, entry)) this.keepOne(path, entry)
  }

  /** Call this before an older entry is moved or linked to a path that is absent. */
  noteMoveTo(path: string): void {
    appendEvent(this.run, { type: 'moved-to', path })
  }

  isOlder(path: string, entry: Entry): boolean {
    this.readLedger()
    const wasMoved = this.movedTo.size > 0 && upwards(path).some(name => this.movedTo.has(name))
    return !wasMoved && !isSocket(entry) && this.selection.isOlder(path, entry)
  }

  /** Makes the run's folder in the store, and throws if it can't. */
  open(): StoredRun {
    const { undo, start, project, root, folder } = this.run
    if (!this.stored) throw new Error(PROBLEMS.place)
    this.stored.open({
      workspace: start.workspace ?? project,
      started: start.started,
      pid: root.pid,
      runFolder: folder,
      runner: undo?.runner,
    })
    return this.stored
  }

  /** Once a file could not be kept, it is not tried again, since it may have changed by then. */
  private isDealtWith(path: string): boolean {
    if (this.stored?.touch(path)) return true
    this.readLedger()
    return this.notKept.has(path)
  }

  private keepOne(path: string, entry: Entry): void {
    let problem: string | undefined
    try {
      problem = keepEntry(this.open(), path, entry, this.room, this.reach(path))
    } catch (error) {
      problem = problemOf(error)
    }
    if (problem === undefined) return appendEvent(this.run, { type: 'kept', bytes: roomFor(entry) })
    appendEvent(this.run, { type: 'not-kept', path, was: stampOfEntry(entry), problem })
    if (++this.problemCount <= MAX_LISTED_PROBLEMS) quietly(() => this.stored?.add({ path, time: now(), ...stateOf(entry), problem }))
  }
}
