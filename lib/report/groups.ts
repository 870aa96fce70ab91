// Groups records as they stream past, in bounded memory: by path, and by the test or the line that caused them.
import type { Reason } from '../policy/decide.js'
import { IGNORED_FILE, isViolationRecord, LEVELS } from '../protocol/record.js'
import { shorten } from '../system/paths.js'
import { testSite } from '../system/sites.js'
import type { LogRecord } from '../types.js'
import { culpritKey, culpritOf, detach, programOf, spawnSitesOf, textField, textFields, type Culprit } from './culprit.js'
import { reasonOf } from './reasons.js'

/**
 * `outside` is a change that the kernel layer knows no process of the run made. `unprotected` is a change that went ahead
 * and that "wide" would have blocked, and `ignored` is one of those to a git-ignored file.
 */
export type Kind = 'write' | 'network' | 'read' | 'change' | 'outside' | 'ignored' | 'unprotected'

export interface Counts {
  count: number
  blocked: number
  shadowed: number
}

export interface Tally extends Counts {
  kind: Kind
  violation: boolean
  rule?: string
  source?: string
}

/** The records about one path. */
export interface Group extends Tally {
  /** Relative to `project` if it lies inside it, so that CI shards in different folders merge. */
  path: string
  project?: string
  reason?: Reason
  /** It was written by way of a lock file beside it. */
  byLock?: true
  /** The folder whose removal led to this path. */
  tree?: string
  /** For a signal, the command line of its target. */
  target?: string
  variable?: string
  envFile?: string
  culprits: Map<string, Culprit>
}

/** The records of one test, or where no test is known, of one line or one program. */
export interface Cause extends Counts {
  kind: Kind
  violation: boolean
  project?: string
  test?: string
  phase?: string
  /** The test's own line if it is known, and else the writer's. */
  site?: string
  /** How many records it has about each group's path. */
  groups: Map<Group, number>
  culprits: Map<string, Culprit>
}

export interface Warning {
  msg: string
  count: number
  command?: string
  test?: string
  spawnedAt: string[]
}

const MAX_GROUPS = 5000
const MAX_CAUSES = 2000
const MAX_CULPRITS = 5
const MAX_TALLIES = 2000
const MAX_WARNINGS = 100
const MAX_PATH = 4096

export class RecordGroups {
  readonly groups = new Map<string, Group>()
  readonly causes = new Map<string, Cause>()
  /** Every record about a path, by rule. It goes on counting when there is no room for more groups. */
  readonly tallies = new Map<string, Tally>()
  readonly warnings = new Map<string, Warning>()
  /** Commands that ran out of the hook's sight, and those among them that were running when a file changed. */
  readonly unseen = new Map<string, Warning>()
  readonly suspects = new Map<string, Warning>()
  records = 0
  violations = 0
  /** Records about paths, and warnings, for which there was no room. */
  ungrouped = 0
  unlistedWarnings = 0

  add(record: LogRecord): void {
    this.records++
    const violation = isViolationRecord(record)
    if (violation) this.violations++
    const kind = kindOf(record)
    if (record.quiet) return
    for (const suspect of Array.isArray(record.suspects) ? record.suspects : [])
      countWarning(this.suspects, { ...record, msg: '', ...suspect })
    if (kind) return this.addFinding(kind, violation, record)
    if (record.event === 'spawn') countWarning(this.unseen, record)
    if (record.level >= LEVELS.warn && !countWarning(this.warnings, record)) this.unlistedWarnings++
  }

