// Supplies the pure functions in owner.ts with a run's events and lookups, and appends new events.
import { appendEvent, followEvents } from '../journal/events.js'
import { LineReader } from '../journal/reader.js'
import type { Owner } from '../policy/decide.js'
import type { Place } from '../policy/resolve.js'
import { databaseOf, groupOf } from '../policy/sqlite-files.js'
import type { OwnershipEvent, RunEvent } from '../protocol/events.js'
import type { RunHeader, RunStart } from '../protocol/run.js'
import { isFolder, lstat, type Entry } from '../system/disk.js'
import { dirname, join } from '../system/paths.js'
import type { LogRecord } from '../types.js'
import { ANY_FOLDER, bornAt } from './age.js'
import { IgnoredFiles } from './ignored-files.js'
import { readInventory } from './inventory.js'
import { EarlierRuns } from './memory.js'
import { holdsOnlyOutputs, ownerOf, type Inventory, type Lookups } from './owner.js'
import { apply, emptyOwnership, isMade, keyOf, outermostMade, type Ownership } from './state.js'
import { TrackedFiles } from './tracked-files.js'
import { spansIn, type Span } from './unseen-code.js'

/** A call that has gone ahead, and whose end has to be reported. */
export interface PendingCall {
  /** Whether the disk shows that the call has done its work. */
  hasHappened(): boolean
  /** `madePath` is the folder that `mkdtemp` has made. */
  end(failed: boolean, madePath?: string): void
}

export class History {
  readonly earlierRuns: EarlierRuns
  readonly ignored: IgnoredFiles
  readonly lookups: Lookups
  /** The state as it was last read. */
  readonly state: Ownership
  private readonly ledgerReader = new LineReader<RunEvent>()
  private readonly readLedger: (() => void) | undefined

  /** Without a `run` there is no ledger, and only the events that the caller applies. `entryAt` is the disk that is judged. */
  constructor(
    start: RunStart,
    private readonly run: RunHeader | undefined,
    ignoresCase: boolean,
    warn: (what: string) => void,
    entryAt = lstat,
  ) {
    const tracked = new TrackedFiles(start, warn, run && join(run.folder, 'tracked'))
    let inventory: Inventory | undefined
    this.state = emptyOwnership(start, ignoresCase)
    this.readLedger = run && followEvents(run, 'ledger', event => apply(this.state, event), this.ledgerReader)
    this.earlierRuns = new EarlierRuns(start)
    this.ignored = new IgnoredFiles(start, run && join(run.folder, 'ignored'))
    this.lookups = {
      entryAt,
      isIgnored: path => this.ignored.askGitAbout(path),
      isDisposable: () => false,
      unseenSpans: run ? followSpans(run) : () => [],
      isTracked: path => tracked.has(path),
      hasTrackedBelow: folder => tracked.hasBelow(folder),
      rememberedStamp: path => {
        const stamp = this.earlierRuns.stampOf(path)
        // In a private copy a folder gets a new birth at its first change.
        return run?.shadow && stamp?.startsWith(ANY_FOLDER) ? ANY_FOLDER : stamp
      },
      inventory: () => (inventory ??= run && readInventory(run)),
      isSavingSnapshot: () => false,
    }
  }

  /** The state, with all that any process of the run has entered so far. */
  current(): Ownership {
    this.readLedger?.()
    return this.state
  }

  ownerOf({ path, entry }: Place, isSavingSnapshot = this.lookups.isSavingSnapshot): Owner {
    // No event bears on an absent name, unless it is that of a database's companion.
    const state = entry || databaseOf(path) !== undefined ? this.current() : this.state
    return ownerOf(state, path, entry, { ...this.lookups, isSavingSnapshot })
  }

  /** Why an older file or folder is someone else's. A companion is for the same reason as its database. */
  whyOthers(path: string): LogRecord['why'] {
    const names = [path, groupOf(path)]
    if (names.some(name => this.lookups.hasTrackedBelow(name))) return 'tracked'
    return names.some(name => this.lookups.rememberedStamp(name) !== undefined) ? 'changed' : 'unknown'
  }

  /** Whether no file in this folder of the workspace can be someone else's. */
  isFreeFolder(folder: string): boolean {
    return isMade(this.current(), folder) || holdsOnlyOutputs(this.state, folder, this.lookups)
  }

  /** Appends the event of a call that is about to go ahead. `before` is what the path holds now. */
  append(event: OwnershipEvent, before: Entry | undefined): PendingCall | undefined {
    const { run, state } = this
    if (!run || event.type === 'events-missing') return undefined
    const { type, path } = event
    if (type === 'changed-older' && state.changedOlder.has(keyOf(state, path))) return undefined
    if (type === 'made' && outermostMade(this.current(), dirname(path)) !== undefined) return undefined
    const hasHappened = (): boolean => {
      const entry = lstat(path)
      // An inode may be used again at once.
      return entry?.ino !== before?.ino || entry?.mode !== before?.mode || entry?.birthtimeMs !== before?.birthtimeMs
    }
    // A name stays the run's own until it is really gone.
    if (type === 'removed')
      return { hasHappened, end: failed => (!failed || hasHappened() ? appendEvent(run, event, this.ledgerReader) : undefined) }
    appendEvent(run, event, this.ledgerReader)
    if (type === 'snapshot-started') return { hasHappened: () => false, end: () => appendEvent(run, { type: 'snapshot-ended', path }) }
    // Only a name that the call itself is to bring about has to be taken back if the call fails.
    if (type === 'changed-older' || type === 'set-again' || (before && !isFolder(before))) return undefined
    return { hasHappened, end: failed => (failed && !hasHappened() ? appendEvent(run, { type: 'not-made', path }) : undefined) }
  }
}

/** Gives a function that tells when unseen code has been running. To a worker, the runner and the other workers are such code too. */
function followSpans(run: RunHeader): () => Span[] {
  const events: RunEvent[] = []
  let spans: Span[] = []
  let readMessages: (() => void) | undefined
  return () => {
    const count = events.length
    ;(readMessages ??= followEvents(run, 'messages', event => 'time' in event && events.push(event)))()
    if (events.length > count) spans = spansIn(events)
    const starts = run.start.isWorker ? [run.start.started, startOfRoot(run)] : []
    return [...spans, ...starts.map(start => ({ start, end: Infinity }))]
  }
}

/** When the root itself began. A worker's `started` is that of its runner. */
export function startOfRoot({ folder, start }: RunHeader): number {
  const entry = start.isWorker ? lstat(folder) : undefined
  return entry ? bornAt(entry) : start.started
}
