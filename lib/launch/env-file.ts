import type * as Util from 'node:util'
import type { Environment } from '../protocol/environment.js'
import { builtin, noPrototype } from '../system/builtins.js'
import { readText } from '../system/disk.js'
import { absolute } from '../system/paths.js'
import { nodeArguments } from './escapes.js'

export const isEnvFileOption = (arg: string): boolean => /^--env-file(?:-if-exists)?(?:=|$)/.test(arg)

/** Gives the variables that a Node with this command line would read from its `--env-file` options. */
export function envFileVariables(args: string[], cwd: string): Environment {
  const files = nodeArguments(args).flatMap((arg, index, all) =>
    isEnvFileOption(arg) ? (/=(.*)/s.exec(arg)?.[1] ?? all[index + 1] ?? []) : [],
  )
  const variables: Environment = noPrototype({})
  // `parseEnv` came with Node 20.12.
  for (const file of files) Object.assign(variables, builtin<Partial<typeof Util>>('util').parseEnv?.(readText(absolute(cwd, file)) ?? ''))
  return variables
}
