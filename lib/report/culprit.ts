// Reads who did it from a record. A log may come from anywhere, so no field is taken for what it should be.
import { shorten } from '../system/paths.js'
import { isDependency, pickSites, sitesIn } from '../system/sites.js'
import type { LogRecord } from '../types.js'

/** One writer. Its paths are relative to the project where they lie inside it. */
export interface Culprit {
  count: number
  op?: string
  command?: string
  test?: string
  /** The writer's own lines, innermost first. */
  at: string[]
  through?: string[]
  ancestry?: string[]
  spawnedAt: string[]
}

const MAX_TEXT = 1000

export function culpritOf(record: LogRecord, project: string | undefined): Culprit {
  const short = (site: string): string => detach(shorten(site, project))
  const sites = sitesIn(Array.isArray(record.stack) ? textFields(record.stack).join('\n') : (textField(record.stack, 20_000) ?? ''))
  // A library's frames say how a write was made. The user's own say why.
  const own = sites.filter(site => !isDependency(site))
  return {
    count: 0,
    op: textField(record.op),
    command: Array.isArray(record.command) ? textFields(record.command).join(' ') : textField(record.command),
    test: textField(record.test),
    at: pickSites(own.length > 0 ? own : sites, own.length > 0 ? 3 : 1).map(short),
    through: record.through && textFields(record.through).map(short),
    ancestry: record.ancestry && textFields(record.ancestry).slice(0, 4),
    spawnedAt: spawnSitesOf(record),
  }
}

export const programOf = ({ command }: Culprit): string | undefined => command?.split(' ', 1).join()

/** A program that is run on each of many files is one culprit. */
export const culpritKey = (culprit: Culprit): string =>
  [culprit.op, culprit.test, culprit.at.length > 0 ? culprit.at : programOf(culprit), culprit.spawnedAt].join('\0')

export const spawnSitesOf = (record: LogRecord): string[] =>
  pickSites(textFields(record.spawnedAt), 2).map(site => shorten(site, textField(record.project)))

export const textField = (value: unknown, limit = MAX_TEXT): string | undefined =>
  typeof value !== 'string' ? undefined : value.length > limit ? detach(value.slice(0, limit)) : value
export const textFields = (value: unknown): string[] =>
  (Array.isArray(value) ? value : [value]).slice(0, 60).flatMap(item => textField(item) ?? [])

/** Copies a slice of a string, since V8 would keep the whole string alive for its sake. */
export const detach = (slice: string): string => ` ${slice}`.slice(1)
