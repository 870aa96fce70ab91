import { installedFence } from '../inherit/fence.js'
import { decodeHeader, decodeRules, RUN_SEPARATOR } from '../inherit/token.js'
import { CREATE_FLAGS } from '../policy/attempt.js'
import { Judge } from '../policy/judge.js'
import { Policy } from '../policy/policy.js'
import { resolve } from '../policy/resolve.js'
import { sourceOf } from '../policy/rules.js'
import { compileRules } from '../settings/compile.js'
import { loadSettings, type Settings } from '../settings/settings.js'
import { type Explanation } from '../types.js'

export interface RuleSet {
  policy: Policy
  homes: string[]
}

/** Outermost first. */
export function rulesInForce(): RuleSet[] {
  return runningRules() ?? [rulesFrom(loadSettings({ ...process.env }))]
}

export function runningRules(): RuleSet[] | undefined {
  return installedFence()
    ?.token.split(RUN_SEPARATOR)
    .map(run => ({ policy: new Policy(decodeRules(run)), homes: decodeHeader(run).homes }))
}

export const rulesFrom = (settings: Settings): RuleSet => ({
  policy: new Policy(compileRules(settings).rules),
  homes: settings.launch.homes,
})

export function explainPath(requested: string, sets: RuleSet[]): Explanation {
  const { path } = resolve(requested, true)
  const verdicts = sets.map(({ policy, homes }) => {
    const finding = new Judge(policy, { homes, reads: false }).judge({ op: 'open', effect: 'open', path: requested, flags: CREATE_FLAGS })
    return finding ?? { path, rule: policy.decide(path) }
  })
  const { path: real = path, rule } = verdicts.find(verdict => verdict.rule?.effect === 'deny') ?? verdicts.at(-1) ?? {}
  return { requested, path: real, protected: rule?.effect === 'deny', ...(rule && { rule: rule.text, source: sourceOf(rule) }) }
}
