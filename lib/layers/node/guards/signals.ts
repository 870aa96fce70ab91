// Checks the signals that a program sends, and keeps the run's files open when it gives up its privileges.
import { keepFilesOpen } from '../../../journal/run-files.js'
import { pid } from '../../../system/builtins.js'
import { beforeCall } from '../../../system/patch.js'
import type { Guard } from '../host.js'

const UNCHECKED = 'a signal was not checked: only on Linux can writefence tell whether a process is older than the run'

export const signalGuard: Guard = {
  install({ submitOrThrow, enforcer, children }) {
    beforeCall(process, 'kill', args => {
      const target = Number(args[0])
      if (args[1] === 0 || target === pid || children.has(Math.abs(target)) || !Number.isInteger(target)) return
      const runsThatCannotTell = enforcer.runs.filter(run => run.defaults === 'wide' && !run.start.first)
      enforcer.warn(UNCHECKED, runsThatCannotTell)
      submitOrThrow({ op: 'kill', effect: 'signal', pid: target })
    })
    for (const name of ['setuid', 'seteuid']) beforeCall(process, name, () => keepFilesOpen(enforcer.runs))
  },
}
