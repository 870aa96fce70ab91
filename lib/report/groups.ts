// Groups records as they stream past, in bounded memory: by path, and by the test or the line that caused them.
import type { Reason } from '../policy/decide.js'
import { programText } from '../protocol/command-text.js'
import { IGNORED_FILE, isViolationRecord, LEVELS } from '../protocol/record.js'
import { shorten } from '../system/paths.js'
import { fileOf, inTests, testSite } from '../system/sites.js'
import type { LogRecord } from '../types.js'
import { asText, asTexts, copyString, culpritKey, culpritOf, spawnSitesOf, type Culprit } from './culprit.js'
import { reasonOf } from './reasons.js'
import { SameTitles } from './same-titles.js'

/**
 * `outside` is a change that the kernel layer knows no process of the run made. `unprotected` is a change that went ahead
 * and that "wide" would have blocked, and `ignored` is one of those to a git-ignored file.
 */
export type Kind = 'write' | 'network' | 'program' | 'leftover' | 'read' | 'change' | 'outside' | 'ignored' | 'unprotected'

export interface Counts {
  kind: Kind
  violation: boolean
  count: number
  blocked: number
  shadowed: number
}

/** The records under one rule. */
export interface RuleCounts extends Counts {
  rule?: string
  source?: string
}

/** The records about one path. */
export interface Group extends RuleCounts {
  /** The path is relative to `project` if it lies inside it, so that the logs of CI shards in different folders merge. */
  path: string
  project?: string
  reason?: Reason
  why?: string
  /** The file was written through a lock file beside it. */
  byLock?: true
  /** The folder whose removal led to this path. */
  tree?: string
  /** For a signal, the command line of its target. */
  target?: string
  variable?: string
  envFile?: string
  fromCommandLine?: boolean
  /** The writer's own path had a `..` in it. */
  goesUp?: true
  culprits: Map<string, Culprit>
}

/** The test that a record comes from. Where no test is known, it is the script or the line. */
export interface Origin {
  /** It is the same for all records of one test or script. */
  key: string
  test?: string
  /** It is more than 1 if earlier tests in the file have the same title. */
  number: number
  phase?: string
  /** The test's own line if it is known, and else the writer's. */
  site?: string
  /** The program with its script. It is set only if there is no line in a test's file. */
  script?: string
}

export const isInTestFile = ({ site = '' }: Origin): boolean => inTests([site]) !== undefined

/** Some records, with the tests that they come from. */
export interface Cause extends Counts {
  project?: string
  origins: Origin[]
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
const MAX_PARTS = 5000
const MAX_CULPRITS = 5
const MAX_RULES = 2000
const MAX_WARNINGS = 100
const MAX_PATH = 4096

export class RecordGroups {
  readonly groups = new Map<string, Group>()
  /** Each holds the records of one test or script that come through one line. causes.ts puts them together. */
  readonly parts = new Map<string, Cause>()
  /** Counts every record about a path by its rule, even when there is no room for more groups. */
  readonly rules = new Map<string, RuleCounts>()
  readonly warnings = new Map<string, Warning>()
  /** Commands that ran out of the hook's sight, and those among them that were running when a file changed. */
  readonly unseen = new Map<string, Warning>()
  readonly suspects = new Map<string, Warning>()
  private readonly sameTitles = new SameTitles()
  records = 0
  violations = 0
  /** How many records about paths, and how many warnings, there was no room for. */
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
    if (kind) return this.addPathRecord(kind, violation, record)
    if (record.event === 'spawn') countWarning(this.unseen, record)
    if (record.level >= LEVELS.warn && !countWarning(this.warnings, record)) this.unlistedWarnings++
  }

