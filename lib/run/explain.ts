import { Judge } from '../engine/judge.js'
import { attemptOn } from '../network/attempts.js'
import { CREATE_FLAGS, type Attempt, type ServiceAttempt } from '../policy/attempt.js'
import { isProtected, nameOf, type Verdict } from '../policy/decide.js'
import { resolve } from '../policy/resolve.js'
import { withoutSecrets } from '../policy/secrets.js'
import { isUrl, USUAL_PORT } from '../policy/urls.js'
import { installedFence } from '../protocol/fence.js'
import type { RunSettings } from '../protocol/run.js'
import { runsIn } from '../protocol/token.js'
import { ruleFields } from '../report/reasons.js'
import { compileRules } from '../settings/compile.js'
import { SetupError } from '../settings/error.js'
import { loadSettings, type Settings } from '../settings/settings.js'
import { parseUrl } from '../settings/urls.js'
import { noPrototype, now } from '../system/builtins.js'
import type { Explanation } from '../types.js'
import { runSettingsOf } from './run-settings.js'

/** The judges of the run that this process is in, outermost first. Outside a run, one for the settings here. */
export function judgesInForce(): Array<Judge<RunSettings>> {
  return runningJudges() ?? [judgeFrom(loadSettings({ ...process.env }))]
}

export function runningJudges(): Array<Judge<RunSettings>> | undefined {
  const token = installedFence()?.token
  return token === undefined ? undefined : runsIn(token).map(run => new Judge(run.header, run.rules()))
}

/** It judges as a run that began now would. */
export const judgeFrom = (settings: Settings): Judge<RunSettings> => new Judge(runSettingsOf(settings, now()), compileRules(settings).rules)

/** A change to what the URL names. */
function attemptOnUrl(url: string): ServiceAttempt {
  const { scheme, host = 'localhost', port, name } = parseUrl(url)?.[0] ?? {}
  if (!scheme) throw new SetupError(withoutSecrets(url), 'its scheme is unknown. Use postgres, mysql, mongodb, redis, http, https or tcp.')
  const usual = { redis: '0', http: '/', https: '/', tcp: undefined }[scheme as string] ?? (scheme === 'tcp' ? undefined : '')
  return attemptOn(
    { host, port: port ?? USUAL_PORT[scheme] },
    { scheme, name: name ?? usual, action: scheme === 'tcp' ? 'unread' : 'change', verb: 'use' },
  )
}

export function explainPath(given: string, judges: Array<Judge<RunSettings>>): Explanation {
  const requested = isUrl(given) ? withoutSecrets(given) : given
  const attempt: Attempt = isUrl(given)
    ? attemptOnUrl(given)
    : noPrototype({ op: 'open', effect: 'open', path: given, flags: CREATE_FLAGS })
  const verdicts = judges.map(
    judge =>
      judge.verdictsOn(attempt).find(isProtected) ??
      (attempt.effect === 'use' ? judge.verdictOn(attempt.subject, attempt) : judge.verdictOnPath(resolve(given, true).path)),
  )
  const verdict = (verdicts.find(isProtected) ?? verdicts.at(-1)) as Verdict
  const why = (isProtected(verdict) || verdict.rule) && ruleFields(verdict)
  return { requested, path: nameOf(verdict.subject), protected: isProtected(verdict), ...why }
}
