// Every layer submits its attempts here. Each enclosing run judges them, what needs a record gets one, and the layer gets its answer.
import type { CommandContext } from '../commands/attempts.js'
import { appendEvent } from '../journal/events.js'
import type { PendingCall } from '../ownership/history.js'
import { listWorkspace, takeInventory, type FolderListing } from '../ownership/inventory.js'
import { passedName, type Attempt } from '../policy/attempt.js'
import { isProtected, nameOf } from '../policy/decide.js'
import type { RunEvent } from '../protocol/events.js'
import type { Format } from '../protocol/record.js'
import { watchesNetwork, type RunHeader } from '../protocol/run.js'
import { headersIn, runsIn } from '../protocol/token.js'
import { errorCode, noPrototype, now } from '../system/builtins.js'
import { getOrAdd } from '../system/maps.js'
import { basename, dirname, join } from '../system/paths.js'
import { processOf } from '../system/processes.js'
import { keepAhead } from '../undo/ahead.js'
import type { Keeper } from '../undo/keeper.js'
import { refusalAmong } from './actions.js'
import { verdictsOnCommand } from './command-lines.js'
import { Judge } from './judge.js'
import type { RunVerdict } from './run-verdict.js'
import { entriesAtRisk, keepBefore, keeperOf } from './keeping.js'
import { tellOfNewEntries } from './new-entries.js'
import { Recorder } from './recorder.js'
import type { Writer } from './writer.js'

export interface Answer {
  /** The verdict that stops the attempt. The layer has to fail the call. */
  refusal: RunVerdict | undefined
  /** If the engine needs to know how the call ends, the layer has to tell it through this. */
  pending: PendingCall | undefined
  /** No run had anything to record or to point out. */
  isAllFree: boolean
}

export const ALL_FREE = { refusal: undefined, pending: undefined, isAllFree: true }

export interface EnforcerOptions {
  layer: 'hook' | 'kernel'
  /** The writer of the attempts that are submitted without one. */
  writer: Writer
  format?: Format
  /** Called for each attempt that may leave the root something to report or to remember. */
  onActivity?: () => void
}

export class Enforcer {
  /** Outermost first. Each judges every attempt by its own rules. */
  runs: RunHeader[] = []
  /** The guards for git and Python, and all warnings about what the hook misses, are for these. */
  runsWithoutKernelLayer: RunHeader[] = []
  /** What any of the runs asks for. */
  watches = { reads: false, network: false, urlRules: false, programs: false }
  readonly recorder: Recorder
  private knownJudges: Judge[] | undefined
  private readonly keepers = new Map<Judge, Keeper>()
  private expectsUnseen = false

  constructor(
    public token: string,
    private readonly options: EnforcerOptions,
  ) {
    this.recorder = new Recorder(options.layer, options.format)
    this.join(token)
  }

  /** Moves into the runs of a token, as when a nested run begins in this thread. */
  join(token: string): void {
    const runs = (this.runs = headersIn((this.token = token)))
    this.runsWithoutKernelLayer = runs.filter(run => !run.hasKernelLayer)
    this.watches = {
      reads: runs.some(run => run.reads !== 'ignore'),
      network: runs.some(watchesNetwork),
      urlRules: runs.some(run => run.hasUrlRules),
      programs: runs.some(run => run.programs !== 'ignore' || run.deniedPrograms.length > 0),
    }
    this.knownJudges = undefined
    this.expectsUnseen = false
  }

  /** Most processes never write, so the rules are unpacked only now. */
  get judges(): Judge[] {
    return (this.knownJudges ??= runsIn(this.token).map(({ header, rules }) => new Judge(header, rules(), msg => this.warn(msg, [header]))))
  }

  get commandContext(): CommandContext {
    const { workspace, tempFolders = [] } = this.runs.at(-1)?.start ?? {}
    return { workspace, tempFolders, deniedPrograms: this.runs.flatMap(run => run.deniedPrograms) }
  }

  submit(given: Attempt, writer = this.options.writer): Answer {
    // A field that the attempt lacks must not be found on a polluted `Object.prototype`.
    const attempt = noPrototype({ ...given })
    const found = this.verdictsOn(attempt, noPrototype(writer))
    const verdicts = writer.correct?.(found) ?? found
    if (verdicts.length === 0) return ALL_FREE
    this.options.onActivity?.()
    const refusal = refusalAmong(verdicts)
    this.recorder.record(attempt, verdicts, writer)
    if (refusal && attempt.effect === 'connect' && nameOf(refusal.subject).endsWith('/systemd/private'))
      for (const judge of this.judges) judge.refusedManager.add(processOf(attempt.caller))
    const isAllFree = verdicts.every(({ outcome }) => outcome === 'free')
    if (refusal) return { refusal, pending: undefined, isAllFree }
    const calls = [
      ...('isFromCommandLine' in attempt ? [] : tellOfNewEntries(attempt, verdicts, writer)),
      ...(attempt.op === 'mkdtemp' ? [this.afterMkdtemp(attempt, verdicts, writer)] : this.goAhead(attempt, verdicts, writer)),
    ]
    const pending: PendingCall = {
      hasHappened: () => calls.every(call => call.hasHappened()),
      end: (failed, made) => calls.forEach(call => call.end(failed, made)),
    }
    return { refusal, pending: calls.length > 0 ? pending : undefined, isAllFree }
  }

