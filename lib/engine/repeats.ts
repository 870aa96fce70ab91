import { LineReader, recordReader } from '../journal/reader.js'
import { readRunFile } from '../journal/run-files.js'
import { SeenPaths } from '../journal/seen.js'
import type { Finding } from '../policy/attempt.js'
import type { RunHeader } from '../protocol/run.js'
import type { LogRecord } from '../types.js'
import type { Review } from './review.js'

const MAX_PROCESSES = 5000

/**
 * An attempt that was recorded and went ahead comes by again: a hook's as system calls, and a tree's removal as its entries.
 * Its record is in the journal before the first of those, which is how they are known for the same attempt.
 */
export class Repeats {
  private readonly readers = new Map<string, LineReader<LogRecord>>()
  private readonly seen = new Map<string, SeenPaths>()

  /** `comesAgain` picks the hook's records whose steps this layer will see. */
  constructor(private readonly comesAgain: (record: LogRecord) => boolean = () => true) {}

  newFindings({ findings, refusal }: Review, pid: number): Review['findings'] {
    return refusal ? findings : findings.filter(({ run, finding }) => !this.isRepeat(run, pid, finding))
  }

  private isRepeat(run: RunHeader, pid: number, { kind, path }: Finding): boolean {
    const reader = this.readers.get(run.id) ?? recordReader()
    this.readers.set(run.id, reader)
    readRunFile(run, 'journal', reader, record => {
      if (
        record.layer !== 'hook' ||
        record.action === 'blocked' ||
        !['write', 'read', 'network'].includes(record.event) ||
        !this.comesAgain(record)
      )
        return
      const key = [run.id, record.pid, record.event === 'read' ? 'read' : 'write'].join()
      const paths = this.seen.get(key) ?? new SeenPaths()
      paths.add(record)
      this.seen.set(key, paths)
      if (this.seen.size > MAX_PROCESSES) this.seen.delete(this.seen.keys().next().value ?? '')
    })
    return this.seen.get([run.id, pid, kind === 'read' ? kind : 'write'].join())?.has(path) ?? false
  }
}
