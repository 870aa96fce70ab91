// Tells the root of each entry that a run may leave behind, and of the test that made it.
import { appendEvent } from '../journal/events.js'
import { identityOf } from '../ownership/age.js'
import type { History, PendingCall } from '../ownership/history.js'
import { outputKindIn } from '../ownership/owner.js'
import type { Attempt } from '../policy/attempt.js'
import { nameOf, type Verdict } from '../policy/decide.js'
import { makerOf } from '../protocol/record.js'
import type { RunHeader } from '../protocol/run.js'
import { now } from '../system/builtins.js'
import { lstat } from '../system/disk.js'
import { basename, dirname, isWithin, join } from '../system/paths.js'
import type { RunVerdict } from './run-verdict.js'
import type { Writer } from './writer.js'

/** To describe a maker costs a stack. So a process does that for this many entries of one folder of the workspace in a second. */
const MAX_DESCRIBED = 100
const MAX_FRAMES = 6

let described = { second: 0, byFolder: new Map<string, number>() }

/** The root hears of the first entry that is left out, and then asks the ledger about each new file. */
function isWorthDescribing({ run, subject }: RunVerdict): boolean {
  const [second, key] = [Math.floor(now() / 1000), run.id + dirname(nameOf(subject))]
  if (described.second !== second) described = { second, byFolder: new Map() }
  const count = described.byFolder.get(key) ?? 0
  described.byFolder.set(key, count + 1)
  if (count === MAX_DESCRIBED) appendEvent(run, { type: 'new-entries-left-out' })
  return count < MAX_DESCRIBED
}

/** Where the verdict's subject lies, if it is a new entry that would be a leftover, or that the scratch home takes in. */
export function placeOfNewEntry(
  { subject, outcome, reason }: Verdict,
  attempt: Attempt | undefined,
  { start, leftovers, scratchHome, log }: RunHeader,
  history: History,
): RunVerdict['newIn'] {
  if (subject.kind !== 'path' || subject.entry || outcome !== 'free') return undefined
  const { path } = subject
  if (scratchHome !== undefined && isWithin(path, scratchHome)) return log === undefined ? undefined : 'scratch-home'
  if (leftovers === 'keep' || !['absent', 'temp', 'no-rule'].includes(reason)) return undefined
  if (reason !== 'temp' && start.workspace !== undefined && isWithin(path, start.workspace))
    return start.gitTop === undefined || outputKindIn(start, path, history.lookups) ? undefined : 'workspace'
  // Further down, a name that looks random is most often the hash of something in a tool's cache.
  const isCandidate =
    attempt?.op === 'mkdtemp' ? start.tempFolders.some(temp => isWithin(path, temp)) : start.tempFolders.includes(dirname(path))
  return isCandidate ? 'temp' : undefined
}

/** Describes the maker now, while it is in its call. A temp entry is told of only when the call has made it. */
export function tellOfNewEntries({ op }: Attempt, verdicts: RunVerdict[], writer: Writer): PendingCall[] {
  const entries = verdicts.filter(verdict => verdict.newIn === 'temp' || (verdict.newIn === 'workspace' && isWorthDescribing(verdict)))
  if (entries.length === 0 || writer.hasHook?.()) return []
  const maker = makerOf(writer.describe())
  const frames = maker.stack?.split('\n').filter(frame => !/[( ]node:/.test(frame))
  maker.stack = frames?.slice(0, MAX_FRAMES).join('\n')
  const isByMkdtemp = op === 'mkdtemp'
  return entries.flatMap(({ run, subject, newIn }): PendingCall[] => {
    const event = { type: 'new-entry', path: nameOf(subject), maker } as const
    const end = (failed: boolean, chosen?: string): void => {
      const path = isByMkdtemp && chosen !== undefined ? join(dirname(event.path), basename(chosen)) : event.path
      const entry = failed ? undefined : lstat(path)
      if (entry) appendEvent(run, { ...event, path, isByMkdtemp, identity: identityOf(entry, run.start) })
    }
    if (newIn === 'workspace') appendEvent(run, event)
    return newIn === 'temp' ? [{ hasHappened: () => lstat(event.path) !== undefined, end }] : []
  })
}
