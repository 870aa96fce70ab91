// When code was running whose writes no layer sees, and how well that explains a new file. Nothing here touches the disk.
import type { RunEvent } from '../protocol/events.js'

/** A time in which such code was running. For its first `trustedMs`, a new file is much more likely its work than the user's. */
export interface Span {
  start: number
  end: number
  trustedMs: number
}

/** A program that goes on after this may be a helper that runs all day, as esbuild's does. */
export const JUST_STARTED_MS = 2000
/** A program that has ended within this time was no such helper. */
const LONGEST_JOB_MS = 10 * 60_000
/** Nothing tells when an addon or a runner's other workers are at work, so they are trusted for this long. */
export const AT_WORK_MS = 60_000
/** A file's times come from a coarser clock than an event's, and may lag by this much. */
export const CLOCK_LAG_MS = 10

/** An addon is trusted longer in the process `ownPid`, and with no `ownPid` in each. */
export function spansIn(events: RunEvent[], ownPid?: number): Span[] {
  const ends = new Map(events.flatMap(event => (event.type === 'program-ended' ? [[event.key, event.time] as const] : [])))
  return events.flatMap((event): Span[] => {
    if (event.type === 'native-code-loaded')
      return [{ start: event.time, end: Infinity, trustedMs: event.pid === (ownPid ?? event.pid) ? AT_WORK_MS : JUST_STARTED_MS }]
    if (event.type !== 'program-started') return []
    const end = ends.get(event.key) ?? Infinity
    return [{ start: event.time, end, trustedMs: end - event.time <= LONGEST_JOB_MS ? Infinity : JUST_STARTED_MS }]
  })
}

/** `time` is one of a file's. In whole seconds it may lag by a second. */
export const wasRunningAt = ({ start, end }: Span, time: number): boolean =>
  start <= time + (time % 1000 === 0 ? 1000 : CLOCK_LAG_MS) && time <= end + 1

export const isLikelyWriterAt = (span: Span, time: number): boolean => wasRunningAt(span, time) && time - span.start <= span.trustedMs
