// Every child_process and cluster call ends in one of two native functions, with its final environment.
import type * as ChildProcess from 'node:child_process'
import type * as Channels from 'node:diagnostics_channel'
import type * as Events from 'node:events'
import { commandText } from '../../../protocol/command-text.js'
import { testOf } from '../../../protocol/spawn-chain.js'
import type { Environment } from '../../../protocol/environment.js'
import { apply, builtin, noPrototype, realEnv, windows, type Members } from '../../../system/builtins.js'
import { toPath } from '../../../system/bytes.js'
import { keepCompiledCode } from '../../../system/compiled-code.js'
import { INTERNAL_MODULES, nativeBinding, ownerOfHandle } from '../../../system/internals/bindings.js'
import { whenLoaded } from '../../../system/internals/loads.js'
import { parsePairs, toPairs } from '../../../system/pairs.js'
import { patch, type Callable } from '../../../system/patch.js'
import { keepSpawnSync } from '../../../system/programs.js'
import { spawnsLeftAlone } from '../../../system/unfenced.js'
import type { PreparedLaunch } from '../../children.js'
import type { Guard, Host } from '../host.js'
import { prepareSpawn } from '../launches.js'

/** The options of the native functions. */
interface NativeLaunch {
  file: string
  args?: string[]
  envPairs?: string[]
  cwd?: string
  uid?: number
}

type Prepare = (launch: NativeLaunch) => PreparedLaunch<Error> | undefined

const UV_EACCES = windows ? -4092 : -13

export const spawnGuard: Guard = { install: guardSpawns }

function guardSpawns(host: Host): void {
  const prepare: Prepare = given => {
    const { file, args, envPairs, cwd, uid } = noPrototype({ ...given })
    // Node takes numbers and the like as arguments too.
    const words = Array.from(args ?? [], String)
    const prepared = prepareSpawn(host, {
      file,
      args: words,
      env: envPairs ? parsePairs(envPairs) : { ...realEnv },
      cwd: cwd || '.',
      uid: typeof uid === 'number' ? uid : undefined,
    })
    if (prepared) keepCompiledCode(prepared.onEnd ? 'spawned another program' : 'spawned Node')
    return prepared
  }

  whenLoaded('child_process', keepSpawnSync)
  whenLoaded(INTERNAL_MODULES.spawning, () => {
    const [sync, async] = [nativeBinding('spawn_sync'), nativeBinding('process_wrap')]
    if (!sync || !async) return whenLoaded('child_process', () => guardPublicSpawns(prepare))
    patch(sync, 'spawn', spawnWrapper(prepare, NATIVE_SYNC))
    patch((async.Process as typeof Object).prototype, 'spawn', original => {
      const spawn = spawnWrapper(prepare, NATIVE_ASYNC)(original)
      return function (...args) {
        const result = apply(spawn, this, args)
        if (!host.enforcer.runs[0]?.start.first && result === 0) followChild(host, this as Members, args)
        return result
      }
    })
  })

  if (!('execve' in process)) return
  // The channel is told of the final environment, even if the function was captured before the hook.
  builtin<typeof Channels>('diagnostics_channel').subscribe('process.execve', message => {
    const { execPath: file, args, env } = message as { execPath: string; args: string[]; env: string[] }
    const prepared = prepare({ file, args, envPairs: env })
    if (prepared) env.splice(0, env.length, ...toPairs(prepared.env))
  })
}

/** Off Linux nothing else tells that a process is the run's own, or that it has outlived the run. */
function followChild(host: Host, handle: Members, [first, second]: unknown[]): void {
  const [child, onexit] = [handle.pid as number, handle.onexit as Callable]
  host.children.add(child)
  if (spawnsLeftAlone() === 'ours') return
  const chain = host.childChain(undefined)
  const command = commandText(Array.from((first as NativeLaunch).args ?? (second as string[] | undefined) ?? [], String))
  host.enforcer.tell({ type: 'child', pid: child, child: { command, spawnedAt: chain.sites, ...testOf(chain) } })
  handle.onexit = function (this: unknown, ...args: unknown[]) {
    host.enforcer.tell({ type: 'child', pid: child })
    return apply(onexit, this, args)
  }
}

