// Chooses what is kept: older files, but no temp files, no tools' caches and no outputs that git ignores.
import { isOlderThan } from '../ownership/age.js'
import type { History } from '../ownership/history.js'
import { isBuiltFile, isInToolsFolder } from '../ownership/outputs.js'
import { outputKindIn } from '../ownership/owner.js'
import { isMade } from '../ownership/state.js'
import type { Reason, Verdict } from '../policy/decide.js'
import { Policy } from '../policy/policy.js'
import type { Rule, RuleKind } from '../policy/rules.js'
import type { RunHeader, RunStart } from '../protocol/run.js'
import { toolRules } from '../settings/free-paths.js'
import { noPrototype } from '../system/builtins.js'
import type { Entry } from '../system/internals/calls.js'
import { isWithin } from '../system/paths.js'

/** What a rule of one of these kinds frees is nobody's data. */
const NEVER_KEPT: Reason[] = ['own', 'temp', 'tool', 'device', 'git-index', 'system-socket', 'bus']

/** A quick look at a verdict, which rules out most writes. It looks at nothing but its arguments. */
export function mayNeedKeeping({ subject, outcome, reason }: Verdict, start: RunStart): boolean {
  if (subject.kind !== 'path') return subject.kind === 'known-older'
  const { action, entry, arriving } = subject
  if (action === 'read' || action === 'connect' || action === 'set-again' || reason === 'made' || NEVER_KEPT.includes(reason)) return false
  if (!entry) return arriving !== undefined && isOlderThan(arriving, start)
  return outcome !== 'free' || isOlderThan(entry, start)
}

export class Selection {
  private knownPlaces: Policy | undefined

  constructor(
    private readonly run: RunHeader,
    private readonly policy: () => Policy,
    private readonly history: History,
  ) {}

  /** Whether an older entry at this path is kept. For a folder, whether something in it may be. */
  covers(path: string): boolean {
    const rule = this.policy().ruleFor(path)
    if (rule?.effect === 'deny') return true
    if (rule && NEVER_KEPT.includes(rule.kind)) return false
    // Such a rule may be a wrong guess, so only what a build can make again is left out.
    if (rule?.kind === 'disposable' && !isBuiltFile(path) && !isInToolsFolder(path, this.run.start.workspace ?? '')) return true
    // A temp folder or a cache may also lie under the user's `allow`, or the built-in rules may be off.
    if (rule?.kind !== 'workspace' && NEVER_KEPT.includes(this.places.ruleFor(path)?.kind ?? 'no-rule')) return false
    const { workspace } = this.run.start
    const { lookups } = this.history
    if (workspace === undefined || !isWithin(path, workspace) || !outputKindIn(this.run.start, path, lookups)) return true
    return isInToolsFolder(path, workspace) ? lookups.hasTrackedBelow(path) : !this.history.ignored.has(path)
  }

  /** Whether a walk has to enter this folder. A temp folder may hold the workspace, as an output folder may hold a protected file. */
  entersFolder(folder: string): boolean {
    return !isMade(this.history.current(), folder) && (this.covers(folder) || isWithin(this.run.start.workspace ?? '', folder))
  }

  /** In the workspace the run's events tell. Elsewhere only the entry's times can. */
  isOlder(path: string, entry: Entry): boolean {
    if (isMade(this.history.current(), path)) return false
    if (isOlderThan(entry, this.run.start)) return true
    return this.policy().ruleFor(path)?.kind === 'workspace' && ['older-file', 'new-file'].includes(this.history.ownerOf({ path, entry }))
  }

  private get places(): Policy {
    const { start, launch } = this.run
    const rule = (kind: RuleKind, patterns: string[]): Rule => noPrototype({ kind, effect: 'allow', text: kind, patterns })
    return (this.knownPlaces ??= new Policy([
      rule('temp', [...start.tempFolders, '/dev', '/proc', '/sys']),
      rule('home', [...launch.homes, ...(start.workspace === undefined ? [] : [start.workspace])]),
      ...toolRules(launch),
    ]))
  }
}
