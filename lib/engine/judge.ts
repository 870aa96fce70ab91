import { History } from '../ownership/history.js'
import { Servers } from '../ownership/servers.js'
import type { Assessment, Attempt } from '../policy/attempt.js'
import type { Verdict } from '../policy/decide.js'
import { assess } from '../policy/effects.js'
import { Inodes } from '../policy/inodes.js'
import { Places, type Grounds } from '../policy/places.js'
import { Policy, type Action } from '../policy/policy.js'
import type { Rule } from '../policy/rules.js'
import type { RunHeader, RunSettings } from '../protocol/run.js'
import { toolRules } from '../settings/free-paths.js'
import type { Entry } from '../system/internals/calls.js'
import { bare } from '../system/intrinsics.js'

/** Gathers the facts for `decide`, by all the rules of one run: the user's, the built-in ones and the `quiet` ones. It changes nothing. */
export class Judge {
  readonly history: History
  private grounds: Grounds
  private hasToolRules: boolean
  private readonly quiet: Grounds | undefined

  /** `facts` is a whole header for a run that is going on, whose ledger is then read. */
  constructor(
    private readonly facts: RunSettings | RunHeader,
    private readonly rules: Rule[],
    onUnchecked: (what: string) => void = () => {},
    history?: History,
  ) {
    const { defaults, reads, start } = facts
    const folds = rules.some(rule => rule.kind === 'workspace' && rule.fold)
    const run = 'folder' in facts ? facts : undefined
    this.history = history ?? new History(start, run, folds, onUnchecked)
    const servers = new Servers(start, run)
    const shared = {
      defaults,
      network: facts.network,
      servers,
      start,
      history: this.history,
      reads: reads !== 'ignore',
      onUnchecked,
    }
    this.grounds = this.groundsFor(rules, shared)
    this.hasToolRules = !defaults
    // In a second pass the quiet rules are the only protection. It is made for what the first one lets through.
    const quiet = rules.filter(rule => rule.kind === 'quiet').map((rule): Rule => bare({ ...rule, effect: 'deny' }))
    const exceptions = rules.filter(rule => rule.kind === 'own' || (rule.kind === 'user' && rule.effect === 'allow'))
    this.quiet =
      quiet.length === 0
        ? undefined
        : this.groundsFor([...quiet, ...exceptions], { ...shared, reads: false, defaults: false, network: 'ignore' })
  }

  /** All the rules, those for tools' caches included. */
  get policy(): Policy {
    return this.wholeGrounds().policy
  }

  get servers(): Servers {
    return this.grounds.servers
  }

  /** The verdict on a real path, whether or not anything could be written there now. */
  verdictOn(path: string, entry?: Entry, action: Action = 'change'): Verdict {
    return new Places(this.wholeGrounds(), undefined).verdictOn({ path, entry }, action)
  }

  verdictOnUrl({ path, use }: Attempt): Verdict | undefined {
    return use && new Places(this.grounds, undefined).verdictOnUrl(path, use)
  }

  assess(attempt: Attempt): Assessment {
    let found = assess(attempt, this.grounds)
    // Tools' caches only ever free a path, so they are needed only once something seems to be wrong.
    if (!this.hasToolRules && !attempt.use && (found.finding ? found.finding.reason !== 'user' : found.notes.length > 0))
      found = assess(attempt, this.wholeGrounds())
    const silenced = found.finding || !this.quiet ? undefined : assess(attempt, this.quiet).finding
    return silenced ? { ...found, finding: { ...silenced, kind: 'quiet' } } : found
  }

  private wholeGrounds(): Grounds {
    if (!this.hasToolRules) this.grounds = this.groundsFor([...this.rules, ...toolRules(this.facts.launch)], this.grounds)
    this.hasToolRules = true
    return this.grounds
  }

  private groundsFor(rules: Rule[], shared: Omit<Grounds, 'policy' | 'inodes'>): Grounds {
    const policy = new Policy(rules)
    return { ...shared, policy, inodes: new Inodes(policy, this.facts.launch.homes, shared.onUnchecked) }
  }
}
