// The end of a run, in its root: read the journal, look for changes that no layer saw, and print the summary.
import { recordOfChange } from '../engine/record-fields.js'
import { appendEvent, followEvents } from '../journal/events.js'
import { followJournal, record } from '../journal/journal.js'
import { lossesOf } from '../journal/losses.js'
import { SeenPaths } from '../journal/seen.js'
import { History, startOfRoot } from '../ownership/history.js'
import { readInventory } from '../ownership/inventory.js'
import type { Inventory } from '../ownership/owner.js'
import { isMade } from '../ownership/state.js'
import type { Listing } from '../policy/listing.js'
import { Policy, usersPolicy } from '../policy/policy.js'
import { isUsers, type Rule } from '../policy/rules.js'
import { LEVELS, UNINSPECTED, warning, type Change, type RecordFields } from '../protocol/record.js'
import { innermostRun } from '../protocol/token.js'
import { RecordGroups } from '../report/groups.js'
import { formatText } from '../report/text.js'
import { pause } from '../system/builtins.js'
import { printError } from '../system/output.js'
import { shorten, upwards } from '../system/paths.js'
import { RecentKeys } from '../system/recent.js'
import type { LogRecord } from '../types.js'
import type { RootProgress } from '../undo/ending.js'
import { Leftovers } from './leftovers/leftovers.js'
import { isUrgent, summaryOptions } from './live.js'
import { changedOlderPaths, movedFileWarnings } from './moved-files.js'
import { PendingNotes } from './notes.js'
import { changedOlderFiles } from './older-files.js'
import { rememberMade } from './remember.js'
import type { RootState } from './start.js'
import { Suspects } from './suspects.js'
import { endKeeping } from './undo.js'
import { findChanges, shortfallsOf } from './verify.js'

export class RunFinisher {
  private readonly readJournal: () => void
  private readonly readMessages: () => void
  private readonly seen = new SeenPaths()
  private readonly notes = new PendingNotes()
  private readonly suspects = new Suspects()
  private readonly leftovers: Leftovers
  /** The changes and losses that have been reported. */
  private readonly reported = new RecentKeys(Infinity)
  private grouped: RecordGroups | undefined
  /** The older files that were found changed or removed with no write seen. */
  private readonly changedUnseen = new Set<string>()
  /** The changed files that `writefence undo` can put back. */
  private keptFiles: string[] = []
  /** The files of the inventory that had changed by the latest check. */
  private changedInInventory: Inventory | undefined
  private urgentCount = 0
  /** How many of the urgent records were printed while the run was going, and their paths, which the next summary has to mention. */
  private printedCount = 0
  private printedAbove = new Set<string>()
  private failed = false
  /** The kernel layer met a process that it could not see into. */
  private missedCalls = false

  constructor(private readonly state: RootState) {
    this.leftovers = new Leftovers(state.token, this.suspects)
    this.readJournal = followJournal(state.header, entry => this.take(entry))
    this.readMessages = followEvents(state.header, 'messages', event => {
      if (event.type === 'printed') this.printedCount = event.count
      this.notes.apply(event)
      this.suspects.apply(event)
      this.leftovers.apply(event)
    })
  }

  /**
   * Looks for all that the journal does not tell by itself. `survivors` are the processes that may still be running, and are left out if the run
   * may go on. `wait` lets those go on while it waits.
   */
  check(survivors?: number[], wait = pause): void {
    const { header } = this.state
    this.readMessages()
    // They may write as they end, so they come first.
    const processes = survivors ? this.leftovers.settleProcesses(survivors, wait) : []
    this.readMessages()
    this.readJournal()
    this.changedInInventory = readInventory(header, true)
    for (const fields of [...this.notes.settle(header.start.gitTop), ...this.changes(), ...processes]) this.add(fields)
    for (const fields of survivors ? this.leftovers.settleFiles() : []) this.add(fields)
  }

  /**
   * Notes what the run has made, for later runs, and what it has changed, for `writefence undo`. In shadow mode that has to wait for
   * write-back. `until` is when the run ended, if that was a while ago.
   */
  noteOutcome(progress: RootProgress, until = Infinity): void {
    const { header, token } = this.state
    this.warn(rememberMade(token, until, this.changedInInventory))
    let history: History | undefined
    const isRunsName = (path: string): boolean => isMade((history ??= new History(header.start, header, false, () => {})).current(), path)
    const { kept, notKept, warnings } = endKeeping(header, {
      progress,
      since: startOfRoot(header),
      until,
      unseen: [...this.changedUnseen],
      isSuspected: path =>
        this.seen.has(path) || isRunsName(path) || this.suspects.of(path, undefined, this.changedUnseen.has(path)).length > 0,
      isInventoryUnchanged: this.changedInInventory?.isWhole === true && this.changedInInventory.files.size === 0,
    })
    this.keptFiles = kept
    this.warn([...warnings, ...movedFileWarnings(header, header.undo ? notKept : [...this.changedUnseen, ...changedOlderPaths(header)])])
  }

