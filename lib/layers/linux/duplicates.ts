import { LineReader, recordReader } from '../../journal/reader.js'
import { readRunFile } from '../../journal/run-files.js'
import { SeenPaths } from '../../journal/seen.js'
import type { Finding } from '../../policy/attempt.js'
import type { RunHeader } from '../../protocol/run.js'
import type { LogRecord } from '../../types.js'

const MAX_PROCESSES = 5000

/**
 * What the hook logs and lets go ahead comes by again as system calls. The hook's record is in the
 * journal before the first of them, which is how they are known for the same attempt.
 */
export class DuplicateFilter {
  private readonly readers = new Map<string, LineReader<LogRecord>>()
  private readonly seen = new Map<string, SeenPaths>()

  isDuplicate(run: RunHeader, pid: number, { kind, path }: Finding): boolean {
    const reader = this.readers.get(run.id) ?? recordReader()
    this.readers.set(run.id, reader)
    readRunFile(run, 'journal', reader, record => {
      if (record.layer !== 'hook' || record.action === 'blocked' || (record.event !== 'write' && record.event !== 'read')) return
      const key = [run.id, record.pid, record.event].join()
      const paths = this.seen.get(key) ?? new SeenPaths()
      paths.add(record)
      this.seen.set(key, paths)
      if (this.seen.size > MAX_PROCESSES) this.seen.delete(this.seen.keys().next().value ?? '')
    })
    return this.seen.get([run.id, pid, kind === 'read' ? kind : 'write'].join())?.has(path) ?? false
  }
}
