// Compares files a piece at a time, so that memory does not grow with their size.
import { constants } from './builtins.js'
import { isFile, isLink, lstat, readlink, withOpen } from './disk.js'
import { calls } from './internals/calls.js'

const PIECE = 1024 * 1024
/** Opens a file for reading without following a link, and without waiting if it is a named pipe. */
export const READ_ITSELF = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK

let pieces: [Buffer, Buffer] | undefined
export const pieceBuffers = (): [Buffer, Buffer] => (pieces ??= [Buffer.allocUnsafe(PIECE), Buffer.allocUnsafe(PIECE)])

/** Whether the file `longer` begins with all of `start`. */
export function beginsWith(longer: string, start: string): boolean {
  const [ours, theirs] = pieceBuffers()
  const compare = (longerFd: number, startFd: number): boolean => {
    for (let at = 0, count; (count = calls.read(startFd, ours, at)) > 0; at += count)
      if (calls.read(longerFd, theirs, at) < count || !ours.subarray(0, count).equals(theirs.subarray(0, count))) return false
    return true
  }
  return withOpen(longer, READ_ITSELF, longerFd => withOpen(start, READ_ITSELF, startFd => compare(longerFd, startFd)))
}

export function hasSameContents(one: string, other: string): boolean {
  const [first, second] = [lstat(one), lstat(other)]
  if (isLink(first) && isLink(second)) return readlink(one) === readlink(other)
  return isFile(first) && isFile(second) && first.size === second.size && beginsWith(one, other)
}
