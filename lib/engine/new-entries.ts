// Tells the root of each entry that a run may leave behind, and of the test that made it.
import { appendEvent } from '../journal/events.js'
import { outputKindIn } from '../ownership/owner.js'
import { outermostMade } from '../ownership/state.js'
import type { Attempt } from '../policy/attempt.js'
import type { Verdict } from '../policy/decide.js'
import type { NewEntryEvent } from '../protocol/events.js'
import type { RunHeader, RunStart } from '../protocol/run.js'
import { parseTempName } from '../report/temp-names.js'
import { pid } from '../system/builtins.js'
import { basename, dirname, isWithin, join } from '../system/paths.js'
import type { History } from '../ownership/history.js'
import type { RunVerdict } from './run-verdict.js'
import type { Writer } from './writer.js'

/** To describe a maker costs a stack. After this many entries, one in a folder that the run has made goes by that folder's maker. */
const MAX_DESCRIBED = 500
const MAX_FRAMES = 6

let described = 0

/** Whether the name will be another one next time. A short number, such as a port or a user's id, is no sign of that. */
export function isRandomName(name: string): boolean {
  const ending = [name, name.replace(/\.\w{1,6}$/, '')].map(one => parseTempName(one)?.ending).join('')
  return /[*?]/.test(ending) && !/cache/i.test(name) && !/^[a-z._-]*\d{1,4}(?:[._-][a-z]+)*$/i.test(name)
}

/** Where the verdict's subject lies, if it is a new entry that would be a leftover. */
export function placeOfNewEntry(
  { subject, outcome, reason }: Verdict,
  attempt: Attempt | undefined,
  start: RunStart,
  history: History,
): 'temp' | 'workspace' | undefined {
  if (subject.kind !== 'path' || subject.entry || outcome !== 'free' || !['absent', 'temp', 'no-rule'].includes(reason)) return undefined
  const { path } = subject
  if (reason !== 'temp' && start.workspace !== undefined && isWithin(path, start.workspace)) {
    const isCovered = described >= MAX_DESCRIBED && outermostMade(history.state, dirname(path)) !== undefined
    return start.gitTop === undefined || isCovered || outputKindIn(start, path, history.lookups) ? undefined : 'workspace'
  }
  // Further down, a name that looks random is most often the hash of something in a tool's cache.
  const isRandom =
    attempt?.op === 'mkdtemp'
      ? start.tempFolders.some(temp => isWithin(path, temp))
      : start.tempFolders.includes(dirname(path)) && isRandomName(basename(path))
  return isRandom ? 'temp' : undefined
}

/** Describes the maker now, while it is in its call. The function that it gives sends the events, and takes the name that `mkdtemp` has chosen. */
export function prepareNewEntries(verdicts: RunVerdict[], writer: Writer): ((chosen?: string) => void) | undefined {
  const entries = verdicts.filter(({ newIn }) => newIn !== undefined)
  if (entries.length === 0 || writer.hasHook?.()) return undefined
  const { command, stack, spawnedAt, test, phase, testId, pid: maker = pid } = writer.describe()
  const frames = stack?.split('\n').filter(frame => !/[( ]node:/.test(frame))
  const fields: NewEntryEvent['maker'] = {
    pid: maker,
    command,
    stack: frames?.slice(0, MAX_FRAMES).join('\n'),
    spawnedAt,
    test,
    phase,
    testId,
  }
  described++
  const send = (run: RunHeader, path: string, isTemp: boolean): void => appendEvent(run, { type: 'new-entry', path, isTemp, maker: fields })
  return chosen => {
    for (const { run, subject, newIn } of entries)
      if (subject.kind === 'path')
        send(run, chosen === undefined ? subject.path : join(dirname(subject.path), basename(chosen)), newIn === 'temp')
  }
}
