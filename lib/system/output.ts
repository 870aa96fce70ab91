// Straight to the descriptor: `process.stderr` may be stubbed, and may queue what an exiting process never sends.
import { errorCode, pause, windows } from './builtins.js'
import { fstat, isCharacterDevice } from './disk.js'
import { calls } from './internals/calls.js'

const RETRY_MS = 2
const PATIENCE_MS = 60_000

export const printError = (text: string): void => writeAll(2, text)
/** For commands. The fence itself never writes to stdout. */
export const printOutput = (text: string): void => writeAll(1, text)

/** Ends the process as broken settings do. */
export function stop(message: string): never {
  printError(`writefence: ${message}\n`)
  return process.exit(2)
}

function writeAll(fd: number, text: string): void {
  // A Windows console reads what is written to a descriptor in its own code page.
  const isConsole = windows && isCharacterDevice(fstat(fd))
  let rest = Buffer.from(isConsole ? text.replaceAll('›', '>').replaceAll('…', '...') : text)
  for (let waited = 0; rest.length > 0 && waited < PATIENCE_MS;) {
    try {
      rest = rest.subarray(calls.write(fd, rest))
    } catch (error) {
      if (errorCode(error) !== 'EAGAIN') return
      pause(RETRY_MS)
      waited += RETRY_MS
    }
  }
}
