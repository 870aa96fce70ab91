// Tells the root that a line could not be written. The disk may be full, or the process out of descriptors. So the writer sets
// a bit in the mode of one of the run's files, which takes neither.
import { LEVELS } from '../protocol/record.js'
import type { RunHeader } from '../protocol/run.js'
import { constants, isAlive, platform, toJson, windows } from '../system/builtins.js'
import { fstat, lstat, removeTree, type Entry } from '../system/disk.js'
import { calls } from '../system/internals/calls.js'
import { printError } from '../system/output.js'
import { append, APPEND, PRIVATE_FILE, reachRunFile, runFilePath } from './run-files.js'

type Loss = 'violation' | 'note' | 'event'

const MODE_BITS: Record<Loss, number> = { violation: 0o100, note: 0o010, event: 0o001 }

export const hasLossMark = (file: Entry | undefined, loss: Loss): boolean => ((file?.mode ?? 0) & MODE_BITS[loss]) !== 0

/** A process of another user can't reach the run's folder. It leaves this empty file to say that it was blocked. */
const markerOfOtherUser = (run: RunHeader): string => `/tmp/writefence-lost-${run.id}`

export function markLoss(run: RunHeader, loss: Loss, msg = ''): void {
  const file = loss === 'event' ? 'ledger' : 'journal'
  try {
    const path = reachRunFile(run, file) ?? runFilePath(run.folder, file)
    calls.chmod(path, PRIVATE_FILE | ((lstat(path)?.mode ?? 0) & 0o111) | MODE_BITS[loss])
  } catch {
    if (loss !== 'violation' || !isAlive(run.root.pid)) return
    // If no way to the root is left, silence is worse than a line on a child's stderr.
    if (windows || append(markerOfOtherUser(run), APPEND | constants.O_CREAT | constants.O_NOFOLLOW, '') !== undefined)
      printError(`writefence: could not record this violation: ${toJson(msg)}\n`)
  }
}

/** For the root: why the journal may lack something, each with the level of its notice. */
export function lossesOf(run: RunHeader, mayBeRemoved: boolean): Array<[level: number, msg: string]> {
  const { fd, ino } = run.root.files.journal
  const journal = fstat(fd)
  const byOtherUser = !windows && lstat(markerOfOtherUser(run)) !== undefined
  if (byOtherUser) removeTree(markerOfOtherUser(run))
  // Only on Linux does a writer have another way to a file that was removed.
  const isOutOfReach = !mayBeRemoved && journal?.nlink === 0 && platform !== 'linux'
  const why = `in ${run.folder}: is the disk full, or a process out of descriptors?`
  const losses: Array<[boolean, number, string]> = [
    [journal?.ino !== ino, LEVELS.error, "the program closed the run's journal, so violations may be missing"],
    [hasLossMark(journal, 'violation'), LEVELS.error, `a violation could not be recorded ${why}`],
    [hasLossMark(journal, 'note'), LEVELS.warn, `a note or a warning could not be recorded ${why}`],
    [byOtherUser, LEVELS.error, "a process of another user had a violation, which could not be recorded: the run's folder is private"],
    [isOutOfReach, LEVELS.error, `the run's journal in ${run.folder} was removed, so later violations could not be recorded`],
  ]
  return losses.filter(([happened]) => happened).map(([, level, msg]) => [level, msg])
}
