// What an entry point does: begin a run in this process, or leave it in the one that it is already part of.
import { fenceVariables, HANDOVER_VARIABLE, headersIn, RUN_VARIABLE } from '../inherit/environment.js'
import { installedFence, type Fence } from '../inherit/fence.js'
import { argumentsWithout, isEntryPoint, namesEntryPoint, optionsWithout } from '../inherit/node-options.js'
import { type Mode } from '../inherit/token.js'
import { journalPath } from '../journal/journal.js'
import { join } from '../policy/paths.js'
import { plain } from '../report/escape.js'
import { printLive } from '../run/live.js'
import { startRun, type RootState } from '../run/start.js'
import { SetupError } from '../settings/error.js'
import { loadSettings } from '../settings/settings.js'
import { calls } from '../system/calls.js'
import { readText } from '../system/disk.js'
import { parseJson, pid, realEnv } from '../system/intrinsics.js'
import { constants, nodeModule } from '../system/modules.js'
import { printError } from '../system/output.js'
import { HANDOVER_FILE, ownExit } from './exit.js'
import { installHook } from './install.js'
import { findInheritance } from './preload.js'
import { isMainThread } from './threads.js'

export function enter(mode?: Mode): void {
  const inheritance = findInheritance()
  const outer = installedFence()?.token ?? inheritance?.token
  const named = namesEntryPoint(realEnv.NODE_OPTIONS, process.execArgv)
  if (installedFence()?.isRoot || (outer !== undefined && !beginsNestedRun(outer, named, mode))) {
    if (!installedFence() && inheritance) installHook(inheritance, false)
    return nodeModule().syncBuiltinESMExports()
  }
  const state = start(outer, mode)
  const fence = installedFence() ?? installHook({ token: state.token, trail: inheritance?.trail }, false)
  lead(fence, state)
  // Descendants get our own flag in place of the entry point, which would make each of them a root.
  const { [RUN_VARIABLE]: _, ...variables } = fenceVariables(
    { ...realEnv, NODE_OPTIONS: optionsWithout(realEnv.NODE_OPTIONS, isEntryPoint) },
    state.token,
  )
  Object.assign(realEnv, variables)
  process.execArgv.splice(0, Infinity, ...argumentsWithout(process.execArgv, isEntryPoint))
  nodeModule().syncBuiltinESMExports()
}

/** A setup file that imports an entry point runs in every test process, and is no new run unless it changes the mode. */
function beginsNestedRun(outer: string, named: boolean, mode: Mode | undefined): boolean {
  return isMainThread() && (named || (mode !== undefined && mode !== headersIn(outer).at(-1)?.mode))
}

function start(outer: string | undefined, mode: Mode | undefined): RootState {
  try {
    const settings = loadSettings({ ...realEnv }, { layer: { mode } })
    // Under `node --test` each file is a root, and would be blamed for what the files beside it do.
    if (realEnv.NODE_TEST_CONTEXT && settings.verify === 'fail') settings.verify = 'warn'
    return startRun(settings, outer, false)
  } catch (error) {
    if (!(error instanceof SetupError)) throw error
    printError(`writefence: ${plain(error.message)}\n`)
    return process.exit(2)
  }
}

function lead(fence: Fence, state: RootState): void {
  fence.lead(state.token)
  ownExit(state)
  printLive(state)
}

/** Carries on the run of a root that has replaced itself with this Node. */
export function takeOver(): void {
  const folder = realEnv[HANDOVER_VARIABLE] ?? ''
  delete realEnv[HANDOVER_VARIABLE]
  const text = readText(join(folder, HANDOVER_FILE))
  const state = text === undefined ? undefined : (parseJson(text) as RootState)
  const fence = installedFence()
  if (!fence || state?.header.root.pid !== pid) return
  state.header.root.fd = calls.open(journalPath(folder), constants.O_RDONLY, 0)
  lead(fence, state)
}