  /** The verdicts that are not free, for a layer that has to know beforehand. Nothing is recorded. */
  preview(attempt: Attempt): RunVerdict[] {
    return this.verdictsOn(noPrototype({ ...attempt })).filter(({ outcome }) => outcome !== 'free')
  }

  /** Tells the user, once, that something was not checked. */
  warn(msg: string, runs = this.runs, writer = this.options.writer, showCommand?: (command: string) => string): void {
    this.recorder.warn(runs, msg, writer, showCommand)
  }

  /** Gives an event to every run. */
  tell(event: RunEvent): void {
    for (const run of this.runs) appendEvent(run, event)
  }

  /** This process is about to run native code of its own, which can make files out of the hook's sight. */
  expectNativeCode(): void {
    this.expectUnseen()
    for (const run of this.runsWithoutKernelLayer) appendEvent(run, { type: 'native-code-loaded', time: now() })
  }

  /** A program or native code is about to run whose writes the hook can't see. This notes how the files are before it does. */
  expectUnseen(): void {
    const judges =
      this.expectsUnseen || this.runsWithoutKernelLayer.length === 0 ? [] : this.judges.filter(({ run }) => !run.hasKernelLayer)
    this.expectsUnseen = true
    for (const judge of judges) {
      const { run, history } = judge
      let listing: FolderListing | undefined
      const workspace = (): FolderListing => (listing ??= listWorkspace(history.current(), history.lookups))
      if (run.defaults) takeInventory(run, workspace)
      if (run.undo) keepAhead(this.keeperOf(judge), () => entriesAtRisk(workspace(), judge, this.keeperOf(judge)))
    }
  }

  private verdictsOn(attempt: Attempt, writer?: Writer): RunVerdict[] {
    const isGuessed = 'isFromCommandLine' in attempt
    return this.judges.flatMap(judge => (isGuessed ? verdictsOnCommand(judge, attempt, writer) : judge.verdictsOn(attempt, writer)))
  }

  private goAhead(attempt: Attempt, verdicts: RunVerdict[], writer: Writer): PendingCall[] {
    this.recorder.sendNotes(attempt, verdicts, writer)
    for (const { run, subject } of verdicts.filter(({ newIn }) => newIn === 'scratch-home')) {
      const place = (run.launch.homes[0] ?? '') + nameOf(subject).slice(run.scratchHome?.length)
      this.recorder.noteTakenIn(
        this.judgeOf(run).verdictOnPath(place, undefined, subject.kind === 'path' ? subject.action : 'change'),
        run,
        writer,
      )
    }
    this.keepOlderFiles(attempt, verdicts)
    return verdicts.flatMap(({ run, event, subject }) => {
      // Where the kernel layer sees the call too, it enters the event. Only the hook can tell that a snapshot is being saved.
      const isOurs = event?.type === 'snapshot-started' ? writer.isSavingSnapshot?.() : this.isLastLayerOf(run)
      return (event && isOurs && subject.kind === 'path' && this.judgeOf(run).history.append(event, subject.entry)) || []
    })
  }

  private keepOlderFiles(attempt: Attempt, verdicts: RunVerdict[]): void {
    for (const judge of this.judges) {
      const own = verdicts.filter(({ run }) => run === judge.run)
      // A protected path that is absent ends the verdicts too, and what follows it may be older.
      const isNeeded = own.some(verdict => verdict.mayNeedKeeping || isProtected(verdict))
      if (!isNeeded || !judge.run.undo || !this.isLastLayerOf(judge.run)) continue
      try {
        keepBefore(attempt, own, judge, this.keeperOf(judge))
      } catch (error) {
        this.warn(`${passedName(attempt)} may not have been kept for \`writefence undo\` (${errorCode(error)})`, [judge.run])
      }
    }
  }

  /** Whether no other layer of the run will see the call after this one. */
  private isLastLayerOf(run: RunHeader): boolean {
    return this.options.layer === 'kernel' || !run.hasKernelLayer
  }

  private keeperOf(judge: Judge): Keeper {
    return getOrAdd(this.keepers, judge, () => keeperOf(judge))
  }

  /** The folder's name is known only when the call has ended, and no other process can know it by then. */
  private afterMkdtemp(attempt: Attempt, verdicts: RunVerdict[], writer: Writer): PendingCall {
    const end = (failed: boolean, made?: string): void => {
      if (failed || made === undefined) return
      for (const { event } of verdicts) if (event?.type === 'made') event.path = join(dirname(event.path), basename(made))
      this.goAhead(attempt, verdicts, writer)
    }
    return { hasHappened: () => false, end }
  }

  private judgeOf(run: RunHeader): Judge {
    return this.judges.find(judge => judge.run.id === run.id) as Judge
  }
}
