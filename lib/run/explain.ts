import { Judge } from '../engine/judge.js'
import { CREATE_FLAGS, withAllFields } from '../policy/attempt.js'
import { resolve } from '../policy/resolve.js'
import { installedFence } from '../protocol/fence.js'
import { runsIn } from '../protocol/token.js'
import { ruleFields } from '../report/reasons.js'
import { compileRules } from '../settings/compile.js'
import { loadSettings, type Settings } from '../settings/settings.js'
import { now } from '../system/intrinsics.js'
import type { Explanation } from '../types.js'
import { factsOf } from './facts.js'

/** The judges of the run that this process is in, outermost first. Outside a run, one for the settings here. */
export function judgesInForce(): Judge[] {
  return runningJudges() ?? [judgeFrom(loadSettings({ ...process.env }))]
}

export function runningJudges(): Judge[] | undefined {
  const token = installedFence()?.token
  return token === undefined ? undefined : runsIn(token).map(run => new Judge(run.header, run.rules()))
}

/** It judges as a run that began now would. */
export const judgeFrom = (settings: Settings): Judge => new Judge(factsOf(settings, now()), compileRules(settings).rules)

export function explainPath(requested: string, judges: Judge[]): Explanation {
  const { path } = resolve(requested, true)
  const attempt = withAllFields({ op: 'open', effect: 'open', path: requested, flags: CREATE_FLAGS })
  const answers = judges.map(judge => {
    const { finding } = judge.assess(attempt)
    return finding ? { ...finding, outcome: 'protected' } : { ...judge.verdictOn(path), path }
  })
  const answer = answers.find(({ outcome }) => outcome === 'protected') ?? answers.at(-1)
  const isProtected = answer?.outcome === 'protected'
  return {
    requested,
    path: answer?.path ?? path,
    protected: isProtected,
    ...(answer && (isProtected || answer.rule) && ruleFields(answer)),
  }
}
