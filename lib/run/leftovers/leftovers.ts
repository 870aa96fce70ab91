// What a run has left behind, at its end: processes, temp entries, and new files that git would list.
import { Judge } from '../../engine/judge.js'
import type { ChildEvent, NewEntryEvent, RunEvent } from '../../protocol/events.js'
import { makerOf, warning, type RecordFields } from '../../protocol/record.js'
import type { RunHeader } from '../../protocol/run.js'
import { innermostRun } from '../../protocol/token.js'
import { isAlive } from '../../system/builtins.js'
import { lstat } from '../../system/disk.js'
import { processState } from '../../system/processes.js'
import { GRACE_MS, isToolsHelper, survivorWarnings } from '../survivors.js'
import type { Suspects } from '../suspects.js'
import { newFileRecords } from './new-files.js'
import { endProcesses } from './processes.js'
import { cleansUp, leftoverRecord } from './record.js'
import { settleTempEntries } from './temp-entries.js'

const MAX_ENTRIES = 200_000

export class Leftovers {
  private readonly run: RunHeader
  private readonly inTemp = new Map<string, NewEntryEvent>()
  private readonly inWorkspace = new Map<string, NewEntryEvent>()
  private readonly children = new Map<number, ChildEvent['child']>()
  private isBelowLimit = true
  private lacksEntries = false

  constructor(
    private readonly token: string,
    private readonly suspects: Suspects,
  ) {
    this.run = innermostRun(token).header
  }

  apply(event: RunEvent): void {
    if (event.type === 'child') this.children.set(event.pid, event.child)
    this.lacksEntries ||= event.type === 'new-entries-left-out'
    if (event.type !== 'new-entry') return
    const entries = event.identity === undefined ? this.inWorkspace : this.inTemp
    // Most entries are removed again.
    if (entries.size >= MAX_ENTRIES && this.isBelowLimit) for (const path of entries.keys()) if (!lstat(path)) entries.delete(path)
    this.isBelowLimit &&= entries.size < MAX_ENTRIES
    if (this.isBelowLimit) entries.set(event.path, event)
  }

  /** Names the processes that are left, and ends them if the settings say so. `pause` lets them go on while it waits. */
  settleProcesses(candidates: number[], pause: (ms: number) => void): RecordFields[] {
    const { run } = this
    const states = candidates.flatMap(pid => processState(pid) ?? [])
    const found = survivorWarnings(run, candidates)
    // A child that was killed just before its parent ended has told nobody.
    if ([...this.children].some(([pid, child]) => child && isAlive(pid))) pause(GRACE_MS)
    const unproven = [...this.children].flatMap(([pid, child]): RecordFields[] => {
      const msg = 'this process may have outlived the run. This system gives no proof that it is the same one, so it is left alone'
      return child && isAlive(pid) && !isToolsHelper(child.command ?? '')
        ? [{ ...warning('hook', msg), op: 'outlived', pid, ...child }]
        : []
    })
    if (!cleansUp(run) || found.length === 0) return [...found, ...unproven]
    const left = endProcesses(
      run,
      states.filter(({ pid }) => found.some(one => one.pid === pid)),
      pause,
    )
    return found.map(makerOf).map(maker => {
      const isLeft = left.some(pid => pid === maker.pid)
      const what = isLeft ? 'is still running: it would not end, or nothing proves that the run started it' : 'was ended'
      return { ...leftoverRecord(run, `/proc/${maker.pid}`, `outlived the run, and ${what}`, maker), op: 'outlived', target: maker.command }
    })
  }

  /** Notes the files that are left, and removes the temp entries if the settings say so. */
  settleFiles(): RecordFields[] {
    if (this.run.leftovers === 'keep') return []
    const limit = this.isBelowLimit
      ? []
      : [warning('hook', `the run left more than ${MAX_ENTRIES} entries, and the rest were not looked at`)]
    const { rules } = innermostRun(this.token)
    let known: Judge | undefined
    const judge = (): Judge => (known ??= new Judge(this.run, rules()))
    return [
      ...newFileRecords(this.run, this.inWorkspace, this.lacksEntries, this.suspects, judge),
      ...settleTempEntries(this.run, this.inTemp, rules, judge),
      ...limit,
    ]
  }
}
