import type * as ChildProcess from 'node:child_process'
import type { Readable, Writable } from 'node:stream'
import { builtin } from '../system/intrinsics.js'

/**
 * A shell in our process group that tells which signals it got. Ctrl-C and `kill -GROUP` reach the command
 * by themselves, and passing them on would deliver them twice. Nothing else tells them from a signal sent to us alone.
 */
export class GroupSignalProbe {
  private readonly shell: ChildProcess.ChildProcessByStdio<Writable, Readable, null>
  private readonly heard: string[] = []
  private readonly asking: Array<() => void> = []
  private gone = false

  constructor(signals: NodeJS.Signals[]) {
    const traps = signals.map(signal => `trap 'echo ${signal}; t=1' ${signal.slice(3)}`).join('; ')
    const script = `${traps}; while t=; read -r _ && echo . || [ -n "$t" ]; do :; done`
    this.shell = builtin<typeof ChildProcess>('child_process').spawn('/bin/sh', ['-c', script, 'writefence-signal-probe'], {
      env: {},
      cwd: '/',
      stdio: ['pipe', 'pipe', 'ignore'],
    })
    const leave = (): void => {
      this.gone = true
      for (const answer of this.asking.splice(0)) answer()
    }
    this.shell.on('error', leave).stdin.on('error', leave)
    this.shell.stdout.on('close', leave).on('data', (chunk: Buffer) => {
      for (const word of chunk.toString().split('\n').filter(Boolean)) {
        if (word === '.') this.asking.shift()?.()
        else this.heard.push(word)
      }
    })
  }

  /** The shell runs its traps before it answers a line, so by the answer it has told all. */
  async alsoGot(signal: NodeJS.Signals): Promise<boolean> {
    if (!this.gone) await new Promise<void>(answer => this.asking.push(answer) && this.shell.stdin.write('\n'))
    const index = this.heard.indexOf(signal)
    return index >= 0 && this.heard.splice(index, 1).length > 0
  }

  dismiss(): void {
    if (!this.gone) this.shell.kill('SIGKILL')
  }
}
