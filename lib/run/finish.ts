// The end of a run, in its root: read the journal, look for changes that no layer saw, and print the summary.
import { lossMarker, LOST_BITS, record } from '../journal/journal.js'
import type { Message } from '../journal/messages.js'
import { LineReader, recordReader } from '../journal/reader.js'
import { readRunFile } from '../journal/run-files.js'
import { SeenPaths } from '../journal/seen.js'
import type { Listing } from '../policy/listing.js'
import { Policy, usersPolicy } from '../policy/policy.js'
import { isUsers, type Rule } from '../policy/rules.js'
import { LEVELS, UNINSPECTED, type Change, type Draft } from '../protocol/record.js'
import { seesEverything, type RunHeader } from '../protocol/run.js'
import { innermostRun } from '../protocol/token.js'
import { wantsColour } from '../report/escape.js'
import { RecordGroups } from '../report/groups.js'
import { ruleFields } from '../report/reasons.js'
import { formatText, type TextOptions } from '../report/text.js'
import { fstat, lstat, removeTree } from '../system/disk.js'
import { platform, windows } from '../system/intrinsics.js'
import { printError } from '../system/output.js'
import type { LogRecord } from '../types.js'
import { PendingNotes } from './notes.js'
import { changedOlderFiles } from './older-files.js'
import { rememberMade } from './remember.js'
import type { RootState } from './start.js'
import { strayWarnings } from './strays.js'
import { survivorWarnings } from './survivors.js'
import { Suspects } from './suspects.js'
import { findChanges, shortfallsOf } from './verify.js'

export class RunFinisher {
  private readonly reader = recordReader()
  private readonly messages = new LineReader<Message>()
  private readonly seen = new SeenPaths()
  private readonly notes = new PendingNotes()
  private readonly suspects = new Suspects()
  /** The changes and losses that have been reported. */
  private readonly reported = new Set<string>()
  private grouped: RecordGroups | undefined
  private failed = false
  /** The kernel layer met a process that it could not see into. */
  private blind = false

  constructor(private readonly state: RootState) {}

  /** Looks for all that the journal does not tell by itself. `survivors` are the processes that may still be running. */
  check(survivors: number[] = []): void {
    const { header } = this.state
    this.drain()
    readRunFile(header, 'messages', this.messages, message =>
      message.type === 'note' ? this.notes.add(message.draft) : this.suspects.add(message),
    )
    const drafts = [
      ...this.notes.settle(header.start.gitTop),
      ...this.changes(),
      ...survivorWarnings(header, survivors),
      ...strayWarnings(header).filter(({ msg }) => this.isNew(msg)),
    ]
    for (const draft of drafts) this.add(draft)
  }

  /** Leaves a note of what the run made. In shadow mode that has to wait for write-back. */
  remember(ended?: number): void {
    const msg = rememberMade(this.state.token, ended)
    if (msg !== undefined && this.isNew(msg)) this.add({ level: LEVELS.warn, event: 'notice', layer: 'verify', msg })
  }

  /** Prints what has not been printed yet, and returns whether the run is to fail. It may be called again, for late writes. */
  summarise(): boolean {
    this.drain()
    this.noteLosses()
    const text = this.grouped && formatText(this.grouped, summaryOptions(this.state))
    this.grouped = undefined
    if (text) printError(`\n${text}`)
    return this.failed
  }

  /** Whether a record accounts for a change to this path. */
  hasSeen(path: string): boolean {
    this.drain()
    return this.seen.has(path)
  }

  /** The record goes into the summary even if the journal can take no more. */
  add(draft: Draft): void {
    const { header } = this.state
    this.drain()
    const before = this.grouped?.records
    record([{ run: header, draft: { ...draft, project: header.project } }])
    this.drain()
    if (this.grouped?.records === before) this.take({ action: 'logged', ...draft, project: header.project } as LogRecord)
  }

  private drain(): void {
    readRunFile(this.state.header, 'journal', this.reader, entry => this.take(entry))
  }

