// Finds the databases and servers that some variables name, as URLs or in parts. Only an address and a database's name are kept.
import type { Scheme, UrlPattern } from '../policy/rules.js'
import { withoutLogin } from '../policy/secrets.js'
import { UNKNOWN_NAME } from '../policy/services.js'
import { isHttp, parseEndpoint, USUAL_PORT } from '../policy/urls.js'
import { parseUrl } from './urls.js'

export interface Variable {
  name: string
  value: string
}

export interface Service {
  /** The variables that it is made of. The one that says most comes first. */
  variables: Variable[]
  urls: UrlPattern[]
}

type Part = 'host' | 'port' | 'database' | 'name' | 'kind' | 'url'
type Parts = Partial<Record<Part, Variable>>

/** The last word of a variable's name. */
const PARTS: Array<[Part, RegExp]> = [
  ['host', /^(?:HOSTS?|HOSTNAME|SERVERS?|BROKERS?|ENDPOINT|ADDR|ADDRESS|URL|URI)$/],
  ['port', /^PORT$/],
  ['database', /^(?:DATABASE|DB|DBNAME)$/],
  ['name', /^NAME$/],
  ['kind', /^(?:CONNECTION|DIALECT|CLIENT|DRIVER|TYPE)$/],
]
const OTHER_NAME = /_(?:USER|TABLE|SCHEMA|COLLECTION|CONTAINER|VOLUME|SERVICE|APP|POOL)_NAME$/
const PRODUCTS: Array<[Scheme, RegExp]> = [
  ['postgres', /(?:^|_)(?:PG|PGSQL|POSTGRES(?:QL)?)(?:_|$)/i],
  ['mysql', /(?:^|_)(?:MYSQL2?|MARIA(?:DB)?)(?:_|$)/i],
  ['mongodb', /(?:^|_)MONGO(?:DB)?(?:_|$)/i],
  ['redis', /(?:^|_)(?:REDIS|VALKEY)(?:_|$)/i],
]
const ANY_DATABASE = /(?:^|_)(?:DB|SQL|MSSQL|TYPEORM|SQLSERVER|ORACLE|COCKROACHDB|CASSANDRA|NEO4J|BOLT)(?:_|$)/i
/** The usual ports of protocols that no reader understands. */
const OTHER_PORTS = new Map(
  Object.entries({ amqp: 5672, amqps: 5671, smtp: 25, smtps: 465, mqtt: 1883, nats: 4222, kafka: 9092, sqlserver: 1433, mssql: 1433 }),
)
const HOST = /^[\w.*-]+$|^[\da-f]*:[\da-f]*:[\da-f:.]*$/

/** The keys of `variables` are names in upper case, which need not be the variables' own. */
export function servicesIn(variables: Map<string, Variable>): Service[] {
  const groups = new Map<string, Parts>()
  const urls: Array<[Variable, prefix: string]> = []
  for (const [key, variable] of variables) {
    const [prefix, word] = splitName(key)
    const part = /^(?:jdbc:)?[a-z][a-z\d+.-]+:\/\//i.test(variable.value) ? 'url' : PARTS.find(([, words]) => words.test(word))?.[0]
    if (part === 'url') urls.push([variable, prefix])
    // A lone HOST or PORT is where the project itself listens.
    if (part && prefix && variable.value && !OTHER_NAME.test(key)) groups.set(prefix, { ...groups.get(prefix), [part]: variable })
  }
  const byUrl = urls.map(([variable, prefix]) => fromUrl(variable, groups.get(prefix), groups.get('DB')))
  const taken = byUrl.flatMap(service => service.variables)
  const byParts = [...groups].map(([prefix, parts]) => fromParts(prefix, { ...addressFor(prefix, parts, groups), ...parts }))
  const services = [...byUrl, ...byParts.filter(service => service.variables.some(one => !taken.includes(one)))]
  const isPlausible = ({ host = '', port = 1, name = '' }: UrlPattern): boolean =>
    HOST.test(host) && port > 0 && port < 65_536 && !/[@/]/.test(name)
  return services.map(service => ({ ...service, urls: service.urls.filter(isPlausible) })).filter(service => service.urls.length > 0)
}

/** The variables of one service share a prefix, in which a product has one spelling: MONGODB_URI and MONGO_DB_NAME belong together. */
function splitName(key: string): [prefix: string, word: string] {
  const words = key
    .replace(/_DB_(?:INDEX|NUMBER)$/, '_DB')
    .replace(/^(PG|MYSQL|REDIS|MONGO)(?=HOST|PORT|DATABASE)/, '$1_')
    .split('_')
  const word = words.pop() ?? ''
  const prefix = words
    .join('_')
    .replace(/(?<=^|_)DATABASE$/, 'DB')
    .replace(/(?<=MONGO|MYSQL|REDIS|POSTGRES|POSTGRESQL|PG)_?(?:INIT)?DB$/, '')
  return [prefix.replace(/POSTGRES(?:QL)?$/, 'PG'), word]
}

