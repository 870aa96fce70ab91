// What every layer does when its program starts another: it passes on the run, and notes a program that it can't see into.
import type { Enforcer } from '../engine/enforcer.js'
import { tellRoot } from '../journal/messages.js'
import { envFileVariables } from '../launch/env-file.js'
import { commandLine, forbidsHook, isNode, isOnlyNode, shellScript, UNDER_PERMISSIONS, whyHookIsDropped } from '../launch/escapes.js'
import { simpleCommands } from '../launch/shell-words.js'
import { commandText } from '../protocol/command-text.js'
import { CHAIN_VARIABLE, type Environment } from '../protocol/environment.js'
import { isHook, optionsWithout } from '../protocol/node-options.js'
import { LEVELS } from '../protocol/record.js'
import { encodeChain, testOf, type SpawnChain } from '../protocol/spawn-chain.js'
import { headersIn } from '../protocol/token.js'
import { bare, hrtime, now, pid, windows } from '../system/intrinsics.js'
import { basename } from '../system/paths.js'
import { fenceVariables } from './hooks.js'

export interface ChildLaunch {
  file: string
  /** With the program's own name first. */
  args: string[]
  env: Environment
  cwd: string
  uid: number | undefined
}

/** The child's whole environment. */
export function childEnvironment(launch: ChildLaunch, token: string, chain: SpawnChain): Environment {
  const env: Environment = bare({ ...launch.env })
  if (windows)
    for (const name of ['NODE_OPTIONS', 'PYTHONPATH', ...headersIn(token).flatMap(run => run.redirects.map(({ name }) => name))])
      respell(env, name)
  if (launch.args.some(arg => arg.includes('--env-file'))) takeOptionsFromEnvFile(launch, env)
  const forbidden = forbidsHook(launch.file, launch.args, env.NODE_OPTIONS)
  Object.assign(env, fenceVariables(env, token), { [CHAIN_VARIABLE]: encodeChain(chain) })
  if (forbidden) env.NODE_OPTIONS = optionsWithout(env.NODE_OPTIONS, isHook) || undefined
  return env
}

/** Windows ignores the case of a variable's name, so another spelling would compete with ours. */
function respell(env: Environment, name: string): void {
  for (const key of Object.keys(env).filter(other => other !== name && other.toUpperCase() === name.toUpperCase())) {
    env[name] ??= env[key]
    env[key] = undefined
  }
}

/** Node takes NODE_OPTIONS from `--env-file` only if the variable is not set, and we are about to set it. */
function takeOptionsFromEnvFile({ file, args, cwd }: ChildLaunch, env: Environment): void {
  const script = shellScript(file, args)
  const { commands, whole } = script === undefined ? { commands: [[file, ...args.slice(1)]], whole: true } : simpleCommands(script)
  const [words = []] = commands
  if (!whole || commands.length !== 1 || !isNode(words[0] ?? '') || optionsWithout(env.NODE_OPTIONS, isHook) !== '') return
  const options = envFileVariables(words, cwd).NODE_OPTIONS
  if (options) env.NODE_OPTIONS = `${env.NODE_OPTIONS ?? ''} ${options}`
}

const MAX_PROGRAMS = 1000
/** With these options Node writes files from its native code. */
const WRITES_BY_ITSELF = /^--(?:(?:cpu-|heap-)?prof|heapsnapshot|report-|trace-event|redirect-warnings|localstorage-file|build-snapshot)/

/** Records the programs that run out of the hook's sight. If a protected file changes with no write seen, they are the suspects. */
export class UnseenPrograms {
  private readonly logged = new Set<string>()

  /** Gives a function to call when the program has ended, if it is one of them. `hookless` says that the hook was left out on request. */
  started(enforcer: Enforcer, launch: ChildLaunch, chain: SpawnChain, hookless = false): (() => void) | undefined {
    const { file, args, env, uid } = launch
    const otherUser = uid !== undefined && uid !== 0 && uid !== process.getuid?.()
    const forbidden = forbidsHook(file, args, env.NODE_OPTIONS)
    if (args.some(arg => WRITES_BY_ITSELF.test(arg))) enforcer.expectUnseen()
    if (isNode(file) && !forbidden && !otherUser && !hookless) return undefined
    const line = isNode(file) ? 'node ' : commandLine(file, args)
    const escape = forbidden ? UNDER_PERMISSIONS : whyHookIsDropped(line)?.concat(', so a Node that it starts runs without the hook')
    const warning = escape ?? (otherUser ? "runs as another user, so the hook stops its writes but can't record them" : undefined)
    // The kernel layer sees them all.
    const runs = otherUser && !escape ? enforcer.runs : enforcer.partlySeen
    if ((!warning && !hookless && isOnlyNode(line)) || runs.length === 0) return undefined
    enforcer.expectUnseen()

    // The log gets each program once. The journal gets every start and end.
    const key = warning ? line + warning + chain.sites.join() : line.trim().split(/\s/, 1).join()
    if (this.logged.size >= MAX_PROGRAMS) this.logged.clear()
    const isNew = !this.logged.has(key) && (hookless || warning !== undefined || !isGuarded(file, args))
    if (isNew) this.logged.add(key)
    const draft = {
      event: 'spawn',
      op: 'spawn',
      command: commandText([basename(file), ...args.slice(1)]),
      spawnedAt: chain.sites,
      ...testOf(chain),
      msg: warning ? `this command ${warning}` : "started a program that the hook can't see into",
    } as const
    const id = `${pid}.${hrtime().join('.')}`
    if (isNew) enforcer.note({ level: warning ? LEVELS.warn : LEVELS.info, ...draft }, runs)
    for (const run of runs)
      tellRoot(run, { type: 'started', key: id, time: now(), command: draft.command, spawnedAt: chain.sites, test: draft.test })
    return () => runs.forEach(run => tellRoot(run, { type: 'ended', key: id, time: now() }))
  }
}

/** Python and Bun load a guard, unless Python is told to ignore its environment or its site. */
function isGuarded(file: string, [, ...args]: string[]): boolean {
  const options = args.slice(
    0,
    Math.max(
      0,
      args.findIndex(arg => !arg.startsWith('-')),
    ) || undefined,
  )
  return (
    /^bun(?:\.exe)?$/.test(basename(file)) ||
    (/^python[\d.]*(?:\.exe)?$/.test(basename(file)) && !options.some(arg => /^-[a-zA-Z]*[IES]/.test(arg)))
  )
}