  private take(entry: LogRecord): void {
    const { mode } = this.state.header
    const failsRun =
      entry.level === LEVELS.error && (mode === 'strict' || (mode === 'shadow' && (!entry.violation || entry.action === 'blocked')))
    this.failed ||= failsRun
    this.blind ||= entry.op === UNINSPECTED
    if (entry.event === 'write' && entry.action !== 'blocked') this.seen.add(entry)
    ;(this.grouped ??= new RecordGroups()).add(entry)
  }

  private changes(): Draft[] {
    const { baseline, header, token } = this.state
    if (!baseline) return []
    const rules = innermostRun(token).rules
    const warn = (listing: Listing): void => {
      for (const msg of shortfallsOf(listing, header.project))
        if (this.isNew(msg)) this.add({ level: LEVELS.warn, event: 'notice', layer: 'verify', msg })
    }
    const found = findChanges(baseline, () => usersPolicy(rules()), header.launch.homes, warn)
    const changes = found.filter(({ path }) => !this.seen.has(path) && this.isNew(path))
    const policy = changes.length > 0 ? new Policy(rules()) : undefined
    return [
      ...changes.flatMap(change => this.draftForChange(change, policy?.ruleFor(change.path)) ?? []),
      ...changedOlderFiles(this.state, this.suspects, path => this.seen.has(path) || this.notes.has(path) || !this.isNew(path)),
    ]
  }

  private draftForChange({ path, op }: Change, rule: Rule | undefined): Draft | undefined {
    if (rule?.effect === 'allow' && (isUsers(rule) || rule.kind === 'own' || rule.kind === 'temp')) return undefined
    const fromOutside = seesEverything(this.state.header) && !this.blind
    // The user's own editor or git has changed a built-in rule's file, and there is nothing to do about that.
    if (fromOutside && !(rule && isUsers(rule))) return undefined
    const violation = !fromOutside && this.state.verify === 'fail' && rule !== undefined && isUsers(rule)
    return {
      level: violation ? LEVELS.error : LEVELS.warn,
      event: fromOutside ? 'notice' : 'change',
      layer: 'verify',
      violation,
      op,
      path,
      ...(rule?.effect === 'deny' && { ...ruleFields({ reason: rule.kind, rule }), reason: rule.kind }),
      suspects: fromOutside ? undefined : this.suspects.of(path),
      msg: `${path} was ${op} ${fromOutside ? 'by something outside the run' : 'with no write seen'}`,
    }
  }

  private noteLosses(): void {
    for (const [level, msg] of lossesOf(this.state.header, !this.isNew('the first summary')))
      if (this.isNew(msg)) this.add({ level, event: 'notice', layer: 'hook', violation: false, op: 'record-lost', msg })
  }

  private isNew(key: string): boolean {
    return !this.reported.has(key) && Boolean(this.reported.add(key))
  }
}

export function summaryOptions({ header, cwd, circumstances }: RootState): TextOptions {
  return { cwd, home: header.launch.homes[0], brief: true, colour: wantsColour(2), ...circumstances }
}

/** Why the journal may lack something, each with the level of its notice. */
function lossesOf(header: RunHeader, mayBeRemoved: boolean): Array<[level: number, msg: string]> {
  const { folder } = header
  const { fd, ino } = header.root.files.journal
  const journal = fstat(fd)
  const mode = journal?.mode ?? 0
  const byOtherUser = !windows && lstat(lossMarker(header)) !== undefined
  if (byOtherUser) removeTree(lossMarker(header))
  const why = `in ${folder}: is the disk full, or a process out of descriptors?`
  const losses: Array<[boolean, number, string]> = [
    [journal?.ino !== ino, LEVELS.error, "the program closed the run's journal, so violations may be missing"],
    [(mode & LOST_BITS.violation) !== 0, LEVELS.error, `a violation could not be recorded ${why}`],
    [(mode & LOST_BITS.note) !== 0, LEVELS.warn, `a note or a warning could not be recorded ${why}`],
    [byOtherUser, LEVELS.error, "a process of another user had a violation, which could not be recorded: the run's folder is private"],
    // Only on Linux has a writer another way to the file.
    [
      !mayBeRemoved && journal?.nlink === 0 && platform !== 'linux',
      LEVELS.error,
      `the run's journal in ${folder} was removed, so later violations could not be recorded`,
    ],
  ]
  return losses.filter(([happened]) => happened).map(([, level, msg]) => [level, msg])
}
