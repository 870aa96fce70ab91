// Lists the services that the env files and the test variables name, for `explain` and `doctor`.
import type { Judge } from '../engine/judge.js'
import { isProtected } from '../policy/decide.js'
import type { Rule } from '../policy/rules.js'
import { isHttp, urlOf } from '../policy/urls.js'
import type { RunSettings } from '../protocol/run.js'
import { whyOfService } from '../report/reasons.js'
import { attemptOnService } from '../run/explain.js'

const VERDICTS = { protected: 'protected', noted: 'only pointed out until "network" is "wide"', free: 'free' }

/** The lines are empty if there are no such services. */
export function listServices(
  judge: Judge<RunSettings>,
  isWanted: (rule: Rule) => boolean = () => true,
): { lines: string[]; isAnyProtected: boolean } {
  const rows = judge.services.flatMap(rule => {
    const [service] = rule.kind !== 'disposable' && isWanted(rule) ? (rule.urls ?? []) : []
    if (!service) return []
    const attempt = attemptOnService(service)
    const verdict = judge.verdictOn(attempt.subject, attempt)
    const url = urlOf({ ...attempt.subject, scheme: service.scheme }).replace(/\/(?:%2A)?$/, '')
    const remark = isHttp(service) && verdict.outcome !== 'free' ? '. Reading is free, and so is a server that the run starts there' : ''
    const lines = [
      `  ${rule.text}${rule.source === undefined ? '' : ` in ${rule.source}`}: ${url}`,
      `    ${VERDICTS[verdict.outcome]}: ${whyOfService(verdict)}${remark}`,
    ]
    return { lines, verdict }
  })
  const lines = rows.length === 0 ? [] : ['Databases and services:', ...rows.flatMap(row => row.lines)]
  return { lines, isAnyProtected: rows.some(({ verdict }) => isProtected(verdict)) }
}
