import type * as ChildProcess from 'node:child_process'
import type { Readable, Writable } from 'node:stream'
import { builtin } from '../system/builtins.js'

/**
 * A shell in this process's group that reports which signals it got. Ctrl-C and `kill -GROUP` reach the command
 * by themselves, and passing them on would deliver them twice. Nothing else tells them from a signal sent to this process alone.
 */
export class GroupSignalProbe {
  private readonly shell: ChildProcess.ChildProcessByStdio<Writable, Readable, null>
  private readonly received: string[] = []
  private readonly waiting: Array<() => void> = []
  private hasEnded = false

  constructor(signals: NodeJS.Signals[]) {
    const traps = signals.map(signal => `trap 'echo ${signal}; t=1' ${signal.slice(3)}`).join('; ')
    const script = `${traps}; while t=; read -r _ && echo . || [ -n "$t" ]; do :; done`
    this.shell = builtin<typeof ChildProcess>('child_process').spawn('/bin/sh', ['-c', script, 'writefence-signal-probe'], {
      env: {},
      cwd: '/',
      stdio: ['pipe', 'pipe', 'ignore'],
    })
    const onEnd = (_?: unknown, killedBy?: string | null): void => {
      // A signal that comes before the shell has set its traps ends it.
      if (killedBy) this.received.push(killedBy)
      this.hasEnded = true
      for (const answer of this.waiting.splice(0)) answer()
    }
    this.shell
      .on('error', onEnd)
      .on('close', onEnd)
      .stdin.on('error', () => {})
    this.shell.stdout.on('data', (chunk: Buffer) => {
      for (const word of chunk.toString().split('\n').filter(Boolean)) {
        if (word === '.') this.waiting.shift()?.()
        else this.received.push(word)
      }
    })
  }

  /** The shell runs its traps before it answers a line, so once it has answered it has reported every signal so far. */
  async hasReceived(signal: NodeJS.Signals): Promise<boolean> {
    if (!this.hasEnded) await new Promise<void>(answer => this.waiting.push(answer) && this.shell.stdin.write('\n'))
    const index = this.received.indexOf(signal)
    return index >= 0 && this.received.splice(index, 1).length > 0
  }

  stop(): void {
    if (!this.hasEnded) this.shell.kill('SIGKILL')
  }
}
