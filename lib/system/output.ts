// Straight to the descriptor: `process.stderr` may be stubbed, and may queue what an exiting process never sends.
import { calls } from './internals/calls.js'
import { errorCode, pause } from './intrinsics.js'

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
  let rest = Buffer.from(text)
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