  private addFinding(kind: Kind, violation: boolean, record: LogRecord): void {
    const [project, rule, source] = [textField(record.project), textField(record.rule), textField(record.source)]
    const recorded = textField(record.path, MAX_PATH) ?? '(unknown path)'
    // git writes a file as NAME.lock, and renames that. In a copy the rename has happened, so the file itself is what changed.
    const isGitsLock = record.action === 'shadowed' && (reasonOf(record) === 'git' || /[\\/]git$/.test(textField(record.program) ?? ''))
    const fullPath = isGitsLock ? recorded.replace(/\.lock$/, '') : recorded
    const path = shorten(fullPath, project)
    const start = { kind, violation, count: 0, blocked: 0, shadowed: 0 }
    const named = this.tallies.size < MAX_TALLIES ? { rule, source } : {}
    const tally = entryOf(this.tallies, [kind, violation, named.rule, named.source].join('\0'), Infinity, () => ({ ...start, ...named }))
    // Violations have room of their own, so that no number of notes can crowd them out.
    const share = violation ? 1 : 0.5
    const group = entryOf(this.groups, `${kind}\0${violation}\0${path}`, MAX_GROUPS * share, () => {
      const tree = String(record.op).startsWith('rm') ? textFields(record.scopes).find(scope => fullPath.startsWith(scope)) : undefined
      const details = {
        reason: reasonOf(record),
        byLock: fullPath !== recorded || undefined,
        tree: tree && shorten(tree.slice(0, -1), project),
        target: textField(record.target),
        variable: textField(record.variable),
        envFile: textField(record.envFile),
      }
      return { ...start, path: detach(path), project, rule, source, ...details, culprits: new Map() }
    })
    if (!group) this.ungrouped++
    // Past the limit, a record still counts towards its cause, unless so many have come that reading each one's stack would take too long.
    const culprit = group || this.ungrouped <= 10 * MAX_GROUPS ? culpritOf(record, project) : undefined
    const cause = culprit && this.causeOf(record, culprit, { ...start, project }, MAX_CAUSES * share)
    for (const counts of [tally, group, cause]) {
      if (!counts) continue
      counts.count++
      if (record.action === 'blocked' || record.action === 'shadowed') counts[record.action]++
    }
    if (cause && group && (cause.groups.has(group) || cause.groups.size < MAX_GROUPS))
      cause.groups.set(group, (cause.groups.get(group) ?? 0) + 1)
    for (const holder of [group, cause]) {
      const known = holder && culprit && entryOf(holder.culprits, culpritKey(culprit), MAX_CULPRITS, () => ({ ...culprit }))
      if (known) known.count++
    }
  }

  private causeOf(record: LogRecord, culprit: Culprit, start: Omit<Cause, 'groups' | 'culprits'>, room: number): Cause | undefined {
    const [test, phase] = [textField(record.test), textField(record.phase)]
    const site = testSite([...culprit.at, ...culprit.spawnedAt])
    const where = test === undefined ? (site ?? programOf(culprit)) : site?.replace(/:\d+:\d+$/, '')
    const key = [start.kind, start.violation, test, phase, where].join('\0')
    return entryOf(this.causes, key, room, () => ({ ...start, test, phase, site, groups: new Map(), culprits: new Map() }))
  }
}

function kindOf({ event, op, layer, path, unprotected }: LogRecord): Kind | undefined {
  if (event === 'write' || event === 'network' || event === 'read' || event === 'change') return event
  if (event !== 'notice' || path === undefined) return undefined
  return op === IGNORED_FILE ? 'ignored' : unprotected ? 'unprotected' : layer === 'verify' ? 'outside' : undefined
}

/** Returns whether there was room for it. An error means that the run's own records are incomplete, and gets room of its own. */
function countWarning(warnings: Map<string, Warning>, record: LogRecord): boolean {
  const found: Warning = {
    msg: textField(record.msg) ?? '',
    command: textField(record.command),
    test: textField(record.test),
    spawnedAt: spawnSitesOf(record),
    count: 0,
  }
  const known = entryOf(
    warnings,
    `${found.msg}\0${found.command}`,
    record.level >= LEVELS.error ? MAX_WARNINGS * 2 : MAX_WARNINGS,
    () => found,
  )
  if (known) known.count++
  return known !== undefined
}

function entryOf<Value>(map: Map<string, Value>, key: string, room: number, make: () => Value): Value | undefined {
  if (!map.has(key) && map.size < room) map.set(detach(key), make())
  return map.get(key)
}
