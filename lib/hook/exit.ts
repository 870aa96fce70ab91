// The root has the last word on its exit status. A listener would not do: later ones override it.
import type * as Channels from 'node:diagnostics_channel'
import { HANDOVER_VARIABLE } from '../inherit/environment.js'
import { isNode } from '../inherit/escapes.js'
import { append } from '../journal/journal.js'
import { join } from '../policy/paths.js'
import { Ending } from '../run/finish.js'
import { removeRunFolder } from '../run/folder.js'
import { type RootState } from '../run/start.js'
import { apply, builtin, pid, toJson } from '../system/intrinsics.js'
import { constants } from '../system/modules.js'
import { type Callable } from '../system/patch.js'

export const HANDOVER_FILE = 'handover.json'

const FATAL_SIGNALS: unknown[] = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGKILL', undefined]

export function ownExit(state: RootState): void {
  const ending = new Ending(state)
  const methods = process as unknown as Record<'emit' | 'reallyExit' | 'kill', Callable>
  const { emit, reallyExit, kill } = methods

  const conclude = (): boolean => {
    const failed = ending.conclude()
    removeRunFolder(state.header.folder)
    return failed
  }
  const settle = (): void => {
    if (conclude() && isSuccess(process.exitCode)) process.exitCode = 1
  }

  const emitLast: Callable = function (...args) {
    if (args[0] !== 'exit') return apply(emit, this, args)
    try {
      return apply(emit, this, args)
    } finally {
      settle()
      // signal-exit and its like wrap `emit` after us, and run their handlers when ours has returned.
      void afterThisTurn(settle)
    }
  }
  Object.defineProperty(process, 'emit', { value: emitLast, writable: true, configurable: true })

  methods.reallyExit = function (code) {
    return apply(reallyExit, this, [conclude() && isSuccess(code) ? 1 : code])
  }

  // npm and other runners pass on a fatal signal by raising it again. Listening for signals ourselves would change how the program dies.
  methods.kill = Object.defineProperty(
    function (this: unknown, ...args: unknown[]) {
      const [target, signal] = args
      if (target === pid && FATAL_SIGNALS.includes(signal) && process.listenerCount((signal ?? 'SIGTERM') as string) === 0) conclude()
      return apply(kill, this, args)
    },
    'length',
    { value: kill.length },
  )

  if ('execve' in process) handOverOnExecve(state, () => conclude() && apply(reallyExit, process, [1]))
}

/** Only the low byte of a status reaches the parent. */
const isSuccess = (code: unknown): boolean => Number(code ?? 0) % 256 === 0

async function afterThisTurn(action: () => void): Promise<void> {
  // oxlint-disable-next-line await-thenable, no-unnecessary-await -- the global Promise and queueMicrotask may be fakes
  await undefined
  action()
}

/** Another Node finishes the run for us. No other program can, so the run ends here, and if it has failed the program isn't started. */
function handOverOnExecve(state: RootState, endNow: () => unknown): void {
  builtin<typeof Channels>('diagnostics_channel').subscribe('process.execve', message => {
    const { execPath, env } = message as { execPath: string; env: string[] }
    const { O_WRONLY, O_CREAT, O_TRUNC } = constants
    const handedOver =
      isNode(execPath) && append(join(state.header.folder, HANDOVER_FILE), O_WRONLY | O_CREAT | O_TRUNC, toJson(state)) === undefined
    if (handedOver) env.push(`${HANDOVER_VARIABLE}=${state.header.folder}`)
    else endNow()
  })
}
