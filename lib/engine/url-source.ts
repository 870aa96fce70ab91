// Finds the variable that holds a URL, and the .env file that it came from. No value leaves this file.
import { resolve } from '../policy/resolve.js'
import { isUrl, ruleForUrl, type UrlSubject } from '../policy/urls.js'
import type { Environment } from '../protocol/environment.js'
import type { RunHeader } from '../protocol/run.js'
import { parseUrl } from '../settings/urls.js'
import { isFile, list, readText } from '../system/disk.js'
import { join, shorten } from '../system/paths.js'
import type { LogRecord } from '../types.js'

export function sourceOfUrl(subject: UrlSubject, env: Environment, { project, start }: RunHeader): Pick<LogRecord, 'variable' | 'envFile'> {
  const holdsUrl = (name: string): boolean => {
    const urls = isUrl(env[name] ?? '') ? parseUrl(env[name] ?? '') : undefined
    return urls !== undefined && ruleForUrl([{ kind: 'user', effect: 'deny', text: '', patterns: [], urls }], subject) !== undefined
  }
  const holdsName = (name: string): boolean => /DATABASE|(?:^|_)DB(?:_?NAME)?$/.test(name) && env[name] === subject.name
  const names = Object.keys(env).filter(name => !/^(?:WRITEFENCE|npm)_/.test(name))
  // The longest URL is the one that says most.
  const variable = names.filter(holdsUrl).sort((a, b) => (env[b]?.length ?? 0) - (env[a]?.length ?? 0))[0] ?? names.find(holdsName)
  if (variable === undefined) return {}
  const sets = (line: string): boolean =>
    line
      .replace(/^\s*(?:export\s+)?/, '')
      .split(/\s*=/, 1)
      .join() === variable && line.includes(env[variable] ?? '')
  const files = [project, start.workspace ?? project].flatMap(folder =>
    list(folder)
      .filter(name => /^\.env(?!.*\.(?:example|sample|template)$)/.test(name))
      .sort()
      .map(name => join(folder, name)),
  )
  const file = files.find(path => isFile(resolve(path, true).entry) && readText(path)?.split('\n').some(sets))
  return { variable, envFile: file && shorten(file, project) }
}
