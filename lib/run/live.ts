import { followJournal } from '../journal/journal.js'
import { isTerminal } from '../report/escape.js'
import { RecordGroups } from '../report/groups.js'
import { formatText } from '../report/text.js'
import { printError } from '../system/output.js'
import { summaryOptions } from './finish.js'
import type { RootState } from './start.js'

const TICK_MS = 250
const QUIET_TICKS = 4

/** A watch mode never exits, so on a terminal new violations are printed once a second has passed without another. */
export function printLive(state: RootState): void {
  const { header } = state
  if (!isTerminal(2)) return
  let pending = new RecordGroups()
  let quiet = 0
  const readJournal = followJournal(header, entry => entry.violation && pending.add(entry))
  const timer = setInterval(() => {
    const before = pending.violations
    readJournal()
    quiet = pending.violations === before ? quiet + 1 : 0
    if (pending.violations === 0 || quiet < QUIET_TICKS) return
    printError(`\n${formatText(pending, summaryOptions(state))}`)
    pending = new RecordGroups()
  }, TICK_MS)
  timer.unref()
}