/** A database with no address of its own lies where a related one does: REDIS_CACHE_DB at REDIS_HOST, and POSTGRES_DB at DB_HOST. */
function addressFor(prefix: string, own: Parts, groups: Map<string, Parts>): Parts {
  const isSql = (one: string): boolean => /^(?:DB|PG|MYSQL|MARIADB|MONGO)$/.test(one)
  if (own.host || own.port || own.url || !(own.database ?? (isSql(prefix) && own.name))) return {}
  const isRelated = (other: string): boolean =>
    prefix.startsWith(`${other}_`) || (isSql(prefix) && isSql(other) && [prefix, other].includes('DB'))
  const { host, port } = [...groups].find(([other, parts]) => isRelated(other) && (parts.host ?? parts.port))?.[1] ?? {}
  return { host, port }
}

function fromUrl(variable: Variable, own: Parts = {}, general: Parts = {}): Service {
  const url = variable.value.replace(/^jdbc:/i, '')
  const known = parseUrl(url)
  if (!known) {
    const [, scheme = '', hosts = ''] = /^(.*?):\/\/([^/]*)/.exec(withoutLogin(url).toLowerCase()) ?? []
    const name = ANY_DATABASE.test(scheme) ? UNKNOWN_NAME : undefined
    const endpoints = hosts.split(',').map(host => parseEndpoint(host, OTHER_PORTS.get(scheme)))
    return { variables: [variable], urls: endpoints.flatMap(endpoint => (endpoint.port ? { scheme: 'tcp', ...endpoint, name } : [])) }
  }
  const [first] = known as [UrlPattern]
  const hasDatabases = !isHttp(first) && first.scheme !== 'tcp'
  const other = own.database ?? own.name ?? (first.scheme === 'redis' ? undefined : (general.database ?? general.name))
  const separate = hasDatabases && first.name === undefined ? other : undefined
  const parameter = (key: string): string | undefined => (hasDatabases ? new RegExp(`[?&]${key}=(\\d+)(?:&|$)`).exec(url)?.[1] : undefined)
  const given = first.name ?? parameter('db') ?? separate?.value
  const names = hasDatabases ? namesOf(first.scheme, given) : [undefined]
  return {
    variables: separate ? [separate, variable] : [variable],
    urls: known.flatMap(({ scheme, host = 'localhost', port }) =>
      names.map(name => ({ scheme, host, port: Number(parameter('port')) || (port ?? portOf(scheme, host)), name })),
    ),
  }
}

function fromParts(prefix: string, { host, port, database, name, kind, url }: Parts): Service {
  const product = PRODUCTS.find(
    ([scheme, words]) => words.test(prefix) || words.test(kind?.value ?? '') || String(USUAL_PORT[scheme]) === port?.value,
  )?.[0]
  const isDatabase = product !== undefined || ANY_DATABASE.test(prefix)
  const named = database ?? (isDatabase && product !== 'redis' ? name : undefined)
  const isFile = /sqlite|\.db$/i.test(`${kind?.value} ${named?.value}`)
  // With no host a driver connects to this machine.
  if (isFile || !(host || (isDatabase && (port || (named && !url))))) return { variables: [], urls: [] }
  const endpoints = (host?.value ?? 'localhost')
    .split(',')
    .map(text => parseEndpoint(text.trim().replace(/^\/.*|^::1?$/, 'localhost'), port && Number(port.value)))
  const urls = endpoints.flatMap(endpoint => {
    const schemes: Scheme[] = product
      ? [product]
      : isDatabase && !endpoint.port
        ? ['postgres', 'mysql', 'mongodb']
        : endpoint.port
          ? ['tcp']
          : []
    return schemes.flatMap(scheme =>
      (isDatabase || named ? namesOf(scheme, named?.value) : [undefined]).map(one => ({
        scheme,
        host: endpoint.host,
        port: endpoint.port ?? portOf(scheme, endpoint.host),
        name: one,
      })),
    )
  })
  return { variables: [named, port, host].filter(variable => variable !== undefined), urls }
}

/** With no name a driver takes a default, unless the code names a database. */
function namesOf(scheme: Scheme, given: string | undefined): string[] {
  if (given !== undefined) return [given]
  if (scheme === 'redis') return ['0']
  return scheme === 'mongodb' ? ['test', UNKNOWN_NAME] : [UNKNOWN_NAME]
}

/** A remote host may serve the same data on other ports, as through a pooler. On this machine another port is another server. */
const portOf = (scheme: Scheme, host: string): number | undefined => (host === 'localhost' ? USUAL_PORT[scheme] : undefined)
