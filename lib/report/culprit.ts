// Reads from a record who made the write. A log may come from anywhere, so each field's type and length are checked.
import { shorten } from '../system/paths.js'
import { isDependency, pickSites, sitesIn, withoutColumn } from '../system/sites.js'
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
  const short = (site: string): string => copyString(shorten(site, project))
  const sites = sitesIn(Array.isArray(record.stack) ? asTexts(record.stack).join('\n') : (asText(record.stack, 20_000) ?? ''))
  // The user's own frames are preferred, since they show why a write was made, and a library's only show how.
  const ownSites = sites.filter(site => !isDependency(site))
  return {
    count: 0,
    op: asText(record.op),
    command: Array.isArray(record.command) ? asTexts(record.command).join(' ') : asText(record.command),
    test: asText(record.test),
    at: pickSites(ownSites.length > 0 ? ownSites : sites, ownSites.length > 0 ? 3 : 1).map(short),
    through: record.through && asTexts(record.through).map(short),
    ancestry: record.ancestry ? asTexts(record.ancestry).slice(0, 4) : undefined,
    spawnedAt: spawnSitesOf(record),
  }
}

export const programOf = ({ command = '' }: Culprit): string => command.split(' ', 1).join()

/** A program that is run on each of many files is one culprit, and so are two calls on one line, since no column is shown. */
export function culpritKey(culprit: Culprit): string {
  const { op, test, at, spawnedAt } = culprit
  return [op, test, at.length > 0 ? at.map(withoutColumn) : programOf(culprit), spawnedAt.map(withoutColumn)].join('\0')
}

export const spawnSitesOf = (record: LogRecord): string[] =>
  pickSites(asTexts(record.spawnedAt), 2).map(site => shorten(site, asText(record.project)))

export const asText = (value: unknown, limit = MAX_TEXT): string | undefined =>
  typeof value !== 'string' ? undefined : value.length > limit ? copyString(value.slice(0, limit)) : value
export const asTexts = (value: unknown): string[] =>
  (Array.isArray(value) ? value : [value]).slice(0, 60).flatMap(item => asText(item) ?? [])

/** Copies a slice of a string, since V8 would keep the whole string alive for its sake. */
export const copyString = (slice: string): string => ` ${slice}`.slice(1)
