// What is known of a run's past, from its ledger, its inventory, and the memory that earlier runs have left.
import { Ledger } from '../journal/ledger.js'
import { isOlderThan, type History, type RunStart } from '../policy/ownership.js'
import { seesEverything, type RunHeader } from '../protocol/run.js'
import type { Entry } from '../system/internals/calls.js'
import { readInventory, type Inventory } from './inventory.js'
import { MadeEarlier } from './memory.js'

export class RunHistory implements History {
  /** Outside a run there is none. */
  readonly ledger: Ledger | undefined
  readonly memory: MadeEarlier
  private inventory: Inventory | undefined

  constructor(
    private readonly start: RunStart,
    private readonly run: RunHeader | undefined,
    fold: boolean,
  ) {
    this.memory = new MadeEarlier(start)
    this.ledger = run && new Ledger(run, fold)
  }

  isMade(path: string): boolean {
    return this.ledger?.isMade(path) ?? false
  }

  /** An unseen program may have changed the file since. Then it is enough that it was unchanged before that program started. */
  isRemembered(path: string, entry: Entry): boolean {
    if (!this.memory.has(path)) return false
    return this.memory.has(path, entry) || this.memory.has(path, this.readInventory()?.files.get(path) ?? entry)
  }

  isSnapshotWrite(path: string): boolean {
    return this.ledger?.isLent(path) ?? false
  }

  mayBeMadeUnseen(path: string, entry: Entry): boolean {
    const { start, ledger } = this
    const inventory = this.readInventory()
    if (!ledger || ledger.older.has(path) || inventory?.files.has(path)) return false
    if (!isOlderThan(entry, start)) return inventory !== undefined || start.isWorker || ledger.isIncomplete()
    // `cp -p` and `tar` lower a new file's birth on macOS. It is new if neither its name nor its inode was in the workspace before.
    const wasListed = (): boolean => [...(inventory?.files.values() ?? [])].some(({ ino }) => ino === entry.ino)
    return start.lowersBirth && inventory?.isWhole === true && entry.ctimeMs >= start.started && !wasListed()
  }

  readInventory(): Inventory | undefined {
    return (this.inventory ??= this.run && !seesEverything(this.run) ? readInventory(this.run) : undefined)
  }
}
