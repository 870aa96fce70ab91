import type { Rule } from '../policy/rules.js'
import { isUrl } from '../policy/urls.js'
import { printable } from '../report/escape.js'
import { ruleText } from '../report/reasons.js'
import { explainPath, judgeFrom, runningJudges } from '../run/explain.js'
import { absolute } from '../system/paths.js'
import type { Explanation } from '../types.js'
import { listServices } from './services.js'
import { fromHome, print, RULE_HELP, RULE_OPTIONS, settingsFrom, UsageError, type Subcommand } from './usage.js'

export const explain: Subcommand = {
  help: `Usage: writefence explain [options] [PATH…]

Says where each path really leads, or what a URL names, whether a change would be a violation,
and which rule decides that. Exits 1 if any of them is protected.

With no path it lists the databases and services that the env files name, and with
an env file those of that file.

${RULE_HELP}`,
  options: RULE_OPTIONS,
  run(values, operands) {
    const paths = operands.map(fromHome)
    const own = judgeFrom(settingsFrom(values))
    const isGiven = ({ source }: Rule): boolean =>
      paths.length === 0 || paths.some(path => source !== undefined && absolute(path) === absolute(source))
    const services = listServices(own, isGiven)
    if (paths.length + services.lines.length === 0 || paths.includes(''))
      throw new UsageError(
        `${paths.length === 0 ? 'no env file here names a service, so ' : ''}explain needs a path, as in: writefence explain state.json`,
      )
    const answers = paths.map(path => explainPath(path, [...(runningJudges() ?? []), own]))
    print([...answers.flatMap(describe), ...services.lines].map(printable))
    return Number(paths.length === 0 ? services.isAnyProtected : answers.some(answer => answer.protected))
  },
}

function describe(answer: Explanation): string[] {
  const verdict = answer.protected ? 'protected' : 'free'
  return [
    `${answer.requested}: ${verdict}`,
    `  ${isUrl(answer.path) || answer.path.startsWith('program:') ? 'names   ' : answer.path === absolute(answer.requested) ? 'path    ' : 'leads to'}  ${answer.path}`,
    `  because   ${answer.because ?? (ruleText(answer) || 'no rule covers it')}`,
  ]
}
