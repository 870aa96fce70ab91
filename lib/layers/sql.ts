// As much of SQLite's syntax as it takes to find the files that it will open.
import { CREATE_FLAGS, type PathAttempt } from '../policy/attempt.js'
import { decodePath, toPath } from '../system/bytes.js'
import { windows } from '../system/builtins.js'

const TOKEN = /--[^\n]*|\/\*[^]*?(?:\*\/|$)|'[^']*(?:''[^']*)*'|"[^"]*(?:""[^"]*)*"|`[^`]*`|\[[^\]]*\]|[?:@$]?[\w\u0080-\uffff]+|\|\||\S/g

export interface FileExpression {
  expression: string
  /** ATTACH, which takes on its connection's read-only mode. VACUUM INTO always writes. */
  attaches: boolean
}

export function fileExpressions(sql: unknown): FileExpression[] {
  if (typeof sql !== 'string' || !/\b(?:attach|vacuum)\b/i.test(sql)) return []
  const statements: string[][] = [[]]
  for (const token of sql.match(TOKEN) ?? []) {
    if (token === ';') statements.push([])
    else if (!token.startsWith('--') && !token.startsWith('/*')) statements.at(-1)?.push(token)
  }
  return statements.flatMap(tokens => {
    const words = tokens.map(token => token.toUpperCase())
    const attaches = words[0] === 'ATTACH'
    if (!attaches && !(words[0] === 'VACUUM' && words.includes('INTO'))) return []
    const parts = attaches
      ? tokens.slice(words[1] === 'DATABASE' ? 2 : 1, words.lastIndexOf('AS'))
      : tokens.slice(words.indexOf('INTO') + 1)
    return parts.length === 0 ? [] : { expression: parts.length === 1 ? asString(parts.join()) : parts.join(' '), attaches }
  })
}

/** Here SQLite takes a lone name, quoted or not, for a string. */
function asString(token: string): string {
  if (/^['?:@$]/.test(token)) return token
  const name = /^["`[]/.test(token) ? token.slice(1, -1).replaceAll('""', '"') : token
  return `'${name.replaceAll("'", "''")}'`
}

/** The file behind a database's name or URI (https://www.sqlite.org/uri.html), unless it lives in memory. */
export function databaseFile(location: string): { path: string; readOnly: boolean } | undefined {
  const uri = /^file:(?:\/\/[^/]*)?([^?#]*)(?:\?([^#]*))?/.exec(location)
  const path = uri ? unescapeUri(uri[1] ?? '') : location
  const parameters = uri?.[2]?.split('&') ?? []
  if (path === '' || path === ':memory:' || parameters.includes('mode=memory') || parameters.includes('vfs=memdb')) return undefined
  return { path, readOnly: parameters.some(parameter => /^(?:mode=ro|immutable=(?:1|true|yes|on))$/.test(parameter)) }
}

function unescapeUri(text: string): string {
  const path = text.replace(/(?:%[\da-f]{2})+/gi, bytes => decodePath(Buffer.from(bytes.replaceAll('%', ''), 'hex')))
  return windows ? path.replace(/^\/(?=[a-z]:)/i, '') : path
}

/** The arguments with which a database is opened. */
export interface Opening {
  location: unknown
  readOnly: boolean
}

export function attemptOnDatabase(opening: Opening | undefined): PathAttempt | undefined {
  const file = opening && databaseFile(toPath(opening.location) ?? '')
  const search = (opening?.location as Partial<URL> | null | undefined)?.search
  const readOnly = opening?.readOnly || file?.readOnly || (typeof search === 'string' && databaseFile(`file:x${search}`)?.readOnly)
  return file && { op: 'sqlite', effect: 'open', path: file.path, flags: readOnly ? 0 : CREATE_FLAGS }
}
