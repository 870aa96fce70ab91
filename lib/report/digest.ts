// Groups records as they stream past, in bounded memory.
import { OLD_FILE } from '../journal/outputs.js'
import { isViolationRecord, LEVELS, type LogRecord } from '../journal/record.js'
import { isDependency, pickSites, sitesIn } from '../journal/sites.js'
import { shorten } from '../policy/paths.js'

/** `outside` is a change that the kernel layer knows was not the run's, and `ignored` one to an old git-ignored file. */
export type Kind = 'write' | 'read' | 'change' | 'outside' | 'ignored'

/** One writer of one path. Its paths are relative to the project where they lie inside it. */
export interface Culprit {
  count: number
  op?: string
  command?: string
  /** The writer's own lines, innermost first. */
  at: string[]
  through?: string[]
  ancestry?: string[]
  spawnedAt: string[]
}

export interface Group {
  kind: Kind
  violation: boolean
  /** Relative to `project` if it lies inside it, so that CI shards in different folders merge. */
  path: string
  project?: string
  rule?: string
  source?: string
  count: number
  blocked: number
  culprits: Map<string, Culprit>
}

export interface Warning {
  msg: string
  count: number
  command?: string
  spawnedAt: string[]
}

export interface Tally {
  kind: Kind
  violation: boolean
  rule?: string
  source?: string
  count: number
  blocked: number
}

const MAX_GROUPS = 5000
const MAX_CULPRITS = 5
const MAX_TALLIES = 2000
const MAX_WARNINGS = 100
const MAX_TEXT = 1000
const MAX_PATH = 4096

export class Digest {
  readonly groups = new Map<string, Group>()
  /** Every record about a path, by rule. It goes on counting when there is no room for more groups. */
  readonly tallies = new Map<string, Tally>()
  readonly warnings = new Map<string, Warning>()
  /** Commands that ran out of the hook's sight. */
  readonly unseen = new Map<string, Warning>()
  records = 0
  violations = 0
  /** Records about paths for which there was no room. */
  ungrouped = 0

  add(record: LogRecord): void {
    this.records++
    const violation = isViolationRecord(record)
    if (violation) this.violations++
    const kind = kindOf(record)
    if (kind) return this.addFinding(kind, violation, record)
    if (record.event === 'spawn') count(this.unseen, record)
    if (record.level >= LEVELS.warn) count(this.warnings, record)
  }

  private addFinding(kind: Kind, violation: boolean, record: LogRecord): void {
    const [project, rule, source] = [text(record.project), text(record.rule), text(record.source)]
    const path = shorten(text(record.path, MAX_PATH) ?? '(unknown path)', project)
    const named = this.tallies.size < MAX_TALLIES ? { rule, source } : {}
    const tally = entryOf(this.tallies, [kind, violation, named.rule, named.source].join('\0'), Infinity, () => ({
      kind,
      violation,
      ...named,
      count: 0,
      blocked: 0,
    }))
    // Violations have room of their own, so that no number of notices can crowd them out.
    const room = violation ? MAX_GROUPS : MAX_GROUPS / 2
    const group = entryOf(this.groups, `${kind}\0${violation}\0${path}`, room, () => ({
      kind,
      violation,
      path: detach(path),
      project,
      rule,
      source,
      count: 0,
      blocked: 0,
      culprits: new Map(),
    }))
    for (const counter of [tally, group]) {
      if (!counter) continue
      counter.count++
      if (record.action === 'blocked') counter.blocked++
    }
    if (!group) {
      this.ungrouped++
      return
    }
    const culprit = culpritOf(record, project)
    const known = entryOf(
      group.culprits,
      [culprit.op, culprit.at, culprit.at.length > 0 ? '' : culprit.command, culprit.spawnedAt].join('\0'),
      MAX_CULPRITS,
      () => culprit,
    )
    if (known) known.count++
  }
}

function kindOf({ event, op, layer, path }: LogRecord): Kind | undefined {
  if (event === 'write' || event === 'read' || event === 'change') return event
  if (event !== 'notice' || path === undefined) return undefined
  return op === OLD_FILE ? 'ignored' : layer === 'verify' ? 'outside' : undefined
}

function culpritOf(record: LogRecord, project: string | undefined): Culprit {
  const short = (site: string): string => detach(shorten(site, project))
  const sites = sitesIn(Array.isArray(record.stack) ? texts(record.stack).join('\n') : (text(record.stack, 20_000) ?? ''))
  // A library's frames say how a write was made. The user's own say why.
  const own = sites.filter(site => !isDependency(site))
  return {
    count: 0,
    op: text(record.op),
    command: Array.isArray(record.command) ? texts(record.command).join(' ') : text(record.command),
    at: pickSites(own.length > 0 ? own : sites, own.length > 0 ? 3 : 1).map(short),
    through: record.through && texts(record.through).map(short),
    ancestry: record.ancestry && texts(record.ancestry).slice(0, 4),
    spawnedAt: spawnSitesOf(record),
  }
}

const spawnSitesOf = (record: LogRecord): string[] => pickSites(texts(record.spawnedAt), 2).map(site => shorten(site, text(record.project)))

function count(warnings: Map<string, Warning>, record: LogRecord): void {
  const found: Warning = { msg: text(record.msg) ?? '', command: text(record.command), spawnedAt: spawnSitesOf(record), count: 0 }
  // An error means that the run's own records are incomplete, and is never left out.
  const known = entryOf(
    warnings,
    `${found.msg}\0${found.command}`,
    record.level >= LEVELS.error ? MAX_WARNINGS * 2 : MAX_WARNINGS,
    () => found,
  )
  if (known) known.count++
}

function entryOf<Value>(map: Map<string, Value>, key: string, room: number, make: () => Value): Value | undefined {
  if (!map.has(key) && map.size < room) map.set(detach(key), make())
  return map.get(key)
}

// A log may come from anywhere, so no field is taken for what it should be.
const text = (value: unknown, limit = MAX_TEXT): string | undefined =>
  typeof value !== 'string' ? undefined : value.length > limit ? detach(value.slice(0, limit)) : value
const texts = (value: unknown): string[] => (Array.isArray(value) ? value : [value]).slice(0, 60).flatMap(item => text(item) ?? [])

/** V8 keeps a whole string alive for the sake of a slice of it. */
const detach = (slice: string): string => ` ${slice}`.slice(1)
