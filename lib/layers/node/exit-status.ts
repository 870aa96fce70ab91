// Lets the fence set a process's final exit status. An `exit` listener is not enough, since later listeners can override it.
import { apply, noPrototype } from '../../system/builtins.js'
import { INTERNAL_METHODS, isExiting } from '../../system/internals/bindings.js'
import type { Callable } from '../../system/patch.js'
import { saveBuiltins } from './original-builtins.js'
import { whenSettled } from './results.js'

/** Only the low byte of a status reaches the parent. */
const isSuccess = (code: unknown): boolean => Number(code ?? 0) % 256 === 0

/** `hasFailed` is asked as the process exits, and may be asked more than once. If it says so, a status of 0 becomes 1. */
export function failExitIf(hasFailed: () => boolean): void {
  const withBuiltins = saveBuiltins()
  const methods = process as unknown as Record<'emit' | typeof INTERNAL_METHODS.exit, Callable>
  const { emit, [INTERNAL_METHODS.exit]: reallyExit } = methods
  const setStatus = (): void => {
    if (withBuiltins(hasFailed) && isSuccess(process.exitCode)) process.exitCode = 1
  }

  const emitLast: Callable = function (...args) {
    if (args[0] !== 'exit' || !isExiting()) return apply(emit, this, args)
    try {
      return apply(emit, this, args)
    } finally {
      setStatus()
      // signal-exit and its like wrap `emit` after us, and run their handlers when ours has returned.
      // So the status is set again in a microtask, by a plain `await`, since the global Promise and queueMicrotask may be fakes.
      if (methods.emit !== emitLast) void whenSettled(undefined, setStatus)
    }
  }
  Object.defineProperty(process, 'emit', noPrototype({ value: emitLast, writable: true, configurable: true }))

  methods[INTERNAL_METHODS.exit] = function (code) {
    return apply(reallyExit, this, [withBuiltins(hasFailed) && isSuccess(code) ? 1 : code])
  }
}
