// The ledger tells every process of a run which names the run has made. A name is entered before the call that makes it,
// so that nobody can find the file before its entry. If the call then fails, a second line takes the entry back.
import type { NameChange } from '../policy/attempt.js'
import type { RunFile, RunHeader } from '../protocol/run.js'
import { lstat } from '../system/disk.js'
import { bare, toJson } from '../system/intrinsics.js'
import { dirname, upwards } from '../system/paths.js'
import { LOST_BITS, markLoss } from './journal.js'
import { LineReader } from './reader.js'
import { appendToRunFile, reachRunFile, readRunFile } from './run-files.js'

export type LedgerLine =
  | { type: 'made' | 'adopted' | 'failed' | 'lent' | 'returned'; path: string }
  | { type: 'older'; path: string; size: number; mtimeMs: number }
  /** A process has run that makes files without entering them. */
  | { type: 'incomplete' }
  /** The ports that were listened on before the run could start a server. */
  | { type: 'listeners'; ports: number[] }
  | { type: 'created'; url: string }
  /** A test that started a process has ended. */
  | { type: 'test-ended'; testId: string }

export function writeLine<Line extends { type: string } = LedgerLine>(run: RunHeader, file: RunFile, line: Line): void {
  if (!appendToRunFile(run, file, `${toJson(bare(line))}\n`)) markLoss(run, line.type === 'note' ? 'note' : 'ledger')
}

export class Ledger {
  /** How many calls have entered each name and not taken it back. */
  readonly made = new Map<string, number>()
  readonly adopted = new Set<string>()
  readonly older = new Map<string, { size: number; mtimeMs: number }>()
  readonly created = new Set<string>()
  listeners: number[] | undefined
  readonly endedTests = new Set<string>()
  private readonly lent = new Map<string, number>()
  /** Names that have been found on the disk with their entry standing. They need no second look. */
  private readonly confirmed = new Set<string>()
  private readonly enteredHere = new Set<string>()
  private readonly reader = new LineReader<LedgerLine>()
  private hasGaps = false

  /** `fold` says that the workspace ignores letter case. */
  constructor(
    private readonly run: RunHeader,
    private readonly fold = false,
  ) {}

  /** Ask only about a path that exists. */
  isMade(path: string): boolean {
    const key = this.key(path)
    if (!this.confirmed.has(key) && !upwards(key).some(part => this.confirmed.has(part))) {
      const top = this.catchUp().madeAbove(key)
      if (top === undefined) return false
      this.confirmed.add(top)
    }
    // A file that the run has replaced, as it can in audit mode, stays someone else's.
    return !this.older.has(key)
  }

  /** The outermost name at or above the path that the run has made, as far as the ledger has been read. */
  madeAbove(path: string): string | undefined {
    return upwards(this.key(path)).findLast(part => this.made.get(part))
  }

  isLent(path: string): boolean {
    return Boolean(this.lent.get(this.key(path)))
  }

  wasLent(path: string): boolean {
    return this.lent.has(this.key(path))
  }

  /** Whether names may be missing: a line was lost, or a process could not be seen into. */
  isIncomplete(): boolean {
    const journal = reachRunFile(this.run, 'journal')
    return this.hasGaps || journal === undefined || ((lstat(journal)?.mode ?? 0) & LOST_BITS.ledger) !== 0
  }

  /** Enters what a call that is about to go ahead will prove. Gives a function for `settle` to call, if the outcome matters. */
  enter({ type, path, entry, isNew }: NameChange): PendingName | undefined {
    const write = (line: LedgerLine): void => writeLine(this.run, 'ledger', line)
    const key = this.key(path)
    if (type === 'older') {
      if (!this.older.has(key)) write({ type, path, size: entry?.size ?? 0, mtimeMs: entry?.mtimeMs ?? 0 })
      return undefined
    }
    if (type === 'made' && upwards(dirname(key)).some(folder => this.enteredHere.has(folder) || this.confirmed.has(folder)))
      return undefined
    write({ type, path })
    if (type === 'lent') return { hasHappened: () => false, takeBack: () => write({ type: 'returned', path }) }
    this.enteredHere.add(key)
    if (!isNew) return undefined
    return {
      hasHappened: () => lstat(path)?.ino !== entry?.ino,
      takeBack: () => (this.enteredHere.delete(key), write({ type: 'failed', path })),
    }
  }

  catchUp(): this {
    try {
      if (!readRunFile(this.run, 'ledger', this.reader, line => this.take(line))) this.hasGaps = true
    } catch {
      this.hasGaps = true
    }
    return this
  }

  private take(line: LedgerLine): void {
    if (line.type === 'incomplete') this.hasGaps = true
    if (line.type === 'listeners') this.listeners ??= line.ports
    if (line.type === 'created') this.created.add(line.url)
    if (line.type === 'test-ended') this.endedTests.add(line.testId)
    if (!('path' in line)) return
    const key = this.key(line.path)
    const count = (counts: Map<string, number>, step: number): unknown => counts.set(key, (counts.get(key) ?? 0) + step)
    if (line.type === 'older') this.older.set(key, line)
    if (line.type === 'adopted') this.adopted.add(key)
    if (line.type === 'made' || line.type === 'adopted' || line.type === 'failed') count(this.made, line.type === 'failed' ? -1 : 1)
    if (line.type === 'lent' || line.type === 'returned') count(this.lent, line.type === 'lent' ? 1 : -1)
  }

  private key(path: string): string {
    const top = this.run.start.workspace?.length ?? 0
    return this.fold ? path.slice(0, top) + path.slice(top).normalize().toLowerCase() : path
  }
}

/** An entry whose call has not ended yet. */
export interface PendingName {
  /** Whether the disk shows that the call has made the name. */
  hasHappened(): boolean
  takeBack(): void
}

/** Takes back the entries of a call that has ended without making them. */
export function settleNames(pending: PendingName[]): void {
  for (const name of pending) if (!name.hasHappened()) name.takeBack()
}
