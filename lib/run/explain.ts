import { judgeOf, type RunJudge } from '../engine/run-judge.js'
import { CREATE_FLAGS, withAllFields } from '../policy/attempt.js'
import { resolve } from '../policy/resolve.js'
import { sourceOf } from '../policy/rules.js'
import { installedFence } from '../protocol/fence.js'
import { runsIn } from '../protocol/token.js'
import { compileRules } from '../settings/compile.js'
import { loadSettings, type Settings } from '../settings/settings.js'
import { now } from '../system/intrinsics.js'
import type { Explanation } from '../types.js'
import { factsOf } from './facts.js'

/** The judges of the run that this process is in, outermost first. Outside a run, one for the settings here. */
export function judgesInForce(): RunJudge[] {
  return runningJudges() ?? [judgeFrom(loadSettings({ ...process.env }))]
}

export function runningJudges(): RunJudge[] | undefined {
  const token = installedFence()?.token
  return token === undefined ? undefined : runsIn(token).map(run => judgeOf(run.header, run.rules()))
}

/** It judges as a run that began now would. */
export const judgeFrom = (settings: Settings): RunJudge => judgeOf(factsOf(settings, now()), compileRules(settings).rules)

export function explainPath(requested: string, judges: RunJudge[]): Explanation {
  const { path } = resolve(requested, true)
  const attempt = withAllFields({ op: 'open', effect: 'open', path: requested, flags: CREATE_FLAGS })
  const verdicts = judges.map(judge => judge.find(attempt) ?? { path, rule: judge.ruleFor(path) })
  const { path: real = path, rule } = verdicts.find(verdict => verdict.rule?.effect === 'deny') ?? verdicts.at(-1) ?? {}
  return { requested, path: real, protected: rule?.effect === 'deny', ...(rule && { rule: rule.text, source: sourceOf(rule) }) }
}
