// What an entry point does: begin a run in this process, or leave it in the one that it is already part of.
import type * as Os from 'node:os'
import { GuiltyTests } from '../adapters/guilty-tests.js'
import { HOOK_LAYERS } from '../layers/hooks.js'
import { findInheritance, isMainThread, type Inheritance } from '../layers/node/inheritance.js'
import { installHook } from '../layers/node/install.js'
import { nodeLayer } from '../layers/node/layer.js'
import { HANDOVER_VARIABLE, redirectVariables, type Environment } from '../protocol/environment.js'
import { hasFence, installedFence, unsupported, type Fence } from '../protocol/fence.js'
import { argumentsWithout, isEntryPoint, namesEntryPoint, optionsWithout } from '../protocol/node-options.js'
import type { Mode } from '../protocol/run.js'
import { headersIn, VersionMismatch } from '../protocol/token.js'
import { printable } from '../report/escape.js'
import { printLive } from '../run/live.js'
import { startRun, withoutShadow, type RootState } from '../run/start.js'
import { SetupError } from '../settings/error.js'
import { loadSettings } from '../settings/settings.js'
import { builtin, nodeModule, pid, realEnv, windows } from '../system/builtins.js'
import { stop } from '../system/output.js'
import { patch } from '../system/patch.js'
import { RootExit } from './exit.js'
import { loadState } from './watcher.js'

export interface EntryOptions {
  mode?: Mode
  /** The global object and the environment of the code that asks. Under jest they are not the process's own. */
  global: object
  env: Environment
  /** It is a runner's adapter, which also fails guilty tests. */
  isAdapter?: boolean
}

/** Set if this thread is a root. */
let rootExit: RootExit | undefined

export function enter(options: EntryOptions): void {
  try {
    enterRun(options)
    nodeModule().syncBuiltinESMExports()
  } catch (error) {
    if (!(error instanceof SetupError || error instanceof VersionMismatch)) throw error
    stop(printable(error.message))
  }
}

/** A runner never looks at how its workers exit, and may kill them. */
const isRunnersWorker = (): boolean =>
  !isMainThread() || (process.send !== undefined && ['VITEST', 'JEST_WORKER_ID', 'MOCHA_WORKER_ID', 'AVA_PATH'].some(name => realEnv[name]))

function enterRun({ mode, global, env, isAdapter }: EntryOptions): void {
  const named = namesEntryPoint(realEnv.NODE_OPTIONS, process.execArgv)
  // Any version's hook will do for a process that only asks to be fenced.
  if (hasFence() && !named && mode === undefined && !isAdapter && !rootExit) return
  const whyNoRoot = HOOK_LAYERS.map(layer => layer.whyNoRoot?.()).find(Boolean)
  if (whyNoRoot) return hasFence() ? undefined : stop(whyNoRoot)
  const inheritance = findInheritance()
  const outer = installedFence()?.token ?? inheritance?.token
  if (!installedFence()?.isRoot && (outer === undefined || beginsNestedRun(outer, named, mode))) beginRun(outer, mode, inheritance)
  const fence = installedFence() ?? (inheritance && installHook(inheritance, false))
  if (!fence) return
  Object.assign(env, redirectVariables(env, headersIn(fence.token)))
  const workerRoot = isRunnersWorker() ? rootExit : undefined
  const isFollowed = fence.watchTests(global, isAdapter || workerRoot ? new GuiltyTests(fence, workerRoot) : undefined)
  // Only jest and vitest's vm pools give a set-up file another global object than the process's own.
  const runner = env.VITEST_POOL_ID === undefined ? global !== globalThis && 'jest' : 'vitest'
  if (isAdapter && runner && !isFollowed) throw new Error(`writefence: ${unsupported(runner)}`)
}

/** A set-up file that imports an entry point runs in every test process, and is no new run unless it changes the mode. */
function beginsNestedRun(outer: string, named: boolean, mode: Mode | undefined): boolean {
  return isMainThread() && (named || (mode !== undefined && mode !== headersIn(outer).at(-1)?.mode))
}

function beginRun(outer: string | undefined, mode: Mode | undefined, inheritance: Inheritance | undefined): void {
  let settings = loadSettings({ ...realEnv }, { values: { mode } })
  if (settings.mode === 'shadow') settings = withoutShadow(settings, 'it needs `writefence run`')
  // Each of a runner's workers or files is a root here, and would be blamed for what those beside it do.
  const isWorker = isRunnersWorker() || realEnv.NODE_TEST_CONTEXT !== undefined
  if (isWorker && settings.verify === 'fail') settings.verify = 'warn'
  const state = startRun(settings, { outer, isWorker })
  actAsRoot(installedFence() ?? installHook({ token: state.token, chain: inheritance?.chain }, false), state)
  // Descendants get our own flag in place of the entry point, which would make each of them a root.
  const options = nodeLayer.variables({ NODE_OPTIONS: optionsWithout(realEnv.NODE_OPTIONS, isEntryPoint) }, state.header)
  Object.assign(realEnv, options, redirectVariables(realEnv, [state.header]))
  process.execArgv.splice(0, Infinity, ...argumentsWithout(process.execArgv, isEntryPoint))
  // A thread has its own copy of the environment, which `os.homedir()` does not read.
  if (settings.home === 'scratch' && !isMainThread())
    patch(builtin<typeof Os>('os'), 'homedir', () => () => realEnv[windows ? 'USERPROFILE' : 'HOME'])
}

function actAsRoot(fence: Fence, state: RootState): void {
  rootExit = new RootExit(state)
  fence.becomeRoot(state.token, rootExit.onActivity)
  printLive(state)
}

/** Carries on the run of a root that has replaced itself with this Node. */
export function takeOver(): void {
  const state = loadState(realEnv[HANDOVER_VARIABLE] ?? '')
  delete realEnv[HANDOVER_VARIABLE]
  const fence = installedFence()
  if (fence && state?.header.root.pid === pid) actAsRoot(fence, state)
}
