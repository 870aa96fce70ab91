import { Enforcer } from '../engine/enforcer.js'
import type { Ending, Launcher } from '../launch/command.js'
import { inheritedDescriptors, leaveChannelToCommand, leaveInspectorToCommand } from '../launch/descriptors.js'
import { StartError } from '../launch/find.js'
import { withCallersLimit } from '../launch/limits.js'
import { SignalRelay, signalSelf } from '../launch/signals.js'
import { prepareLaunch } from '../layers/children.js'
import { noteListeners } from '../ownership/servers.js'
import { commandText } from '../protocol/command-text.js'
import { inheritedToken } from '../protocol/environment.js'
import { installedFence } from '../protocol/fence.js'
import { extendChain, findChain } from '../protocol/spawn-chain.js'
import { headersIn } from '../protocol/token.js'
import { printable } from '../report/escape.js'
import { RunFinisher } from '../run/finish.js'
import { removeRunFolder } from '../run/folder.js'
import { printIfStuck, printLive } from '../run/live.js'
import { settleShadow } from '../run/shadow.js'
import type { RootState } from '../run/start.js'
import { processesOf, progressWith } from '../run/survivors.js'
import { SetupError } from '../settings/error.js'
import { pid, realEnv } from '../system/builtins.js'
import { keepCompiledCode } from '../system/compiled-code.js'
import { printError } from '../system/output.js'
import { unfenced } from '../system/unfenced.js'
import { prepareRun } from './launcher.js'
import { RULE_HELP, RUN_OPTIONS, settingsFrom, UsageError, type Subcommand } from './usage.js'

export const run: Subcommand = {
  help: `Usage: writefence run [options] -- COMMAND…

Runs a command with every Node process in it under the hook, and on Linux
every program in it under the kernel layer. The exit status is the command's
own, or 1 if it succeeded in strict mode with violations.

  --mode MODE           strict (block and fail), audit (only record), or
                        shadow (send writes to a private copy; Linux only)
  --diff                in shadow mode, print what would have changed
  --home HOW            real, or scratch for a private, empty home
${RULE_HELP}
  --leftovers HOW       keep, report, clean or fail, for what the run leaves behind
  --log FILE            append records to a file
  --reads HOW           ignore, report or block reads of what --deny covers
  --verify HOW          fail, warn or off, for changes that no layer saw
  --redirect NAME=PATH  point a variable at a private copy of a path (repeatable)
  --kernel HOW          auto, require or off
  --no-undo             keep no copies for \`writefence undo\``,
  options: RUN_OPTIONS,
  takesCommand: true,
  async run(values, command) {
    if (command.length === 0) throw new UsageError('run needs a command, as in: writefence run -- npm test')
    leaveInspectorToCommand()
    const inherited = inheritedDescriptors()
    leaveChannelToCommand()
    const settings = settingsFrom(values)
    if (values.diff && settings.mode !== 'shadow')
      throw new UsageError('--diff shows what shadow mode kept from the disk. Add --mode shadow.')
    const { launcher, begin } = await prepareRun(settings, installedFence()?.token ?? inheritedToken(realEnv), inherited)
    const relay = new SignalRelay()
    let state: RootState
    try {
      state = begin()
    } catch (error) {
      printError(`writefence: ${printable(error instanceof SetupError ? error.message : String(error))}\n`)
      return exitWith(launcher, { status: 2 })
    }

    const ending = await runCommand(command, inherited, state, launcher, relay)
    const finisher = new RunFinisher(state)
    const survivors = processesOf(state.header, launcher.survivors())
    finisher.check(survivors, ms => launcher.pause(ms))
    const diff = state.header.shadow ? settleShadow(state, state.header.shadow, finisher, values.diff === true) : ''
    finisher.noteOutcome(progressWith(survivors))
    if (diff) printError(`\n${diff}`)
    const failed = finisher.summarise()
    if (!launcher.close()) removeRunFolder(state.header.folder)
    keepCompiledCode(launcher.hasKernelLayer ? 'ended a busy run' : 'started')
    return exitWith(launcher, failed && 'status' in ending && ending.status === 0 ? { status: 1 } : ending)
  },
}

async function runCommand(args: string[], inherited: number[], state: RootState, launcher: Launcher, relay: SignalRelay): Promise<Ending> {
  const { token } = state
  const outermost = headersIn(token)[0]?.root.pid ?? pid
  const chain = extendChain(outermost === pid ? { parents: [], sites: [] } : findChain(pid, outermost), pid, [])
  const launch = { file: args[0] ?? '', args, env: realEnv, cwd: '.', uid: undefined }
  const enforcer = new Enforcer(token, { layer: 'hook', writer: { describe: () => ({ command: commandText(args) }) } })
  const { args: guardedArgs, env, refusal, onEnd } = prepareLaunch(enforcer, launch, chain, attempt => enforcer.submit(attempt).refusal)
  if (refusal) return { status: 1 }
  if (!launcher.hasKernelLayer) noteListeners(state.header)
  try {
    const command = await unfenced(() => launcher.launch(withCallersLimit(guardedArgs, env), env, inherited, token))
    unfenced(() => relay.attach(command))
    printLive(state)
    printIfStuck(state)
    return await command.ended
  } catch (error) {
    printError(`writefence: ${printable((error as Error).message)}\n`)
    return { status: error instanceof StartError ? error.status : 2 }
  } finally {
    onEnd?.()
    relay.detach()
  }
}

function exitWith(launcher: Launcher, ending: Ending): number {
  if ('signal' in ending) signalSelf(ending.signal)
  // A container's first process survives its own signals, so it needs an exit status too.
  const status = 'signal' in ending ? 128 + ending.signal : ending.status
  launcher.exit(status)
  return status
}
