// Straight to the descriptor: `process.stderr` may be stubbed, and may queue what an exiting process never sends.
import { calls } from './calls.js'
import { errorCode } from './intrinsics.js'

const RETRY_MS = 2
const PATIENCE_MS = 60_000

export const printError = (text: string): void => writeAll(2, text)
/** For commands. The fence itself never writes to stdout. */
export const printOutput = (text: string): void => writeAll(1, text)

function writeAll(fd: number, text: string): void {
  let rest = Buffer.from(text)
  for (let waited = 0; rest.length > 0 && waited < PATIENCE_MS;) {
    try {
      rest = rest.subarray(calls.write(fd, rest))
    } catch (error) {
      if (errorCode(error) !== 'EAGAIN') return
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MS)
      waited += RETRY_MS
    }
  }
}
