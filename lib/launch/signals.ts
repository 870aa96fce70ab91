// `run` stands between its caller and the command. The command must get signals just as it would without `run`.
import type * as Os from 'node:os'
import { builtin, pid, platform, quietly, windows } from '../system/builtins.js'
import { statusField } from '../system/processes.js'
import type { Command } from './command.js'
import { GroupSignalProbe } from './group-probe.js'

const RELAYED: NodeJS.Signals[] = [
  'SIGHUP',
  'SIGINT',
  'SIGQUIT',
  'SIGTERM',
  'SIGUSR1',
  'SIGUSR2',
  'SIGALRM',
  'SIGWINCH',
  'SIGTSTP',
  'SIGCONT',
]

/** Passes each signal on to the command, once. It is made before the command starts, so that no signal is missed. */
export class SignalRelay {
  private command: Command | undefined
  private probe: GroupSignalProbe | undefined
  private readonly earlySignals: NodeJS.Signals[] = []

  constructor() {
    // A Windows console sends Ctrl-C to every process on it, so there this process only has to survive it.
    for (const signal of windows ? (['SIGINT', 'SIGBREAK'] as const) : RELAYED) process.on(signal, this.receive)
  }

  attach(command: Command): void {
    this.command = command
    for (const signal of this.earlySignals) this.receive(signal)
    if (!windows) this.probe = new GroupSignalProbe(RELAYED)
  }

  detach(): void {
    this.command = undefined
    this.probe?.stop()
  }

  private readonly receive = (signal: NodeJS.Signals): void => {
    if (!this.command) this.earlySignals.push(signal)
    else if (!windows) void this.relay(signal, this.command)
  }

  private async relay(signal: NodeJS.Signals, command: Command): Promise<void> {
    const reachedGroup = await this.probe?.hasReceived(signal)
    if (this.command !== command) return
    const leftGroup = platform === 'linux' && statusField(command.pid, 'NSpgid') !== statusField(pid, 'NSpgid')
    // The command may have just ended.
    if (!reachedGroup || leftGroup) quietly(() => process.kill(command.pid, signal))
    // This process stops only after the command has, since the command's handler may write files, and the kernel layer has to answer.
    if (signal === 'SIGTSTP') command.whenStopped(() => void (signalSelf(signal), process.on(signal, this.receive)))
  }
}

/** Sends this process a signal, with its default effect. */
export function signalSelf(signal: NodeJS.Signals | number): void {
  const { signals } = builtin<typeof Os>('os').constants
  const name = typeof signal === 'string' ? signal : (Object.keys(signals) as NodeJS.Signals[]).find(known => signals[known] === signal)
  // Removing a signal's last listener restores the default, even of one that Node ignores.
  if (name && name !== 'SIGKILL') process.on(name, () => {}).removeAllListeners(name)
  process.kill(pid, signal)
}
