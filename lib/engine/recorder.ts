// Writes the records of one layer, and leaves out those that would only repeat an earlier one.
import { appendEvent, followEvents } from '../journal/events.js'
import { record } from '../journal/journal.js'
import type { Attempt } from '../policy/attempt.js'
import { nameOf, type Verdict } from '../policy/decide.js'
import { LEVELS, makerOf, TAKEN_IN, warning, type Format, type RecordFields } from '../protocol/record.js'
import type { RunHeader } from '../protocol/run.js'
import { noPrototype, pid } from '../system/builtins.js'
import { isFolder } from '../system/disk.js'
import { RecentKeys } from '../system/recent.js'
import type { LogRecord } from '../types.js'
import { accessOf, needsRecord, strictestAction } from './actions.js'
import type { RunVerdict } from './run-verdict.js'
import { fieldsOfNote, fieldsOfRecord, stateOfFile } from './record-fields.js'
import type { Writer, WriterFields } from './writer.js'

export class Recorder {
  private readonly written = new RecentKeys(10_000)
  private readonly endedTests = new Set<string>()
  private readEndedTests: (() => void) | undefined

  constructor(
    private readonly layer: LogRecord['layer'],
    private readonly format: Format | undefined,
  ) {}

  /** Records an attempt in each run whose rules it breaks. */
  record(attempt: Attempt, verdicts: RunVerdict[], writer: Writer): void {
    const action = strictestAction(verdicts)
    const all = verdicts.filter(needsRecord)
    const fresh = all.length === 0 ? all : (writer.withoutRecorded?.(all, action === 'blocked') ?? all)
    const who = fresh[0] && this.describe(writer, fresh[0].run)
    if (!who) return
    const entries = fresh.filter(verdict => this.isNews(verdict, who))
    this.write(entries.map(verdict => [verdict.run, fieldsOfRecord(who.partOf ?? attempt, verdict, action, who)]))
  }

  /** Tells each run's root, once for a path, of a change that goes ahead to what is someone else's. */
  sendNotes(attempt: Attempt, verdicts: RunVerdict[], writer: Writer): void {
    let who: WriterFields | undefined
    for (const verdict of verdicts) {
      const { run, outcome, reason, subject } = verdict
      if (outcome !== 'noted' || !this.written.add(run.id + nameOf(subject))) continue
      const record = noPrototype({ layer: this.layer, pid, ...fieldsOfNote(attempt, verdict, (who ??= this.describe(writer, run))) })
      // Nothing that happens later can make this note needless, so a watch mode may show it at once.
      if (reason === 'new-file') {
        this.write([[run, record]])
        continue
      }
      const isAboutFolder = reason !== 'outside' && subject.kind === 'path' && isFolder(subject.entry)
      appendEvent(run, { type: 'note', record, isAboutFolder, was: reason === 'older-file' ? stateOfFile(nameOf(subject)) : undefined })
    }
  }

  /** Logs a new entry in the scratch home by the `place` that it would have had, so that the leak stays visible. */
  noteTakenIn(place: Verdict, run: RunHeader, writer: Writer): void {
    const path = nameOf(place.subject)
    if (place.outcome === 'free' || writer.hasHook?.() || !this.written.add(`${run.id} ${TAKEN_IN} ${path}`)) return
    const who = makerOf(this.describe(writer, run))
    const msg = `the scratch home took in ${path}`
    this.notice([run], { level: LEVELS.info, event: 'notice', violation: false, op: TAKEN_IN, path, ...who, msg })
  }

  /** Records something that is no violation. */
  notice(runs: RunHeader[], fields: Omit<RecordFields, 'layer'>): void {
    this.write(runs.map(run => [run, { ...fields, project: run.project }]))
  }

  warn(runs: RunHeader[], msg: string, writer: Writer, showCommand = (command: string): string => command): void {
    if (runs.length === 0 || !this.written.add(msg)) return
    const { command, spawnedAt } = writer.describe()
    this.notice(runs, { ...warning(this.layer, msg), command: command && showCommand(command), spawnedAt })
  }

  private write(entries: Array<[RunHeader, Omit<RecordFields, 'layer'>]>): void {
    const withLayer = entries.map(([run, fields]): [RunHeader, RecordFields] => [run, { layer: this.layer, ...fields }])
    record(withLayer, this.format)
  }

  /** A driver may try again for ever, so a use is recorded once for each test. A read that is only reported is, once for each line. */
  private isNews(verdict: RunVerdict, { testId, spawnedAt, stack, command, pid: caller }: WriterFields): boolean {
    const { run, subject } = verdict
    const isNewFor = (place: string | undefined): boolean => this.written.add([run.id, nameOf(subject), place, spawnedAt].join('\0'))
    if (subject.kind === 'url') return isNewFor(testId)
    // A shell that is refused tries each folder of its PATH.
    if (subject.kind === 'program' && this.layer === 'kernel') return isNewFor(String(caller))
    if (accessOf(verdict) !== 'read' || run.reads === 'block') return true
    return isNewFor(stack?.split('\n').find(frame => !frame.includes('node:')) ?? command)
  }

  /** A process that outlives its test may be a server that later tests share, so its writes get no title. They still belong to the file. */
  private describe(writer: Writer, run: RunHeader): WriterFields {
    const who = noPrototype({ ...writer.describe() })
    if (!who.inheritsTest || who.testId === undefined) return who
    this.readEndedTests ??= followEvents(run, 'ledger', event => event.type === 'test-ended' && this.endedTests.add(event.testId))
    this.readEndedTests()
    return this.endedTests.has(who.testId)
      ? noPrototype({ ...who, test: undefined, phase: undefined, testId: who.testId.replace(/\d+$/, '0') })
      : who
  }
}
