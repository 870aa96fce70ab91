// When a protected file has changed with no write seen, the programs that were running at that moment are the suspects.
import { CLOCK_LAG_MS, JUST_STARTED_MS } from '../ownership/unseen-code.js'
import type { RunEvent } from '../protocol/events.js'
import { lstat } from '../system/disk.js'
import { upwards } from '../system/paths.js'
import { setRecent } from '../system/recent.js'
import type { LogRecord } from '../types.js'
import { isToolsHelper } from './survivors.js'

type Suspect = NonNullable<LogRecord['suspects']>[number]
type Program = Suspect & { start: number; end: number }

const MAX_PROGRAMS = 50_000
const MAX_SUSPECTS = 4

export class Suspects {
  readonly programs = new Map<string, Program>()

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
  of(path: string, wasRemoved = !lstat(path), blamesRunningPrograms = true): Suspect[] {
    const time = upwards(path).map(lstat).find(Boolean)?.ctimeMs ?? 0
    // A helper runs all day, so that it was running says little. Any program that never ended may be one.
    const isHelper = ({ command, start, end }: Program): boolean =>
      time - start > JUST_STARTED_MS && (isToolsHelper(command) || (end === Infinity && !blamesRunningPrograms))
    const earlier = [...this.programs.values()].filter(program => program.start <= time + CLOCK_LAG_MS && !isHelper(program))
    const atThatTime = earlier.filter(({ end }) => end + 1 >= time)
    const running = wasRemoved && !atThatTime.some(({ spawnedAt }) => spawnedAt.length > 0) ? earlier : atThatTime
    const isCertain = ({ start }: { start: number }): number => Number(start <= time)
    return running
      .sort((a, b) => Math.sign(b.spawnedAt.length) - Math.sign(a.spawnedAt.length) || isCertain(b) - isCertain(a) || b.start - a.start)
      .slice(0, MAX_SUSPECTS)
      .map(({ command, spawnedAt, test }) => ({ command, spawnedAt, test }))
  }
}
