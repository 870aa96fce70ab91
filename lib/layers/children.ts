// What every layer does when its program starts another: it passes on the run, and notes a program that it can't see into.
import { attemptsOf } from '../commands/attempts.js'
import type { Enforcer } from '../engine/enforcer.js'
import { envFileVariables } from '../launch/env-file.js'
import { forbidsHook, isNode } from '../launch/escapes.js'
import { commandsOf } from '../commands/shell-commands.js'
import type { Attempt } from '../policy/attempt.js'
import { CHAIN_VARIABLE, type Environment } from '../protocol/environment.js'
import { isHook, optionsWithout } from '../protocol/node-options.js'
import { encodeChain, type SpawnChain } from '../protocol/spawn-chain.js'
import { headersIn } from '../protocol/token.js'
import { noPrototype, windows } from '../system/builtins.js'
import { fenceVariables, HOOK_LAYERS } from './hooks.js'
import type { Launch } from './layer.js'
import { noteIfUnseen } from './unseen.js'

export interface PreparedLaunch<Refusal> {
  args: string[]
  /** The child's whole environment. */
  env: Environment
  /** The program must not be started. */
  refusal: Refusal | undefined
  /** To be called when the program has ended. */
  onEnd: (() => void) | undefined
}

/** `check` judges an attempt in the caller's own way. `withoutHook` says that the program has asked for a child with none of our variables. */
export function prepareLaunch<Refusal>(
  enforcer: Enforcer,
  launch: Launch,
  chain: SpawnChain,
  check: (attempt: Attempt) => Refusal | undefined,
  withoutHook = false,
): PreparedLaunch<Refusal> {
  const env = withoutHook ? withoutOurVariables(launch.env) : childEnvironment(launch, enforcer.token, chain)
  const hasHookAlone = enforcer.runsWithoutKernelLayer.length > 0
  const { commandContext } = enforcer
  // Most spawns start Node, which is no program of the table's.
  const isWorthReading = isNode(launch.file) ? commandContext.deniedPrograms.length > 0 : hasHookAlone || enforcer.watches.programs
  const commands = isWorthReading ? commandsOf(launch.file, launch.args, env, launch.cwd) : undefined
  const attempts = commands ? attemptsOf(commands, commandContext, hasHookAlone) : []
  let { args } = launch
  let refusal: Refusal | undefined
  const isFree = (attempt: Attempt): boolean => enforcer.preview(attempt).length === 0
  for (const attempt of attempts)
    if (attempt.effect === 'start' || !attempt.certainty || (attempt.certainty === 'certain' && !isFree(attempt)))
      refusal ??= check(attempt)
  for (const layer of hasHookAlone && !withoutHook ? HOOK_LAYERS : []) args = layer.keepLoaded?.({ ...launch, args }) ?? args
  return { args, env, refusal, onEnd: refusal ? undefined : noteIfUnseen(enforcer, launch, chain, { withoutHook, commands, attempts }) }
}

function withoutOurVariables(given: Environment): Environment {
  const env = noPrototype({ ...given, NODE_OPTIONS: optionsWithout(given.NODE_OPTIONS, isHook) || undefined })
  for (const layer of HOOK_LAYERS) layer.hide?.(env)
  return env
}

function childEnvironment(launch: Launch, token: string, chain: SpawnChain): Environment {
  const env: Environment = noPrototype({ ...launch.env })
  if (windows) {
    for (const { loaderVariable } of HOOK_LAYERS) if (loaderVariable) normaliseCase(env, loaderVariable)
    for (const { name } of headersIn(token).flatMap(run => run.redirects)) normaliseCase(env, name)
  }
  if (launch.args.some(arg => arg.includes('--env-file'))) takeOptionsFromEnvFile(launch, env)
  const forbidden = forbidsHook(launch.file, launch.args, env.NODE_OPTIONS)
  Object.assign(env, fenceVariables(env, token), { [CHAIN_VARIABLE]: encodeChain(chain) })
  if (forbidden) env.NODE_OPTIONS = optionsWithout(env.NODE_OPTIONS, isHook) || undefined
  return env
}

/** Windows ignores the case of a variable's name, so another spelling would compete with ours. */
function normaliseCase(env: Environment, name: string): void {
  for (const key of Object.keys(env).filter(other => other !== name && other.toUpperCase() === name.toUpperCase())) {
    env[name] ??= env[key]
    env[key] = undefined
  }
}

/** Node takes NODE_OPTIONS from `--env-file` only if the variable is not set, and we are about to set it. */
function takeOptionsFromEnvFile({ file, args, cwd }: Launch, env: Environment): void {
  const commands = commandsOf(file, args, env, cwd)
  const words = commands[0]?.words ?? []
  if (commands.length !== 1 || !isNode(words[0] ?? '') || optionsWithout(env.NODE_OPTIONS, isHook) !== '') return
  const options = envFileVariables(words, cwd).NODE_OPTIONS
  if (options) env.NODE_OPTIONS = `${env.NODE_OPTIONS ?? ''} ${options}`
}
