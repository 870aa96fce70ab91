// The variables through which a run reaches a new process.
import { noPrototype, windows } from '../system/builtins.js'
import { fingerprint } from '../system/bytes.js'
import { readOwnFile } from '../system/disk.js'
import { join } from '../system/paths.js'
import { addressIn, decodeAddress, type Address } from './address.js'
import type { RunHeader } from './run.js'
import { holdsRun, VersionMismatch } from './token.js'

export type Environment = Record<string, string | undefined>

/** Holds the token, so that a process needs no file to know the rules. */
export const RUN_VARIABLE = 'WRITEFENCE_RUN'
export const CHAIN_VARIABLE = 'WRITEFENCE_TRAIL'
/** Set by a root that replaces itself with another Node, which is to finish the run. */
export const HANDOVER_VARIABLE = 'WRITEFENCE_HANDOVER'

/** A variable holds 128 KiB on Linux and 32 KiB on Windows. A longer token is read from its file. */
const LONGEST_VARIABLE = windows ? 28_000 : 112 * 1024

/** The token of the run that a process with this environment is part of. */
export function inheritedToken(env: Environment): string | undefined {
  const token = env[RUN_VARIABLE] || undefined
  const text = addressIn(env.NODE_OPTIONS)
  if (text === undefined) return token
  const address = decodeAddress(text)
  if (!address) throw new VersionMismatch('0.1.0')
  // A parent such as Turborepo passes on NODE_OPTIONS and drops the other variables.
  return token !== undefined && holdsRun(token, address.id) ? token : (readToken(address) ?? token)
}

export const tokenPath = (folder: string): string => join(folder, 'token')

export function readToken({ id, folder, pid: root, fd }: Address): string | undefined {
  for (const file of [tokenPath(folder), `/proc/${root}/fd/${fd}`]) {
    const token = readOwnFile(file)?.toString()
    // The last line break shows that the file was written whole.
    if (token?.endsWith('\n') && holdsRun(token, id)) return token.trim()
  }
  return undefined
}

export const tokenVariable = (token: string): Environment => ({ [RUN_VARIABLE]: token.length > LONGEST_VARIABLE ? undefined : token })

/** These hold a folder that nearly every path lies in, or are a package manager's own. */
const TOO_GENERAL = /^(?:HOME|USERPROFILE|PWD|OLDPWD|INIT_CWD|PROJECT_CWD|PATH|TMPDIR|TMP|TEMP|_|npm_.*|WRITEFENCE_.*)$/i

/** A plain word, like the `test` in NODE_ENV, is a folder's name only if the variable's own name says so. */
export function mayHoldPath(name: string, value: string): boolean {
  return !TOO_GENERAL.test(name) && !/^\.?\.?$/.test(value) && (/[./\\]/.test(value) || /DIR|PATH|FILE|FOLDER|HOME|ROOT|STOR/i.test(name))
}

/** Each redirected variable that is missing, or still has its value from before the run. */
export function redirectVariables(env: Environment, headers: RunHeader[]): Environment {
  const changes: Environment = noPrototype({})
  for (const { name, value, replaces } of headers.flatMap(header => header.redirects)) {
    const current = changes[name] ?? env[name]
    if (current === undefined || fingerprint(Buffer.from(current)) === replaces) changes[name] = value
  }
  return changes
}