  private addPathRecord(kind: Kind, violation: boolean, record: LogRecord): void {
    const [project, rule, source] = [asText(record.project), asText(record.rule), asText(record.source)]
    const recorded = asText(record.path, MAX_PATH) ?? '(unknown path)'
    // git writes a file as NAME.lock, and renames that. In a copy the rename has happened, so the file itself is what changed.
    const isGitLockFile = record.action === 'shadowed' && (reasonOf(record) === 'git' || /[\\/]git$/.test(asText(record.program) ?? ''))
    const fullPath = isGitLockFile ? recorded.replace(/\.lock$/, '') : recorded
    const path = shorten(fullPath, project)
    const empty = { kind, violation, count: 0, blocked: 0, shadowed: 0 }
    const named = this.rules.size < MAX_RULES ? { rule, source } : {}
    const ruleKey = [kind, violation, named.rule, named.source].join('\0')
    const ruleCounts = findOrAdd(this.rules, ruleKey, Infinity, () => ({ ...empty, ...named }))
    // Notes may fill only half of the room, so that no number of them can crowd out the violations.
    const share = violation ? 1 : 0.5
    const group = findOrAdd(this.groups, `${kind}\0${violation}\0${path}`, MAX_GROUPS * share, () => {
      const tree = String(record.op).startsWith('rm') ? asTexts(record.scopes).find(scope => fullPath.startsWith(scope)) : undefined
      const details = {
        reason: reasonOf(record),
        why: asText(record.why),
        byLock: fullPath !== recorded || undefined,
        tree: tree && shorten(tree.slice(0, -1), project),
        target: asText(record.target),
        variable: asText(record.variable),
        envFile: asText(record.envFile),
        fromCommandLine: record.fromCommandLine,
        goesUp: /(?:^|[\\/])\.\.[\\/]/.test(asText(record.requested) ?? '') || undefined,
      }
      return { ...empty, path: copyString(path), project, rule, source, ...details, culprits: new Map() }
    })
    if (!group) this.ungrouped++
    // Past the limit, a record still counts towards its cause, unless so many have come that reading each one's stack would take too long.
    const culprit = group || this.ungrouped <= 10 * MAX_GROUPS ? culpritOf(record, project) : undefined
    const cause = culprit && this.partOf(record, culprit, { ...empty, project }, MAX_PARTS * share)
    for (const counts of [ruleCounts, group, cause]) {
      if (!counts) continue
      counts.count++
      if (record.action === 'blocked' || record.action === 'shadowed') counts[record.action]++
    }
    if (cause && group && (cause.groups.has(group) || cause.groups.size < MAX_GROUPS))
      cause.groups.set(group, (cause.groups.get(group) ?? 0) + 1)
    if (!culprit) return
    const key = culpritKey(culprit)
    for (const holder of [group, cause]) {
      const known = holder && findOrAdd(holder.culprits, key, MAX_CULPRITS, () => ({ ...culprit }))
      if (known) known.count++
    }
  }

  private partOf(record: LogRecord, culprit: Culprit, empty: Counts & Pick<Cause, 'project'>, limit: number): Cause | undefined {
    const [test, phase] = [asText(record.test), asText(record.phase)]
    const sites = [...culprit.at, ...culprit.spawnedAt]
    const site = testSite(sites)
    const [file, isTestFile] = [fileOf(site ?? ''), inTests(sites) !== undefined]
    const script = test === undefined && !isTestFile && culprit.command ? programText(culprit.command) : undefined
    const [title, testId] = [[test, phase].join('\0'), test === undefined ? undefined : asText(record.testId)]
    const identity =
      testId === undefined
        ? { key: `${title}\0${script ?? file}`, number: 1 }
        : this.sameTitles.identify({ title, testId, run: asText(record.run), file, isTestFile })
    const origin = { ...identity, test, phase, site, script }
    const key = [empty.kind, empty.violation, origin.key, test === undefined && site, culprit.at[0]].join('\0')
    const part = findOrAdd(this.parts, key, limit, () => ({ ...empty, origins: [origin], groups: new Map(), culprits: new Map() }))
    if (part && isTestFile && !part.origins.some(isInTestFile)) part.origins = [origin]
    return part
  }
}

function kindOf({ event, op, layer, path, unprotected }: LogRecord): Kind | undefined {
  if (event !== 'notice' && event !== 'spawn') return event
  if (event !== 'notice' || path === undefined) return undefined
  return op === IGNORED_FILE ? 'ignored' : unprotected ? 'unprotected' : layer === 'verify' ? 'outside' : undefined
}

/** Returns whether there was room for the warning. Errors get extra room, since they mean that the run's records are incomplete. */
function countWarning(warnings: Map<string, Warning>, record: LogRecord): boolean {
  const found: Warning = {
    msg: asText(record.msg) ?? '',
    command: asText(record.command),
    test: asText(record.test),
    spawnedAt: spawnSitesOf(record),
    count: 0,
  }
  const limit = record.level >= LEVELS.error ? MAX_WARNINGS * 2 : MAX_WARNINGS
  const known = findOrAdd(warnings, `${found.msg}\0${found.command}`, limit, () => found)
  if (known) known.count++
  return known !== undefined
}

function findOrAdd<Value>(map: Map<string, Value>, key: string, limit: number, make: () => Value): Value | undefined {
  if (!map.has(key) && map.size < limit) map.set(copyString(key), make())
  return map.get(key)
}
