// What a program does to other processes, and to its own privileges.
import { keepFilesOpen } from '../../journal/run-files.js'
import { pid } from '../../system/intrinsics.js'
import { beforeCall } from '../../system/patch.js'
import type { Interceptor } from './interceptor.js'

export function guardProcesses(interceptor: Interceptor): void {
  beforeCall(process, 'kill', ([given, signal]) => {
    const target = Number(given)
    if (signal !== 0 && target !== pid && !interceptor.children.has(Math.abs(target)) && Number.isInteger(target))
      checkSignal(interceptor, target)
  })
  for (const name of ['setuid', 'seteuid']) beforeCall(process, name, () => keepFilesOpen(interceptor.enforcer.runs))
}

function checkSignal(interceptor: Interceptor, target: number): void {
  const cannotTell = interceptor.enforcer.runs.filter(run => run.defaults === 'wide' && !run.start.first)
  interceptor.enforcer.warn(
    'a signal was not checked: only on Linux can writefence tell whether a process is older than the run',
    cannotTell,
  )
  interceptor.demand({ op: 'kill', effect: 'signal', pid: target })
}
