// Every child_process and cluster call ends in one of two native functions, with its final environment.
import type * as ChildProcess from 'node:child_process'
import type * as Channels from 'node:diagnostics_channel'
import { fenceVariables, parsePairs, toPairs, TRAIL_VARIABLE, type Environment } from '../inherit/environment.js'
import { barsHook, commandLine, hookDropper, isNode, isOnlyNode, UNDER_PERMISSIONS } from '../inherit/escapes.js'
import { argumentsWithout, isEntryPoint, isHook, optionsWithout } from '../inherit/node-options.js'
import { extendTrail } from '../inherit/trail.js'
import { commandText, LEVELS } from '../journal/record.js'
import { basename } from '../policy/paths.js'
import { apply, builtin, nativeBinding, pid, realEnv, windows } from '../system/intrinsics.js'
import { patch, type Callable } from '../system/patch.js'
import { spawnSites } from './callers.js'
import { type Gate } from './gate.js'
import { whenLoaded } from './loads.js'

interface Launch {
  file: string
  args?: string[]
  envPairs?: string[]
  uid?: number
}

const MAX_PROGRAMS = 200

export function guardSpawns(gate: Gate): void {
  const noted = new Set<string>()

  function fenced<Given extends Launch>(launch: Given): Given {
    const env = launch.envPairs ? parsePairs(launch.envPairs) : { ...realEnv }
    if (windows) useCapitals(env, 'NODE_OPTIONS')
    // Node takes numbers and the like too.
    const args = Array.from(launch.args ?? [], String)
    const sites = spawnSites()
    const barred = barsHook(launch.file, args, env.NODE_OPTIONS)
    Object.assign(env, fenceVariables(env, gate.runs.token), { [TRAIL_VARIABLE]: extendTrail(gate.trail, pid, sites) })
    if (barred) env.NODE_OPTIONS = optionsWithout(env.NODE_OPTIONS, isHook) || undefined
    noteUnseen({ ...launch, args }, barred, sites)
    // From Node 24 on, `node --test` repeats its own preloads as each file's arguments. That is no new run.
    const echoes = env.NODE_TEST_CONTEXT !== undefined && env.NODE_TEST_CONTEXT !== realEnv.NODE_TEST_CONTEXT && args.some(isEchoedOption)
    return {
      ...launch,
      args: echoes ? argumentsWithout(args, module => isEntryPoint(module) || isHook(module)) : launch.args,
      envPairs: toPairs(env),
    }
  }

  function noteUnseen({ file, args = [], uid }: Launch, barred: boolean, sites: string[]): void {
    const otherUser = typeof uid === 'number' && uid !== 0 && uid !== process.getuid?.()
    if (isNode(file) && !barred && !otherUser) return
    const line = isNode(file) ? 'node ' : commandLine(file, args)
    const escape = barred ? UNDER_PERMISSIONS : hookDropper(line)?.concat(', so a Node that it starts runs without the hook')
    const warning = escape ?? (otherUser ? "runs as another user, so the hook stops its writes but can't record them" : undefined)
    const key = warning ? line + warning + sites.join() : line.trim().split(/\s/, 1).join()
    if ((!warning && isOnlyNode(line)) || noted.has(key) || noted.size >= MAX_PROGRAMS) return
    noted.add(key)
    const command = commandText([basename(file), ...args.slice(1)])
    const msg = warning ? `this command ${warning}` : "started a program that the hook can't see into"
    const spawnedAt = [...sites, ...gate.trail.sites]
    // The kernel layer sees them all.
    gate.runs.note(
      { level: warning ? LEVELS.warn : LEVELS.info, event: 'spawn', layer: 'hook', op: 'spawn', command, spawnedAt, msg },
      run => !run.kernel || (otherUser && !escape),
    )
  }

  const withOptions = (original: Callable): Callable =>
    function (...args) {
      if (typeof args[0] === 'object' && args[0] !== null) return apply(original, this, [fenced(args[0] as Launch), ...args.slice(1)])
      // Node 26 passes the options by position.
      const [file, argv, cwd, envPairs, stdio, flags, uid, ...rest] = args
      const launch = fenced({ file, args: argv, envPairs, uid } as Launch)
      return apply(original, this, [file, launch.args, cwd, launch.envPairs, stdio, flags, uid, ...rest])
    }

  whenLoaded('internal/child_process', () => {
    const [sync, async] = [nativeBinding('spawn_sync'), nativeBinding('process_wrap')]
    if (!sync || !async) return whenLoaded('child_process', () => guardPublicSpawns(withOptions, fenced))
    patch(sync, 'spawn', withOptions)
    patch((async.Process as typeof Object).prototype, 'spawn', withOptions)
  })

  if ('execve' in process) guardExecve(fenced)
}

const isEchoedOption = (arg: string): boolean => /^--(?:require|import)=/.test(arg)

/** The channel is told of the final environment, even if the function was captured before the hook. */
function guardExecve(fenced: (launch: Launch) => Launch): void {
  builtin<typeof Channels>('diagnostics_channel').subscribe('process.execve', message => {
    const { execPath, args, env } = message as { execPath: string; args: string[]; env: string[] }
    env.splice(0, env.length, ...(fenced({ file: execPath, args, envPairs: env }).envPairs ?? []))
  })
}

/** Without the bindings. All the asynchronous functions share one method, but the synchronous ones share nothing public. */
function guardPublicSpawns(withOptions: (original: Callable) => Callable, fenced: (launch: Launch) => Launch): void {
  const childProcess = builtin<typeof ChildProcess>('child_process')
  patch(childProcess.ChildProcess.prototype, 'spawn', withOptions)
  for (const name of ['spawnSync', 'execFileSync', 'execSync']) {
    patch(childProcess, name, original => {
      return function (file, ...rest) {
        const at = name !== 'execSync' && (Array.isArray(rest[0]) || (rest[0] == null && rest.length > 1)) ? 1 : 0
        const options = (rest[at] ?? {}) as { env?: Environment; uid?: number; shell?: unknown }
        if (typeof file !== 'string' || typeof options !== 'object') return apply(original, this, [file, ...rest])
        const words = [file, ...(at === 1 ? ((rest[0] ?? []) as string[]) : [])]
        const command = name === 'execSync' || options.shell ? { file: 'sh', args: ['sh', '-c', words.join(' ')] } : { file, args: words }
        const { envPairs = [] } = fenced({ ...command, envPairs: toPairs(options.env ?? process.env), uid: options.uid })
        return apply(original, this, [file, ...rest.slice(0, at), { ...options, env: parsePairs(envPairs) }])
      }
    })
  }
}

function useCapitals(env: Environment, name: string): void {
  for (const key of Object.keys(env).filter(other => other !== name && other.toUpperCase() === name)) {
    env[name] ??= env[key]
    env[key] = undefined
  }
}
