// Finds and reads the env files that say which data is real, and which is for the tests.
import type * as Dotenv from 'dotenv'
import { resolve } from '../policy/resolve.js'
import type { Environment } from '../protocol/environment.js'
import { errorCode } from '../system/builtins.js'
import { isFile, isFolder, list, readBytes } from '../system/disk.js'
import { join, relative } from '../system/paths.js'
import { decodeText } from './json.js'
import { LIMITS } from './limits.js'
import type { Settings } from './settings.js'

export interface EnvFile {
  /** Its path from the working folder. */
  source: string
  isForTests: boolean
  variables: Environment
  /** The variables of the `.env` and `.env.local` that it is loaded on top of. */
  inherited: Environment
}

const ENV_FILE = /^\.env(?:\.local|\.test(?:\.local)?|\.(?:development|production)(?!.*\.(?:example|sample|template|dist)$).*)?$/
/** `$NAME`, `${NAME}` and `${NAME:-default}`, as dotenv-expand and compose read them. */
const REFERENCE = /\$(?:([A-Za-z_]\w*)|\{(\w+)(?::?-([^{}]*))?\})/g
const MAX_DEPTH = 5

/** Those of each folder from the working one up to the workspace, and of each of its packages. */
export function readEnvFiles({ workspace, launch }: Settings, warn: (what: string) => void): EnvFile[] {
  return [...new Set([...workspace.chain, ...workspace.members])].flatMap(folder => {
    const names = list(folder).filter(name => ENV_FILE.test(name))
    const parsed = new Map(names.sort().map(name => [name, parse(join(folder, name), launch.cwd, warn)]))
    return [...parsed].map(([name, own]) => {
      const inherited = name === '.env' ? {} : { ...parsed.get('.env'), ...(name !== '.env.local' && parsed.get('.env.local')) }
      const scope = { ...launch.env, ...inherited, ...own }
      const source = relative(launch.cwd, join(folder, name))
      return { source, isForTests: name.startsWith('.env.test'), variables: expandAll(own, scope), inherited: expandAll(inherited, scope) }
    })
  })
}

function parse(file: string, cwd: string, warn: (what: string) => void): Environment {
  const skip = (problem: string): Environment => {
    warn(`${relative(cwd, file)} ${problem}, so the services that it names are not known`)
    return {}
  }
  const { entry } = resolve(file, true)
  // A folder of this name is one of Python's environments.
  if (!entry || isFolder(entry)) return {}
  // To read a password manager's pipe would wait for the user, or take the values away from the tests.
  if (!isFile(entry)) return skip('is no regular file')
  if (entry.size > LIMITS.fileBytes) return skip('is larger than 1 MiB')
  let text: string
  try {
    // A shell keeps a `#` in a password. dotenv would cut the URL there, and what is left of the password would pass for a host.
    text = decodeText(readBytes(file)).replace(/=[ \t]*([\w+]+:\/\/[^\s'"#]*#[^\s'"]*@[^\s'"]+)/g, "='$1'")
  } catch (error) {
    return skip(`can't be read (${errorCode(error)})`)
  }
  // Loading the parser takes milliseconds. Node's own reads some files differently from one version to the next.
  return /:\/\/|host|port|db|database|:\d/i.test(text) ? (require('dotenv') as typeof Dotenv).parse(text) : {}
}

function expandAll(variables: Environment, scope: Environment): Environment {
  const expand = (value = ''): string => {
    let text = value
    for (let depth = 0; depth < MAX_DEPTH && text.includes('$'); depth++)
      text = text.slice(0, LIMITS.ruleLength).replace(REFERENCE, (_, bare?: string, braced?: string, fallback = '') => {
        const name = bare ?? braced ?? ''
        // A variable that refers to itself takes its default.
        const found = Object.hasOwn(scope, name) && scope[name] !== value ? scope[name] : undefined
        return found?.slice(0, LIMITS.ruleLength) || (fallback as string)
      })
    return text.trim()
  }
  return Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, expand(value)]))
}
