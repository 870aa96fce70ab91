// Supplies the pure functions in owner.ts with a run's events and lookups, and appends new events.
import { appendEvent, followEvents } from '../journal/events.js'
import type { Owner } from '../policy/decide.js'
import type { Place } from '../policy/resolve.js'
import type { OwnershipEvent } from '../protocol/events.js'
import type { RunHeader, RunStart } from '../protocol/run.js'
import { isFolder, lstat, type Entry } from '../system/disk.js'
import { dirname, join } from '../system/paths.js'
import { readInventory } from './inventory.js'
import { EarlierRuns } from './memory.js'
import { holdsOnlyOutputs, ownerOf, type Inventory, type Lookups } from './owner.js'
import { apply, emptyOwnership, isMade, keyOf, outermostMade, type Ownership } from './state.js'
import { TrackedFiles } from './tracked-files.js'

/** A call that has gone ahead, and whose end has to be reported. */
export interface PendingCall {
  /** Whether the disk shows that the call has done its work. */
  hasHappened(): boolean
  /** `madePath` is the folder that `mkdtemp` has made. */
  end(failed: boolean, madePath?: string): void
}

export class History {
  readonly earlierRuns: EarlierRuns
  readonly lookups: Lookups
  private readonly state: Ownership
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
    this.readLedger = run && followEvents(run, 'ledger', event => apply(this.state, event))
    this.earlierRuns = new EarlierRuns(start)
    this.lookups = {
      entryAt,
      isTracked: path => tracked.has(path),
      hasTrackedBelow: folder => tracked.hasBelow(folder),
      rememberedStamp: path => this.earlierRuns.stampOf(path),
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
    return ownerOf(this.current(), path, entry, { ...this.lookups, isSavingSnapshot })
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
    if (type === 'made' && outermostMade(state, dirname(path)) !== undefined) return undefined
    appendEvent(run, event)
    if (type === 'snapshot-started') return { hasHappened: () => false, end: () => appendEvent(run, { type: 'snapshot-ended', path }) }
    // Only a name that the call itself is to bring about has to be taken back if the call fails.
    if (type === 'changed-older' || (before && !isFolder(before))) return undefined
    const hasHappened = (): boolean => lstat(path)?.ino !== before?.ino
    return { hasHappened, end: failed => (failed && !hasHappened() ? appendEvent(run, { type: 'not-made', path }) : undefined) }
  }
}
