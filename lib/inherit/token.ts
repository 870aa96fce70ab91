// How a run reaches its processes: as text in the environment. No file is needed, so the rules hold
// after a test has emptied the temp folder, and in a daemon that outlives the run.
import type * as Zlib from 'node:zlib'
import { type Rule } from '../policy/rules.js'
import { builtin, parseJson, toJson } from '../system/intrinsics.js'

export type Mode = 'strict' | 'audit'
export type Reads = 'ignore' | 'report' | 'block'

export interface Redirect {
  name: string
  copy: string
  /** The variable's value when the run began. */
  launch?: string
}

/** What every process knows of a run, apart from its rules. */
export interface RunHeader {
  id: string
  mode: Mode
  reads: Reads
  /** The kernel layer is watching. */
  kernel: boolean
  /** The folder that relative rules would be anchored at. */
  project: string
  homes: string[]
  /** The run's private folder. */
  folder: string
  /** The root, its descriptor of the journal, and the journal's inode. */
  root: { pid: number; fd: number; ino: number }
  /** When the run began, by the file system's clock. */
  started: number
  log?: string
  redirects: Redirect[]
}

/** Runs are joined by this in a token, outermost first. */
export const RUN_SEPARATOR = '~'

/** Loading zlib costs more than carrying this much. */
const COMPRESS_FROM = 12_000

export function encodeRun(header: RunHeader, rules: Rule[]): string {
  const json = Buffer.from(toJson(rules))
  const body =
    json.length < COMPRESS_FROM
      ? `j${json.toString('base64url')}`
      : `z${builtin<typeof Zlib>('zlib').deflateRawSync(json).toString('base64url')}`
  return `${Buffer.from(toJson(header)).toString('base64url')}.${body}`
}

export function decodeHeader(encoded: string): RunHeader {
  return parseJson(Buffer.from(encoded.slice(0, encoded.indexOf('.')), 'base64').toString()) as RunHeader
}

export function decodeRules(encoded: string): Rule[] {
  const start = encoded.indexOf('.') + 1
  const body = Buffer.from(encoded.slice(start + 1), 'base64')
  return parseJson((encoded[start] === 'z' ? builtin<typeof Zlib>('zlib').inflateRawSync(body) : body).toString()) as Rule[]
}

/** Whether `token` holds all the runs of `outer`. */
export function extendsToken(token: string | undefined, outer: string): token is string {
  return token !== undefined && (token === outer || token.startsWith(outer + RUN_SEPARATOR))
}
