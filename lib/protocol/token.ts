// The token is the text that carries a run, and the runs around it, to other processes:
//
//   PREAMBLE.VERSION~ID.HEADER.RULES~ID.HEADER.RULES        outermost run first; HEADER and RULES are JSON in base64
//
// Only this file knows that form.
import type * as Zlib from 'node:zlib'
import type { Rule } from '../policy/rules.js'
import { builtin, noPrototype, parseJson, toJson } from '../system/builtins.js'
import { fromBase64, toBase64 } from '../system/bytes.js'
import type { RunHeader } from './run.js'

export interface Run {
  header: RunHeader
  /** Most processes never write, so the rules are unpacked only when they are asked for. */
  rules(): Rule[]
}

/** It goes up whenever anything in this folder changes in a way that another installed version would misread. */
export const PROTOCOL_VERSION = 4

const ADVICE = "Two versions can't share a run: install the same version of writefence everywhere in the project."

export class VersionMismatch extends Error {
  readonly code = 'ERR_WRITEFENCE_VERSION'

  constructor(other: string) {
    super(`another version of writefence (${other}) is in use in this run. ${ADVICE}`)
  }
}

/**
 * Release 0.1.0 checks no version, and reads the start of a token as JSON in base64. When that fails, Node prints the text, or its start.
 * So the token begins with the sentence that the user of that release needs.
 * A Node too old for the hook comes through here too, and has no `base64url`. For this text, only the padding differs.
 */
const preamble = (): string => Buffer.from(`A newer writefence began this run. ${ADVICE}`).toString('base64').split('=', 1).join()

const firstPart = (): string => `${preamble()}.${PROTOCOL_VERSION}`

/** Loading zlib costs more than carrying this many bytes. */
const COMPRESS_FROM = 20_000

/** Adds a run to the token of the runs that it is nested in, if there are any. */
export function addRun(outer: string | undefined, header: RunHeader, rules: Rule[]): string {
  const json = toJson(rules)
  const body =
    json.length < COMPRESS_FROM ? `j${toBase64(json)}` : `z${builtin<typeof Zlib>('zlib').deflateRawSync(json).toString('base64url')}`
  return `${outer ?? firstPart()}~${header.id}.${toBase64(toJson(header))}.${body}`
}

let latest: { token: string; runs: Run[] } | undefined

/** The runs in a token, outermost first. */
export function runsIn(token: string): Run[] {
  if (latest?.token === token) return latest.runs
  const [head = '', ...parts] = token.split('~')
  if (!head.endsWith(`.${PROTOCOL_VERSION}`)) {
    const version = /^[\w-]+\.(\d+)$/.exec(head)?.[1]
    throw new VersionMismatch(version === undefined ? '0.1.0' : `protocol ${version}`)
  }
  const runs = parts.map(part => {
    const [, header = '', body = ''] = part.split('.')
    return { header: noPrototype(parseJson(fromBase64(header)) as RunHeader), rules: () => decodeRules(body) }
  })
  latest = { token, runs }
  return runs
}

function decodeRules(body: string): Rule[] {
  const bytes = Buffer.from(body.slice(1), 'base64')
  const json = (body.startsWith('z') ? builtin<typeof Zlib>('zlib').inflateRawSync(bytes) : bytes).toString()
  return (parseJson(json) as Rule[]).map(noPrototype)
}

export const headersIn = (token: string): RunHeader[] => runsIn(token).map(run => run.header)

/** The run that the token's holder belongs to directly. */
export const innermostRun = (token: string): Run => runsIn(token)[runsIn(token).length - 1] as Run

export const holdsRun = (token: string, id: string): boolean => token.includes(`~${id}.`)

/** Whether `token` holds all the runs of `outer`. */
export function extendsToken(token: string | undefined, outer: string): token is string {
  return token !== undefined && (token === outer || token.startsWith(`${outer}~`))
}
