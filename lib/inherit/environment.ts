import { hookFlag, tokenIn, withHook } from './node-options.js'
import { decodeHeader, extendsToken, RUN_SEPARATOR, type RunHeader } from './token.js'

export type Environment = Record<string, string | undefined>

/** A second copy of the token, for a nested run that a shell line starts by overwriting NODE_OPTIONS. */
export const RUN_VARIABLE = 'WRITEFENCE_RUN'
export const TRAIL_VARIABLE = 'WRITEFENCE_TRAIL'
/** Set by a root that replaces itself with another Node, which is to finish the run. */
export const HANDOVER_VARIABLE = 'WRITEFENCE_HANDOVER'

export const headersIn = (token: string): RunHeader[] => token.split(RUN_SEPARATOR).map(decodeHeader)

export function inheritedToken(env: Environment): string | undefined {
  const { NODE_OPTIONS, [RUN_VARIABLE]: inVariable } = env
  // The two nearly always agree, and seeing that is cheaper than parsing the options.
  if (inVariable && NODE_OPTIONS?.includes(`/writefence~${inVariable}/`)) return inVariable
  const inOptions = tokenIn(NODE_OPTIONS)
  return inOptions !== undefined && !extendsToken(inVariable, inOptions) ? inOptions : inVariable || undefined
}

/** The variables to set so that a Node started with `env` joins the runs in `token`. */
export function fenceVariables(env: Environment, token: string): Environment {
  const flag = hookFlag(__dirname, token)
  // Most environments are inherited, and need no parsing.
  if (env.NODE_OPTIONS === flag) return { ...redirectVariables(env, headersIn(token)), NODE_OPTIONS: flag, [RUN_VARIABLE]: token }
  // A `writefence run` in this process has already added its own run to ours.
  const carried = tokenIn(env.NODE_OPTIONS)
  const whole = extendsToken(carried, token) ? carried : token
  return {
    ...redirectVariables(env, headersIn(whole)),
    NODE_OPTIONS: withHook(env.NODE_OPTIONS, hookFlag(__dirname, whole)),
    [RUN_VARIABLE]: whole,
  }
}

/** Each redirected variable that is missing or still has its value from before the run. */
export function redirectVariables(env: Environment, headers: RunHeader[]): Environment {
  const changes: Environment = {}
  for (const { name, copy, launch } of headers.flatMap(header => header.redirects)) {
    const value = changes[name] ?? env[name]
    if (value === undefined || value === launch) changes[name] = copy
  }
  return changes
}

export function parsePairs(pairs: string[]): Environment {
  const env = Object.create(null) as Environment
  for (const pair of pairs) {
    // On Windows a name may begin with `=`.
    const equals = pair.indexOf('=', 1)
    if (equals > 0) env[pair.slice(0, equals)] ??= pair.slice(equals + 1)
  }
  return env
}

export function toPairs(env: Environment): string[] {
  return Object.keys(env).flatMap(name => (env[name] === undefined ? [] : `${name}=${env[name]}`))
}
