// The ways in which a Bun program starts other code. Bun's `child_process` ends in its two spawn functions.
import type { Environment } from '../../../protocol/environment.js'
import { toPath } from '../../../system/bytes.js'
import { apply, builtin, pid, realEnv, type Members } from '../../../system/builtins.js'
import { parsePairs, toPairs } from '../../../system/pairs.js'
import { beforeCall, patch, patchClass, type Callable } from '../../../system/patch.js'
import type { Guard, Host } from '../../node/host.js'
import { prepareSpawn } from '../../node/launches.js'
import { noteIfUnseen } from '../../unseen.js'
import { attemptToWrite } from '../bun-file.js'
import { bunPreload } from '../layer.js'

/** These members write where no call can be wrapped. A test fails when Bun has a member that nobody has looked at. */
export const UNSEEN_MEMBERS = ['$', 'cron', 'secrets', 'WebView', 'openInEditor']

interface SpawnOptions {
  cmd?: unknown
  env?: Environment
  cwd?: unknown
  stdio?: unknown[]
  stdout?: unknown
  stderr?: unknown
}

export const bunSpawnGuard: Guard = { install: guardSpawns }

function guardSpawns(host: Host): void {
  const bun = (globalThis as Members).Bun as Members
  // Without an `env`, Bun gives a child the environment that this process was started with.
  const initialEnv = { ...realEnv }
  for (const name of ['spawn', 'spawnSync']) {
    patch(bun, name, original => {
      return function (...given) {
        const [first, second] = given
        const options = (Array.isArray(first) ? { ...(second as object), cmd: first } : { ...(first as object) }) as SpawnOptions
        if (!Array.isArray(options.cmd)) return apply(original, this, given)
        const { stdio, stdout, stderr } = options
        for (const output of [stdout, stderr, stdio?.[1], stdio?.[2]])
          if (output instanceof Blob) host.submitOrThrow(attemptToWrite(output))
        const args = options.cmd.map(String)
        const prepared = prepareSpawn(host, {
          file: args[0] ?? '',
          args,
          env: options.env ?? initialEnv,
          cwd: toPath(options.cwd) || '.',
          uid: undefined,
        })
        if (prepared?.refusal) throw prepared.refusal
        const fenced = prepared && { ...options, cmd: prepared.args, env: parsePairs(toPairs(prepared.env)) }
        const child = apply(original, this, fenced ? [fenced] : given) as { exited?: Promise<unknown> }
        if (name === 'spawnSync') prepared?.onEnd?.()
        else if (prepared?.onEnd) child.exited?.then(prepared.onEnd, prepared.onEnd)
        return child
      }
    })
  }
  noteUnseenMembers(bun, host)
}

/** Bun's shell and a few other members write by themselves, so a use is listed like any program that the hook can't see into. */
function noteUnseenMembers(bun: Members, host: Host): void {
  for (const name of UNSEEN_MEMBERS.filter(member => member in bun)) {
    const note = ([first]: unknown[]): void => {
      const args = ['', Array.isArray(first) ? first.join('…') : '']
      const launch = { file: `Bun.${name}`, args, env: realEnv, cwd: '.', uid: undefined }
      noteIfUnseen(host.enforcer, launch, host.childChain(pid))
    }
    if (name === 'secrets') for (const method of ['set', 'delete']) beforeCall(bun[name] as object, method, note)
    else {
      const traps: ProxyHandler<Callable> = {
        apply: (target, self, args) => (note(args), apply(target, self, args)),
        construct: (target, args, newTarget) => (note(args), Reflect.construct(target, args, newTarget) as object),
      }
      Reflect.set(bun, name, new Proxy(bun[name] as Callable, traps))
    }
  }
}

/** A Worker does not read BUN_OPTIONS, but takes preloads of its own. */
export const bunWorkerGuard: Guard = { install: guardWorkers }

function guardWorkers(host: Host): void {
  for (const owner of [globalThis, builtin<object>('worker_threads')]) {
    patchClass(owner, 'Worker', ([script, given, ...rest], build) => {
      const options = (given ?? {}) as { preload?: string | string[] }
      host.passToThread('')
      return build([script, { ...options, preload: [bunPreload(), options.preload ?? []].flat() }, ...rest])
    })
  }
}
