// Finds the variable that holds a URL, and the env file that it came from. No value leaves this file.
import type { Rule, UrlPattern } from '../policy/rules.js'
import { isAtService } from '../policy/services.js'
import { isUrl, ruleForUrl, type UrlSubject } from '../policy/urls.js'
import type { Environment } from '../protocol/environment.js'
import { parseUrl } from '../settings/urls.js'
import type { LogRecord } from '../types.js'
import type { RunVerdict } from './run-verdict.js'

export function sourceOfUrl(
  subject: UrlSubject,
  env: Environment,
  { rule, services = [] }: RunVerdict,
): Pick<LogRecord, 'variable' | 'envFile'> {
  if (rule?.kind === 'env-file') return { variable: rule.text, envFile: rule.source }
  const holdsUrl = (name: string): boolean => {
    const urls = isUrl(env[name] ?? '') ? parseUrl(env[name] ?? '') : undefined
    return urls !== undefined && ruleForUrl([{ kind: 'user', effect: 'deny', text: '', patterns: [], urls }], subject) !== undefined
  }
  const holdsName = (name: string): boolean => /DATABASE|(?:^|_)DB(?:_?NAME)?$/.test(name) && env[name] === subject.name
  const names = Object.keys(env).filter(name => !/^(?:WRITEFENCE|npm)_/.test(name))
  // The longest URL is the one that says most.
  const variable = names.filter(holdsUrl).sort((a, b) => (env[b]?.length ?? 0) - (env[a]?.length ?? 0))[0] ?? names.find(holdsName)
  const fits = (url: UrlPattern): boolean => isAtService(url, subject) && [undefined, subject.name].includes(url.name)
  const isSource = ({ kind, text, urls }: Rule): boolean =>
    kind !== 'disposable' && text === (variable ?? text) && urls?.some(fits) === true
  const service = services.find(isSource)
  return { variable: variable ?? service?.text, envFile: service?.source }
}
