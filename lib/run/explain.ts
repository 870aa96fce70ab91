import { isMachineProgram } from '../commands/machine-programs.js'
import { Judge } from '../engine/judge.js'
import { attemptOn, attemptToConnect } from '../network/attempts.js'
import { CREATE_FLAGS, type Attempt, type ServiceAttempt } from '../policy/attempt.js'
import { isProtected, nameOf, type Verdict } from '../policy/decide.js'
import { resolve } from '../policy/resolve.js'
import type { UrlPattern } from '../policy/rules.js'
import { withoutSecrets } from '../policy/secrets.js'
import { isHttp, isUrl, USUAL_PORT } from '../policy/urls.js'
import { installedFence } from '../protocol/fence.js'
import type { RunSettings } from '../protocol/run.js'
import { runsIn } from '../protocol/token.js'
import { ruleFields, whyOfService } from '../report/reasons.js'
import { compileRules } from '../settings/compile.js'
import { SetupError } from '../settings/error.js'
import { parseProgramRule } from '../settings/programs.js'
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

/** A change, from Node, to what a URL names. */
export function attemptOnService({ scheme, host = 'localhost', port, name }: UrlPattern): ServiceAttempt {
  const peer = { host, port: port ?? (USUAL_PORT[scheme] || undefined), isFromNode: true }
  if (scheme === 'tcp' && name === undefined) return attemptToConnect(peer, 'unread')
  // A database of an unknown kind is judged as any other.
  const usual = isHttp({ scheme }) ? '/' : scheme === 'redis' ? '0' : scheme === 'mongodb' ? 'test' : ''
  return attemptOn(peer, { scheme: scheme === 'tcp' ? 'postgres' : scheme, name: name ?? usual, action: 'change', verb: 'use' })
}

function attemptOnUrl(url: string): ServiceAttempt {
  const [service] = parseUrl(url) ?? []
  if (!service) throw new SetupError(withoutSecrets(url), 'its scheme is unknown. Use postgres, mysql, mongodb, redis, http, https or tcp.')
  return attemptOnService(service)
}

export function verdictOnUrl(url: string, judge: Judge<RunSettings>): Verdict {
  const attempt = attemptOnUrl(url)
  return judge.verdictOn(attempt.subject, attempt)
}

/** A program is judged as the installed one, started in a form that changes something if it has one. */
function verdictOnName(given: string, judge: Judge<RunSettings>): Verdict {
  const name = parseProgramRule({ text: given, source: 'explain', anchor: '' }, 'deny')
  if (name !== undefined) return judge.verdictOn({ kind: 'program', name, changesMachine: isMachineProgram(name), isCertain: true })
  const attempt: Attempt = isUrl(given)
    ? attemptOnUrl(given)
    : noPrototype({ op: 'open', effect: 'open', path: given, flags: CREATE_FLAGS })
  const refusal = judge.verdictsOn(attempt).find(isProtected)
  if (refusal) return refusal
  return attempt.effect === 'use' ? judge.verdictOn(attempt.subject, attempt) : judge.verdictOnPath(resolve(given, true).path)
}

/** `given` is a path, a URL or `program:NAME`. */
export function explainPath(given: string, judges: Array<Judge<RunSettings>>): Explanation {
  const verdicts = judges.map(judge => verdictOnName(given, judge))
  const verdict = (verdicts.find(isProtected) ?? verdicts.at(-1)) as Verdict
  const { subject, outcome, rule } = verdict
  return {
    requested: isUrl(given) ? withoutSecrets(given) : given,
    path: nameOf(subject),
    protected: isProtected(verdict),
    ...((isProtected(verdict) || rule || (subject.kind === 'program' && outcome === 'noted')) && ruleFields(verdict)),
    ...(isUrl(given) && { because: whyOfService(verdict) }),
  }
}
