// Keeps an older file just before a run changes it. Every layer comes through here, and so does shadow mode's write-back.
import { appendEvent, followEvents } from '../journal/events.js'
import { isOlderThan } from '../ownership/age.js'
import { groupOf, withCompanions } from '../policy/sqlite-files.js'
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
  private usedBytes: number
  private hasCopies = false
  private problemCount = 0
  private readonly notKept = new Set<string>()
  private readonly movedTo = new Set<string>()
  /** By inode, the kept files that had several names. */
  private readonly linkedFiles = new Map<number, string>()
  private readonly passedOver = new RecentKeys(10_000)
  private readonly readLedger: () => void

  /** `readablePathOf` gives a path by which the real entry can be read, for a caller whose own view is shadow mode's copy. */
  constructor(
    readonly run: RunHeader,
    readonly selection: Selection,
    private readonly readablePathOf = (path: string): string => path,
  ) {
    const folder = run.undo?.folder
    this.stored = folder === undefined || isShadowed(run.shadow, folder) ? undefined : new StoredRun(folder)
    // The runner's earlier workers have used some of the limit.
    this.usedBytes = run.undo?.runner === undefined ? 0 : (this.stored?.ending()?.bytes ?? 0)
    this.readLedger = followEvents(run, 'ledger', event => {
      this.hasCopies ||= event.type === 'kept' || event.type === 'kept-ahead'
      if (event.type === 'kept') this.usedBytes += event.bytes
      if (event.type === 'kept' && event.linkedFile) this.linkedFiles.set(...event.linkedFile)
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
    const database = groupOf(path)
    const ofDatabase = lstat(this.readablePathOf(database))
    if (!isFile(ofDatabase) || !this.isOlder(database, ofDatabase)) return this.keepOne(path, entry)
    // A companion passes for older if its database is, though the run may have made it.
    if (database !== path && isOlderThan(entry, this.run.start)) this.keepOne(path, entry)
    if (database !== path && this.isDealtWith(database)) return
    // They are of use only if they are from the same moment. So they are kept together, and the database last, as the sign that all are done.
    for (const name of withCompanions(database).reverse()) {
      const member = lstat(this.readablePathOf(name))
      if (isFile(member) && !this.isDealtWith(name)) this.keepOne(name, member)
    }
  }

  /** Keeps a file that the selection would pass over, as it does git's index. */
  keepRegardless(path: string): void {
    const entry = lstat(path)
    if (entry && !this.isDealtWith(path) && this.isOlder(path, entry)) this.keepOne(path, entry)
  }

  /** Keeps a file that writefence itself is about to remove. Returns whether it has a copy. */
  keepForRemoval(path: string, entry: Entry): boolean {
    if (!this.isDealtWith(path)) this.keepOne(path, entry)
    this.readLedger()
    return !this.notKept.has(path) && this.stored?.has(path) === true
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
    this.readLedger()
    if (this.hasCopies && !lstat(this.stored.folder)) appendEvent(this.run, { type: 'copies-lost' })
    this.stored.open({
      workspace: start.workspace ?? project,
      started: start.started,
      pid: undo?.runner ?? root.pid,
      runFolder: folder,
      limit: undo?.limit,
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
      const [stored, room] = [this.open(), this.room]
      // The run may already have changed the file through another of its names.
      const twin = isFile(entry) ? this.linkedFiles.get(entry.ino) : undefined
      const first = twin === undefined ? undefined : stored.keptFile(twin)
      problem = keepEntry(stored, path, first ?? entry, room, first ? (stored.copyOf(first) ?? '') : this.readablePathOf(path))
    } catch (error) {
      problem = problemOf(error)
    }
    const hasOtherNames = isFile(entry) && entry.nlink > 1
    if (problem === undefined)
      return appendEvent(this.run, { type: 'kept', bytes: roomFor(entry), ...(hasOtherNames && { linkedFile: [entry.ino, path] }) })
    // The store comes first, since after a kill it is all that is left.
    if (++this.problemCount <= MAX_LISTED_PROBLEMS) quietly(() => this.stored?.add({ path, time: now(), ...stateOf(entry), problem }))
    appendEvent(this.run, { type: 'not-kept', path, was: stampOfEntry(entry), problem })
  }
}
