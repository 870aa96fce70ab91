import type * as ChildProcess from 'node:child_process'
import type * as Os from 'node:os'
import { builtin, errorCode, pause, windows } from '../system/builtins.js'
import type { Launcher, Ending } from './command.js'
import { StartError } from './find.js'

/** Starts the command with no kernel layer. */
export const plainLauncher: Launcher = {
  hasKernelLayer: false,
  async launch([name = '', ...args], env, inherited) {
    // On Windows, `npm` and most test runners are .cmd files, which need a shell and its quoting.
    const spawn = windows ? (require('cross-spawn') as typeof ChildProcess.spawn) : builtin<typeof ChildProcess>('child_process').spawn
    const stdio = Array.from({ length: Math.max(2, ...inherited) + 1 }, (_, fd) =>
      fd <= 2 || inherited.includes(fd) ? fd : ('ignore' as const),
    )
    try {
      const child = spawn(name, args, { env, stdio })
      const ended = new Promise<Ending>(resolve => {
        child.on('exit', (status, signal) =>
          resolve(signal ? { signal: builtin<typeof Os>('os').constants.signals[signal] } : { status: status ?? 1 }),
        )
        child.on('error', () => resolve({ status: 127 }))
      })
      await new Promise((resolve, reject) => child.once('spawn', resolve).once('error', reject))
      return { pid: child.pid ?? -1, ended, whenStopped: action => action() }
    } catch (error) {
      throw new StartError(name, name === '' ? 'ENOENT' : errorCode(error))
    }
  },
  survivors: () => undefined,
  pause,
  close: () => false,
  exit: status => process.exit(status),
}
