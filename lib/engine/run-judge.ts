import type { Attempt, Finding } from '../policy/attempt.js'
import { Judge } from '../policy/judge.js'
import { OWNERS, Ownership, type History } from '../policy/ownership.js'
import type { JudgeOptions, Remark } from '../policy/places.js'
import { Policy, type Action } from '../policy/policy.js'
import { isUsers, type Rule } from '../policy/rules.js'
import type { RunHeader } from '../protocol/run.js'
import { toolRules } from '../settings/free-paths.js'
import { bare } from '../system/intrinsics.js'
import { TrackedFiles } from '../system/tracked-files.js'

/** What judging takes from a run. `explain` has as much outside one. */
export type RunFacts = Pick<RunHeader, 'launch' | 'defaults' | 'reads' | 'start'>

/** Judges attempts by all the rules of one run: the user's, the built-in ones, and the `quiet` ones. */
export class RunJudge {
  private readonly options: JudgeOptions
  private judge: Judge
  private hasToolRules: boolean
  private readonly quiet: Judge | undefined

  constructor(
    private readonly facts: RunFacts,
    private readonly rules: Rule[],
    history: History,
    onUnchecked: (what: string) => void,
  ) {
    const { launch, defaults, reads, start } = facts
    const ownership = defaults ? new Ownership(start, history, new TrackedFiles(start.gitTop, onUnchecked)) : undefined
    this.options = { homes: launch.homes, reads: reads !== 'ignore', ownership, wide: defaults === 'wide', onUnchecked }
    this.judge = new Judge(new Policy(rules), this.options)
    this.hasToolRules = !defaults
    // To a second judge the quiet rules are the only protection. It is asked about what the first one lets through.
    const quiet = rules.filter(rule => rule.kind === 'quiet').map((rule): Rule => bare({ ...rule, effect: 'deny' }))
    const exceptions = rules.filter(rule => rule.kind === 'own' || (rule.effect === 'allow' && rule.kind === 'user'))
    this.quiet =
      quiet.length === 0
        ? undefined
        : new Judge(new Policy([...quiet, ...exceptions]), { ...this.options, reads: false, ownership: undefined })
  }

  get remarks(): Remark[] {
    return this.judge.remarks
  }

  /** All the rules, those for tools' caches included. */
  get policy(): Policy {
    return this.wholeJudge().policy
  }

  /** The rule that has the last word on a real path, whether or not anything could be written there now. */
  ruleFor(path: string, action?: Action): Rule | undefined {
    return this.policy.decide(path, action) ?? (this.options.wide ? OWNERS.outside : undefined)
  }

  find(attempt: Attempt): Finding | undefined {
    let finding = this.judge.judge(attempt)
    // Tools' caches only ever free a path, so they are needed only once something seems to be wrong.
    if (!this.hasToolRules && (finding ? !isUsers(finding.rule) : this.remarks.length > 0)) finding = this.wholeJudge().judge(attempt)
    const silenced = finding ? undefined : this.quiet?.judge(attempt)
    return silenced ? { ...silenced, kind: 'quiet' } : finding
  }

  private wholeJudge(): Judge {
    if (!this.hasToolRules) this.judge = new Judge(new Policy([...this.rules, ...toolRules(this.facts.launch)]), this.options)
    this.hasToolRules = true
    return this.judge
  }
}

const NO_HISTORY: History = { complete: false, isMade: () => false, wasOld: () => false, addMade() {} }

/** For questions about paths, as against the run's own attempts. */
export const judgeOf = (facts: RunFacts, rules: Rule[]): RunJudge =>
  new RunJudge({ ...facts, reads: 'ignore' }, rules, NO_HISTORY, () => {})
