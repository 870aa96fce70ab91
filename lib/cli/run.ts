import { fenceVariables, headersIn, inheritedToken, TRAIL_VARIABLE, type Environment } from '../inherit/environment.js'
import { barsHook, UNDER_PERMISSIONS } from '../inherit/escapes.js'
import { installedFence } from '../inherit/fence.js'
import { isHook, optionsWithout } from '../inherit/node-options.js'
import { extendTrail, findTrail } from '../inherit/trail.js'
import { record } from '../journal/journal.js'
import { commandText, LEVELS } from '../journal/record.js'
import { openKernelLayer } from '../kernel/layer.js'
import { Unavailable } from '../kernel/libc.js'
import { type Launcher, type Outcome } from '../launch/command.js'
import { inheritedDescriptors, leaveChannelToCommand } from '../launch/descriptors.js'
import { NotStarted } from '../launch/find.js'
import { plainLauncher } from '../launch/plain.js'
import { raise, SignalRelay } from '../launch/signals.js'
import { plain } from '../report/escape.js'
import { Ending } from '../run/finish.js'
import { removeRunFolder } from '../run/folder.js'
import { printLive } from '../run/live.js'
import { startRun, type RootState } from '../run/start.js'
import { SetupError } from '../settings/error.js'
import { type Settings } from '../settings/settings.js'
import { pid, realEnv } from '../system/intrinsics.js'
import { printError } from '../system/output.js'
import { RULE_HELP, RUN_OPTIONS, settingsFrom, UsageError, type Subcommand } from './usage.js'

export const run: Subcommand = {
  help: `Usage: writefence run [options] -- COMMAND…

Runs a command with every Node process in it under the hook, and on Linux
every program in it under the kernel layer. The exit status is the command's
own, or 1 if it succeeded in strict mode with violations.

  --mode MODE           strict (block and fail) or audit (only record)
${RULE_HELP}
  --log FILE            append records to a file
  --reads HOW           ignore, report or block reads of what --deny covers
  --verify HOW          fail, warn or off, for changes that no layer saw
  --redirect NAME=PATH  point a variable at a private copy of a path (repeatable)
  --kernel HOW          auto, require or off`,
  options: RUN_OPTIONS,
  takesCommand: true,
  async run(values, command) {
    if (command.length === 0) throw new UsageError('run needs a command, as in: writefence run -- npm test')
    const inherited = inheritedDescriptors()
    leaveChannelToCommand()
    const settings = settingsFrom(values)
    const outer = installedFence()?.token ?? inheritedToken(realEnv)
    const launcher = await chooseLauncher(settings, outer)
    const relay = new SignalRelay()
    let state: RootState
    try {
      state = startRun(settings, outer, launcher !== plainLauncher)
    } catch (error) {
      printError(`writefence: ${plain(error instanceof SetupError ? error.message : String(error))}\n`)
      return leave(launcher, { status: 2 })
    }

    const outcome = await carryOut(command, inherited, state, launcher, relay)
    const failed = new Ending(state).conclude()
    if (!launcher.close(relay.helpers)) removeRunFolder(state.header.folder)
    return leave(launcher, failed && 'status' in outcome && outcome.status === 0 ? { status: 1 } : outcome)
  },
}

async function chooseLauncher({ kernel, reads }: Settings, outer: string | undefined): Promise<Launcher> {
  if (kernel === 'off') return plainLauncher
  try {
    return await openKernelLayer(
      [reads, ...(outer === undefined ? [] : headersIn(outer).map(header => header.reads))].some(how => how !== 'ignore'),
    )
  } catch (error) {
    if (!(error instanceof Unavailable)) throw error
    if (kernel === 'require')
      throw new SetupError(
        '"kernel" is "require"',
        `the kernel layer is unavailable: ${error.message}. Use "auto" to go on with the hook alone.`,
      )
    printError(`writefence: the kernel layer is unavailable: ${plain(error.message)}. Going on with the hook alone.\n`)
    return plainLauncher
  }
}

async function carryOut(args: string[], inherited: number[], state: RootState, launcher: Launcher, relay: SignalRelay): Promise<Outcome> {
  const outermost = headersIn(state.token)[0]?.root.pid ?? pid
  const trail = outermost === pid ? { parents: [], sites: [] } : findTrail(pid, outermost)
  const env = { ...realEnv, ...fenceVariables(realEnv, state.token), [TRAIL_VARIABLE]: extendTrail(trail, pid, []) }
  if (barsHook(args[0] ?? '', args, realEnv.NODE_OPTIONS)) leaveOutHook(env, args, state)
  try {
    const command = await launcher.launch(args, env, inherited, state.token)
    relay.attach(command)
    printLive(state)
    return await command.ended
  } catch (error) {
    printError(`writefence: ${plain((error as Error).message)}\n`)
    return { status: error instanceof NotStarted ? error.status : 2 }
  } finally {
    relay.detach()
  }
}

function leaveOutHook(env: Environment, args: string[], { header }: RootState): void {
  env.NODE_OPTIONS = optionsWithout(env.NODE_OPTIONS, isHook) || undefined
  const msg = `this command ${UNDER_PERMISSIONS}`
  if (!header.kernel)
    record([{ run: header, draft: { level: LEVELS.warn, event: 'spawn', layer: 'hook', op: 'spawn', command: commandText(args), msg } }])
}

function leave(launcher: Launcher, outcome: Outcome): number {
  if ('signal' in outcome) raise(outcome.signal)
  // A process that is a container's first survives its own signals.
  const status = 'signal' in outcome ? 128 + outcome.signal : outcome.status
  launcher.exit(status)
  return status
}
