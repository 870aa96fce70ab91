// Reads a rule that is a URL.
import type { Scheme, UrlPattern } from '../policy/rules.js'
import { withoutLogin, withoutSecrets } from '../policy/secrets.js'
import { isUrl, parseEndpoint } from '../policy/urls.js'
import { quoted, SetupError } from './error.js'
import { expand } from './expand.js'
import { LIMITS } from './limits.js'
import type { LaunchContext } from './settings.js'
import type { SettingText } from './source.js'

const SCHEMES: Record<string, Scheme> = {
  postgres: 'postgres',
  postgresql: 'postgres',
  mysql: 'mysql',
  mysql2: 'mysql',
  mariadb: 'mysql',
  mongodb: 'mongodb',
  redis: 'redis',
  rediss: 'redis',
  valkey: 'redis',
  http: 'http',
  ws: 'http',
  https: 'https',
  wss: 'https',
  tcp: 'tcp',
}

/** Gives one pattern for each of the URL's hosts, or undefined if it is no URL of a known scheme. */
export function parseUrl(url: string, isDenied = false): UrlPattern[] | undefined {
  const [, schemeText = '', variant, hosts = '', path = ''] =
    /^([a-z\d]+)(\+[\w.-]+)?:\/\/([^/]*)(.*)$/is.exec(withoutLogin(url.trim())) ?? []
  const scheme = Object.hasOwn(SCHEMES, schemeText.toLowerCase()) ? SCHEMES[schemeText.toLowerCase()] : undefined
  if (scheme === undefined) return undefined
  const trimmed = path.replace(/(?:\/+\*\*)*\/*$/, '')
  const name = trimmed === '' || scheme === 'tcp' ? undefined : scheme.startsWith('http') ? trimmed : unescapeUrl(trimmed.slice(1))
  return hosts.split(',').flatMap(authority => {
    const { host, port } = parseEndpoint(authority.replace(/:\*$/, ''))
    // A host that is a path names a Unix socket.
    const names = variant === '+srv' ? hostsOfSrvName(host, isDenied) : [host.startsWith('%2f') ? 'localhost' : host]
    return names.map(one => ({ scheme, host: one || undefined, port, name }))
  })
}

/** The servers behind a `+srv` name lie somewhere in its domain, and so may another cluster's. Only a `deny` may cover too much. */
const hostsOfSrvName = (host: string, isDenied: boolean): string[] =>
  isDenied ? [host.replace(/^[^.]*/, '*')] : [host, host.replace(/^[^.]*/, '$&-shard-*')]

const unescapeUrl = (text: string): string =>
  text.replace(/(?:%[\da-f]{2})+/gi, bytes => Buffer.from(bytes.replaceAll('%', ''), 'hex').toString())

export const isUrlRule = ({ text }: SettingText, { env }: LaunchContext): boolean =>
  isUrl(text.trim().replace(/^\$\{(\w+)\}/, (_, name: string) => env[name] ?? ''))

/** Gives undefined for a rule that is a path. */
export function parseUrlRule(rule: SettingText, launch: LaunchContext, isDenied = false): UrlPattern[] | undefined {
  if (!isUrlRule(rule, launch)) return undefined
  const text = withoutLogin(rule.text.trim())
  const url = expand({ ...rule, text }, launch)
  const refuse = (problem: string): never => {
    throw new SetupError(rule.source, `the rule ${quoted(withoutSecrets(text))} ${problem}`)
  }
  if (text.length > LIMITS.ruleLength) refuse(`is too long: the limit is ${LIMITS.ruleLength} characters.`)
  if (text.split('/**').length > 4) refuse('has too many wildcards: the limit for a URL is 3 of **.')
  const patterns =
    parseUrl(url, isDenied) ??
    refuse(
      `has the unknown scheme ${quoted(url.split(':', 1).join())}. Use postgres, mysql, mongodb, redis, http or https, or tcp for any other server. A file is named by its plain path.`,
    )
  if (patterns.some(({ host = '', port = 0 }) => port > 65_535 || /\s|^[^:]*:[^:]*$/.test(host)))
    refuse('has a host or a port that no server can have. Write it as scheme://host:port/name.')
  return patterns
}

/** Parameters that pick a part of a database, or another database. The others only say how to connect. */
const NARROWING = /[?&](?:\w*schema|search_path|options|db|dbname|database|host|port)=|\?.*\*/i

/** Whether the rule seems to cover less than it does. A `deny` of a variable's URL is left alone, since it errs on the safe side. */
export function hasIgnoredQuery(rule: SettingText, launch: LaunchContext, isDenied: boolean): boolean {
  const written = rule.text.trim()
  const url = isDenied ? written : written.replace(/^\$\{(\w+)\}/, (_, name: string) => launch.env[name] ?? '')
  return /^(?:http|ws)/i.test(url) ? /\?./.test(url) : NARROWING.test(url)
}
