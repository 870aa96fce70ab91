// A watch mode never exits, so on a terminal new violations are printed once a second has passed without another.
import { appendEvent, followEvents } from '../journal/events.js'
import { followJournal } from '../journal/journal.js'
import { isViolationRecord } from '../protocol/record.js'
import { readsOtherPrograms } from '../protocol/run.js'
import { isTerminal, wantsColour } from '../report/escape.js'
import { RecordGroups } from '../report/groups.js'
import { formatText, type TextOptions } from '../report/text.js'
import { hasSettings } from '../settings/files.js'
import { printError } from '../system/output.js'
import type { LogRecord } from '../types.js'
import type { RootState } from './start.js'

const TICK_MS = 250
const QUIET_TICKS = 4
const STUCK_MS = 5000

/** A violation, or a change to a file that may be the user's new work. */
export const isUrgent = (record: LogRecord): boolean => isViolationRecord(record) || record.reason === 'new-file'

export function printLive(state: RootState): void {
  const { header } = state
  if (!isTerminal(2)) return
  let pending = new RecordGroups()
  let [quiet, count, printed] = [0, 0, 0]
  const readMessages = followEvents(header, 'messages', event => event.type === 'printed' && (printed = event.count))
  const readJournal = followJournal(header, entry => isUrgent(entry) && ++count > printed && pending.add(entry))
  const timer = setInterval(() => {
    const before = pending.records
    readMessages()
    readJournal()
    quiet = pending.records === before ? quiet + 1 : 0
    if (pending.records === 0 || quiet < QUIET_TICKS) return
    if (count > printed) printError(`\n${formatText(pending, summaryOptions(state))}`)
    appendEvent(header, { type: 'printed', count })
    pending = new RecordGroups()
  }, TICK_MS)
  timer.unref()
}

/** A teardown that is refused may never close its connections, and the run then hangs. Off a terminal nothing else would show why. */
export function printIfStuck(state: RootState): void {
  if (isTerminal(2) || !readsOtherPrograms(state.header)) return
  const refused = new RecordGroups()
  const readJournal = followJournal(state.header, entry => entry.event === 'network' && entry.action === 'blocked' && refused.add(entry))
  const timer = setInterval(() => {
    const before = refused.records
    readJournal()
    if (refused.violations === 0 || refused.records > before) return
    clearInterval(timer)
    printError(
      `\n${formatText(refused, summaryOptions(state))}  The run is still going. If it hangs, a failed teardown may have left a connection open.\n`,
    )
  }, STUCK_MS)
  timer.unref()
}

export function summaryOptions({ header, cwd, adviceContext, settingsStamps }: RootState): TextOptions {
  const changedSettings = settingsStamps.find(([file, stamp]) => !hasSettings(file, stamp, cwd))?.[0]
  return { cwd, home: header.launch.homes[0], brief: true, colour: wantsColour(2), changedSettings, ...adviceContext }
}
