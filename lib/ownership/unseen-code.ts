// When code was running whose writes no layer sees, and how well that explains a new file. Nothing here touches the disk.
import type { RunEvent } from '../protocol/events.js'

export interface Span {
  start: number
  end: number
  /** An addon is loaded long before it writes, if it ever does. */
  isAddon?: true
}

/** What appears this soon after a program's start is most likely its work. Later it may be a helper that runs all day, as esbuild's does. */
export const JUST_STARTED_MS = 2000
/** A file's times come from a coarser clock than an event's, and may lag by this much. */
export const CLOCK_LAG_MS = 10

export function spansIn(events: RunEvent[]): Span[] {
  const ends = new Map(events.flatMap(event => (event.type === 'program-ended' ? [[event.key, event.time] as const] : [])))
  return events.flatMap(event => {
    if (event.type === 'program-started') return { start: event.time, end: ends.get(event.key) ?? Infinity }
    return event.type === 'native-code-loaded' ? { start: event.time, end: Infinity, isAddon: true } : []
  })
}

/** `time` is one of a file's. In whole seconds it may lag by a second. */
export const wasRunningAt = ({ start, end }: Span, time: number): boolean =>
  start <= time + (time % 1000 === 0 ? 1000 : CLOCK_LAG_MS) && time <= end + 1

export const hadJustStartedAt = (span: Span, time: number): boolean =>
  !span.isAddon && wasRunningAt(span, time) && time - span.start <= JUST_STARTED_MS
