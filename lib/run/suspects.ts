// When a protected file has changed with no write seen, the programs that were running at that moment are the suspects.
import type { RunEvent } from '../protocol/events.js'
import { lstat } from '../system/disk.js'
import { upwards } from '../system/paths.js'
import { setRecent } from '../system/recent.js'
import type { LogRecord } from '../types.js'

type Suspect = NonNullable<LogRecord['suspects']>[number]

const MAX_PROGRAMS = 50_000
const MAX_SUSPECTS = 4
/** A file's times come from a coarser clock than a record's, and may lag by this much. */
const CLOCK_LAG_MS = 10

export class Suspects {
  readonly programs = new Map<string, Suspect & { start: number; end: number }>()

  apply(event: RunEvent): void {
    const ended = event.type === 'program-ended' && this.programs.get(event.key)
    if (ended) ended.end = event.time
    if (event.type !== 'program-started') return
    const { key, time, command, spawnedAt, test } = event
    setRecent(this.programs, key, { command, spawnedAt, test, start: time, end: Infinity }, MAX_PROGRAMS)
  }

  /**
   * The latest to start comes first: a package manager's shell runs all the time, and is seldom the writer.
   * The time of a removal is not known, since later changes move that of the folder. So it may have been any earlier program.
   */
  of(path: string, wasRemoved = !lstat(path)): Suspect[] {
    const time = upwards(path).map(lstat).find(Boolean)?.ctimeMs ?? 0
    const earlier = [...this.programs.values()].filter(({ start }) => start <= time + CLOCK_LAG_MS)
    const atThatTime = earlier.filter(({ end }) => end + 1 >= time)
    const running = wasRemoved && !atThatTime.some(({ spawnedAt }) => spawnedAt.length > 0) ? earlier : atThatTime
    const isCertain = ({ start }: { start: number }): number => Number(start <= time)
    return running
      .sort((a, b) => Math.sign(b.spawnedAt.length) - Math.sign(a.spawnedAt.length) || isCertain(b) - isCertain(a) || b.start - a.start)
      .slice(0, MAX_SUSPECTS)
      .map(({ command, spawnedAt, test }) => ({ command, spawnedAt, test }))
  }
}
