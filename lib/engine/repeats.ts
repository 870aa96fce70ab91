import { followJournal } from '../journal/journal.js'
import { SeenPaths } from '../journal/seen.js'
import { nameOf } from '../policy/decide.js'
import type { RunHeader } from '../protocol/run.js'
import { setRecent } from '../system/recent.js'
import type { LogRecord } from '../types.js'
import { accessOf } from './actions.js'
import type { RunVerdict } from './run-verdict.js'

const MAX_PROCESSES = 5000

/**
 * One write can be seen twice: first by the hook and then by the kernel layer, or first as a tree's removal and then entry by entry.
 * The first record is in the journal by the second time. This finds it there, so that the second record can be dropped.
 */
export class Repeats {
  private readonly readJournals: Array<() => void>
  /** By the run, the process and whether it read or wrote. */
  private readonly recorded = new Map<string, SeenPaths>()

  /** `willBeSeenAgain` picks the hook's records whose steps this layer will see. */
  constructor(
    runs: RunHeader[],
    private readonly willBeSeenAgain: (record: LogRecord) => boolean = () => true,
  ) {
    this.readJournals = runs.map(run => followJournal(run, record => this.take(record)))
  }

  /** The verdicts on an attempt of this process that no record accounts for. */
  withoutRecorded(verdicts: RunVerdict[], pid: number): RunVerdict[] {
    for (const read of this.readJournals) read()
    return verdicts.filter(one => !this.recorded.get([one.run.id, pid, accessOf(one) === 'read'].join())?.has(nameOf(one.subject)))
  }

  private take(record: LogRecord): void {
    const { run, pid, layer, action, event } = record
    if (layer !== 'hook' || action === 'blocked' || !['write', 'read', 'network'].includes(event) || !this.willBeSeenAgain(record)) return
    const key = [run, pid, event === 'read'].join()
    const paths = this.recorded.get(key) ?? new SeenPaths()
    paths.add(record)
    setRecent(this.recorded, key, paths, MAX_PROCESSES)
  }
}