  /** Prints what has not been printed yet, and returns whether the run is to fail. It may be called again, for late writes. */
  summarise(): boolean {
    this.readJournal()
    this.noteLosses()
    const text =
      this.grouped &&
      formatText(this.grouped, { ...summaryOptions(this.state), keptFiles: this.keptFiles, printedAbove: [...this.printedAbove] })
    this.grouped = undefined
    this.printedAbove.clear()
    if (text && this.urgentCount > this.printedCount) appendEvent(this.state.header, { type: 'printed', count: this.urgentCount })
    if (text) printError(`\n${text}`)
    return this.failed
  }

  /** Whether a record accounts for a change to this path. */
  hasSeen(path: string): boolean {
    this.readJournal()
    return this.seen.has(path)
  }

  /** The record goes into the summary even if the journal can take no more. */
  add(fields: RecordFields): void {
    const { header } = this.state
    this.readJournal()
    const before = this.grouped?.records
    record([[header, { ...fields, project: header.project }]])
    this.readJournal()
    if (this.grouped?.records === before) this.take({ action: 'logged', ...fields, project: header.project } as LogRecord)
  }

  private take(entry: LogRecord): void {
    const { mode } = this.state.header
    const failsRun =
      entry.level === LEVELS.error && (mode === 'strict' || (mode === 'shadow' && (!entry.violation || entry.action === 'blocked')))
    this.failed ||= failsRun
    this.missedCalls ||= entry.op === UNINSPECTED
    if (entry.event === 'change' && entry.action === 'logged' && entry.op !== 'added') this.changedUnseen.add(entry.path ?? '')
    if (entry.event === 'write' && entry.action !== 'blocked') this.seen.add(entry)
    this.grouped ??= new RecordGroups()
    if (isUrgent(entry) && ++this.urgentCount <= this.printedCount)
      this.printedAbove.add(shorten(entry.path ?? '', entry.project, this.state.header.launch.homes[0]))
    else this.grouped.add(entry)
  }

  private changes(): RecordFields[] {
    const { baseline, header, token } = this.state
    if (!baseline) return []
    const rules = innermostRun(token).rules
    const warn = (listing: Listing): void => this.warn(shortfallsOf(listing, header.project))
    const found = findChanges(baseline, header, () => usersPolicy(rules()), warn)
    const changes = found.filter(({ path }) => !this.seen.has(path) && this.reported.add(path))
    const policy = changes.length > 0 ? new Policy(rules()) : undefined
    const isKnown = (path: string): boolean =>
      this.seen.has(path) || upwards(path).some(name => this.notes.has(name)) || !this.reported.add(path)
    const inventory = this.suspects.programs.size > 0 ? this.changedInInventory : undefined
    return [
      ...changes.flatMap(change => this.recordFor(change, policy?.ruleFor(change.path)) ?? []),
      ...(inventory ? changedOlderFiles(this.state, inventory, this.suspects, isKnown) : []),
    ]
  }

  private recordFor({ path, op }: Change, rule: Rule | undefined): RecordFields | undefined {
    if (rule?.effect === 'allow' && (isUsers(rule) || rule.kind === 'own' || rule.kind === 'temp')) return undefined
    const fromOutside = this.state.header.hasKernelLayer && !this.missedCalls
    // The user's own editor or git has changed a built-in rule's file, and there is nothing to do about that.
    if (fromOutside && !(rule && isUsers(rule))) return undefined
    const why = rule?.effect === 'deny' ? { reason: rule.kind, rule } : undefined
    if (fromOutside) return { ...recordOfChange({ path, op }, why, `${path} was ${op} by something outside the run`), event: 'notice' }
    const fields = { ...recordOfChange({ path, op }, why, `${path} was ${op} with no write seen`), suspects: this.suspects.of(path) }
    return this.state.verify === 'fail' && rule && isUsers(rule) ? { ...fields, level: LEVELS.error, violation: true } : fields
  }

  private noteLosses(): void {
    for (const [level, msg] of lossesOf(this.state.header, !this.reported.add('the first summary')))
      if (this.reported.add(msg)) this.add({ ...warning('hook', msg), level, violation: false, op: 'record-lost' })
  }

  private warn(messages: string[]): void {
    for (const msg of messages) if (this.reported.add(msg)) this.add(warning('verify', msg))
  }
}