/** What differs between the spawn functions: how to fail a call, and how to learn that the child has ended. */
interface SpawnKind {
  /** `failToStart` makes a native call that is sure to fail. */
  refuse(self: Members, error: Error, failToStart: () => void): unknown
  run(self: Members, start: () => unknown, onEnd: () => void): unknown
}

const NATIVE_SYNC: SpawnKind = {
  refuse(_, error) {
    // Node reads an errno here, and stores an error in its place.
    let converted = false
    const get = (): unknown => (converted ? error : UV_EACCES)
    return Object.defineProperty(
      { status: null, signal: null, output: null, pid: 0 },
      'error',
      noPrototype({ enumerable: true, get, set: () => (converted = true) }),
    )
  },
  run(_, start, onEnd) {
    const result = start()
    onEnd()
    return result
  },
}

const NATIVE_ASYNC: SpawnKind = {
  refuse(handle, { message, code, rule, path }: Error & Members, failToStart) {
    // Node expects the child's pipes to be open even after a failure.
    failToStart()
    const child = ownerOfHandle(handle) as Events.EventEmitter | undefined
    child?.once(builtin<typeof Events>('events').errorMonitor, (error: Error) => Object.assign(error, { message, code, rule, path }))
    return UV_EACCES
  },
  run(handle, start, onEnd) {
    const onexit = handle.onexit as Callable
    handle.onexit = function (this: unknown, ...args: unknown[]) {
      onEnd()
      return apply(onexit, this, args)
    }
    return start()
  },
}

const PUBLIC_ASYNC: SpawnKind = {
  refuse(_, error) {
    throw error
  },
  run: (_, start) => start(),
}

function spawnWrapper(prepare: Prepare, kind: SpawnKind): (original: Callable) => Callable {
  return original =>
    function (...given) {
      // Node 26 passes the options by position.
      const [first, args, cwd, envPairs, , , uid] = given
      const byName = typeof first === 'object' && first !== null
      const prepared = prepare(byName ? (first as NativeLaunch) : ({ file: first, args, cwd, envPairs, uid } as NativeLaunch))
      if (!prepared) return apply(original, this, given)
      const changes = { args: prepared.args, envPairs: toPairs(prepared.env) }
      const start = (file = byName ? (first as NativeLaunch).file : first): unknown => {
        // The copy keeps the options' prototype. With a plain one, a polluted Object.prototype would add options of its own.
        const fenced = byName
          ? given.with(0, Object.setPrototypeOf({ ...first, ...changes, file }, Object.getPrototypeOf(first) as object | null))
          : given.with(0, file).with(1, changes.args).with(3, changes.envPairs)
        return apply(original, this, fenced)
      }
      if (prepared.refusal) return kind.refuse(this as Members, prepared.refusal, () => start('/'))
      return prepared.onEnd ? kind.run(this as Members, start, prepared.onEnd) : start()
    }
}

/** The fallback if the bindings are missing. The asynchronous functions share one public method, but the synchronous ones don't. */
function guardPublicSpawns(prepare: Prepare): void {
  const childProcess = builtin<typeof ChildProcess>('child_process')
  patch(childProcess.ChildProcess.prototype, 'spawn', spawnWrapper(prepare, PUBLIC_ASYNC))
  for (const name of ['spawnSync', 'execFileSync', 'execSync']) {
    patch(childProcess, name, original => {
      return function (file, ...rest) {
        const at = name !== 'execSync' && (Array.isArray(rest[0]) || (rest[0] == null && rest.length > 1)) ? 1 : 0
        const options = (rest[at] ?? {}) as { env?: Environment; uid?: number; shell?: unknown; cwd?: unknown }
        if (typeof file !== 'string' || typeof options !== 'object') return apply(original, this, [file, ...rest])
        const words = [file, ...(at === 1 ? ((rest[0] ?? []) as string[]) : [])]
        const command = name === 'execSync' || options.shell ? { file: 'sh', args: ['sh', '-c', words.join(' ')] } : { file, args: words }
        const prepared = prepare({ ...command, envPairs: toPairs(options.env ?? process.env), uid: options.uid, cwd: toPath(options.cwd) })
        if (prepared?.refusal) throw prepared.refusal
        return apply(original, this, prepared ? [file, ...rest.slice(0, at), { ...options, env: prepared.env }] : [file, ...rest])
      }
    })
  }
}
