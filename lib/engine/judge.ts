// Judges an attempt by the rules of one run: it gathers the facts about each thing that the attempt touches, and asks `decide`.
import { isOlderThan } from '../ownership/age.js'
import { History } from '../ownership/history.js'
import { eventFor, isOwnSource, MAKER_UNKNOWN } from '../ownership/learning.js'
import { Servers } from '../ownership/servers.js'
import { passedName, type Attempt } from '../policy/attempt.js'
import { decide, isProtected, nameOf, type Facts, type PathSubject, type Subject, type Verdict } from '../policy/decide.js'
import { Inodes } from '../policy/inodes.js'
import { Policy } from '../policy/policy.js'
import { WINDOWS_DEVICE, type Place } from '../policy/resolve.js'
import type { Rule } from '../policy/rules.js'
import { groupOf } from '../policy/sqlite-files.js'
import { ruleForUrl } from '../policy/urls.js'
import type { RunHeader, RunSettings } from '../protocol/run.js'
import { toolRules } from '../settings/free-paths.js'
import { noPrototype, windows } from '../system/builtins.js'
import { isFolder, isSocket, list, lstat, mayWrite, type Entry } from '../system/disk.js'
import { dirname } from '../system/paths.js'
import { processOf } from '../system/processes.js'
import { mayNeedKeeping } from '../undo/selection.js'
import { placeOfNewEntry } from './new-entries.js'
import type { RunVerdict } from './run-verdict.js'
import { Resolver, subjectAt, unjudged, type ResolverContext } from './subjects.js'
import type { Writer } from './writer.js'

/** It changes nothing. Given a run that is going on, it reads that run's events. */
export class Judge<Run extends RunSettings = RunHeader> {
  readonly history: History
  readonly servers: Servers
  /** The processes that were refused the service manager's socket. `systemctl` would fall back to the bus. */
  readonly refusedManager = new Set<number>()
  /** The services that env files and test variables name, and the `disposable` URLs. */
  readonly services: Rule[]
  private readonly urlRules: Rule[]
  private context: ResolverContext
  private hasToolRules: boolean
  private readonly header: RunHeader | undefined
  private readonly quietJudge: Judge<RunSettings> | undefined

  constructor(
    readonly run: Run,
    rules: Rule[],
    warn: (what: string) => void = () => {},
    history?: History,
  ) {
    const header = 'folder' in run ? (run as RunSettings as RunHeader) : undefined
    const ignoresCase = rules.some(rule => rule.kind === 'workspace' && rule.fold)
    this.history = history ?? new History(run.start, header, ignoresCase, warn)
    this.servers = new Servers(run.start, header, warn)
    this.urlRules = rules.filter(({ urls, kind }) => urls && (kind === 'user' || kind === 'quiet'))
    this.services = rules.filter(({ urls, kind }) => urls && kind !== 'user' && kind !== 'quiet')
    this.context = this.contextFor(rules, warn)
    this.hasToolRules = !run.defaults
    this.header = header
    if (rules.some(({ kind }) => kind === 'disposable'))
      this.history.lookups.isDisposable = path => this.context.policy.ruleFor(path)?.kind === 'disposable'
    // What the other rules let through is judged again, with the quiet rules as the only protection.
    const quiet = rules
      .filter(rule => rule.kind === 'quiet' && rule.effect === 'allow')
      .map((rule): Rule => noPrototype({ ...rule, effect: 'deny' }))
    const exceptions = rules.filter(rule => rule.kind === 'own' || (rule.kind === 'user' && rule.effect === 'allow'))
    const plainRun: RunSettings = { ...run, defaults: false, reads: 'ignore', network: 'ignore', programs: 'ignore' }
    this.quietJudge = quiet.length === 0 ? undefined : new Judge(plainRun, [...quiet, ...exceptions], warn, this.history)
  }

  /** All the rules, those for tools' caches included. */
  get policy(): Policy {
    this.addToolRules()
    return this.context.policy
  }

  /** Gives the verdicts that are not free, that the run can learn from, or whose file may need keeping. If one is protected, it is the last. */
  verdictsOn(attempt: Attempt, writer?: Writer): Array<RunVerdict<Run>> {
    let verdicts = this.judgeEach(attempt, writer)
    // Tools' caches only ever free a path, so their rules are compiled only once something seems to be wrong.
    const mayBeCache = ({ outcome, reason }: Verdict): boolean => outcome !== 'free' && reason !== 'user'
    if (attempt.effect !== 'use' && attempt.effect !== 'start' && verdicts.some(mayBeCache) && this.addToolRules())
      verdicts = this.judgeEach(attempt, writer)
    const last = verdicts.at(-1)
    if (last?.outcome === 'protected' && last.reason === 'older-file' && last.subject.kind === 'path')
      last.why = this.history.whyOthers(last.subject.path)
    for (const verdict of verdicts) if (verdict.subject.kind === 'url') verdict.services = this.services
    const quiet = verdicts.some(isProtected) ? undefined : this.quietJudge?.verdictsOn(attempt).find(isProtected)
    return quiet ? [...verdicts, { ...quiet, run: this.run, isQuiet: true }] : verdicts
  }

  /** All that the attempt touches, with no verdicts. Trees are walked into each folder that `entersFolder` picks. */
  allSubjectsOf(attempt: Attempt, entersFolder: (folder: string) => boolean): Iterable<Subject> {
    return new Resolver(this.context, entersFolder).subjectsOf(attempt)
  }

  /** The verdict on a real path, whether or not anything could be written there now. */
  verdictOnPath(path: string, entry?: Entry, action: PathSubject['action'] = 'change'): Verdict {
    this.addToolRules()
    return this.verdictOn(subjectAt({ path, entry }, action))
  }

  verdictOn(subject: Subject, attempt?: Attempt, writer?: Writer): RunVerdict<Run> {
    const facts = this.factsAbout(subject, attempt, writer)
    const verdict = decide(subject, facts)
    const cannotBeShadowed =
      subject.kind === 'path' ? facts.isOlder || subject.isReachedIndirectly === true : subject.kind !== 'known-older'
    const event = eventFor(this.history.state, verdict, facts.isEmptyFolder)
    return Object.assign(verdict, {
      run: this.run,
      event,
      mayNeedKeeping: 'undo' in this.run && mayNeedKeeping(verdict, this.run.start),
      newIn: this.header && placeOfNewEntry(verdict, attempt, this.header, this.history),
      isQuiet: false,
      cannotBeShadowed,
    })
  }

  private judgeEach(attempt: Attempt, writer?: Writer): Array<RunVerdict<Run>> {
    const verdicts: Array<RunVerdict<Run>> = []
    const resolver = new Resolver(this.context)
    let olderFolder: RunVerdict<Run> | undefined
    let hasOwnSource: boolean | undefined
    try {
      for (const subject of resolver.subjectsOf(attempt)) {
        const verdict = this.verdictOn(subject, attempt, writer)
        const { outcome, reason } = verdict
        if (subject.kind !== 'path' || subject.isSource) hasOwnSource = (hasOwnSource ?? true) && isOwnSource(this.history.state, verdict)
        if (reason === 'older-file' && subject.kind === 'path') {
          // A database gets a note of its own, and its new companions add nothing to it.
          if (outcome === 'noted' && !subject.entry) continue
          // A file in the folder tells the user more than the folder does.
          if (outcome === 'protected' && isFolder(subject.entry) && (olderFolder ??= verdict)) continue
        }
        if (outcome !== 'free' || verdict.event || verdict.mayNeedKeeping || verdict.newIn) verdicts.push(verdict)
        if (outcome === 'noted') resolver.noteCount++
        if (outcome === 'protected') return verdicts
      }
    } catch (error) {
      return [...verdicts, this.verdictOn(unjudged(passedName(attempt), error))]
    }
    for (const verdict of hasOwnSource ? verdicts : [])
      if (verdict.event?.type === 'took-over' && !MAKER_UNKNOWN.includes(verdict.reason))
        verdict.event = { ...verdict.event, type: 'moved-in' }
    return olderFolder ? [...verdicts, olderFolder] : verdicts
  }

  private factsAbout(subject: Subject, attempt: Attempt | undefined, writer?: Writer): Facts {
    const { defaults, network, programs, start } = this.run
    const place = subject.kind === 'path' ? subject : { path: nameOf(subject), entry: undefined }
    const rule = this.ruleFor(subject)
    const peer = attempt?.effect === 'use' ? attempt.peer : undefined
    return {
      defaults,
      network,
      programs,
      rule,
      isOlder: subject.kind === 'process' || (isSocket(place.entry) && isOlderThan(place.entry, start)),
      owner: () => this.history.ownerOf(place, writer?.isSavingSnapshot),
      willFailAnyway: () => (windows && WINDOWS_DEVICE.test(place.path)) || (attempt !== undefined && !isWritable(place)),
      leadsToFreePath: () => this.context.policy.subtrees.leadsToFree(place.path, rule),
      isEmptyFolder: () => list(place.path).length === 0,
      isNewFolder: isFolder(place.entry) && !isOlderThan(place.entry, start),
      wasRefusedManager: () => attempt?.effect === 'connect' && this.refusedManager.has(processOf(attempt.caller)),
      wasCreated: () => this.servers.wasCreated(place.path),
      services: this.services,
      peer: peer ?? {},
      serverOwner: () => (peer ? this.servers.ownerOf(peer) : 'older'),
    }
  }

  private ruleFor(subject: Subject): Rule | undefined {
    const { policy } = this.context
    if (subject.kind === 'url') return ruleForUrl(this.urlRules, subject)
    if (subject.kind === 'program') {
      const rules = policy.rules.filter(({ program }) => program === subject.name)
      return rules.find(({ effect }) => effect === 'allow') ?? rules[0]
    }
    if (subject.kind !== 'path') return policy.ruleFor(nameOf(subject))
    const { action, link, path } = subject
    const isTracked = (): boolean => [path, groupOf(path)].some(this.history.lookups.hasTrackedBelow)
    return policy.ruleFor(
      link ?? path,
      action === 'land' ? action : action === 'remove' || action === 'rmdir' ? 'remove' : 'change',
      isTracked,
    )
  }

  /** Returns whether they were missing. */
  private addToolRules(): boolean {
    if (this.hasToolRules) return false
    this.context = this.contextFor([...this.context.policy.rules, ...toolRules(this.run.launch)], this.context.warn)
    return (this.hasToolRules = true)
  }

  private contextFor(rules: Rule[], warn: ResolverContext['warn']): ResolverContext {
    const { run, history } = this
    const policy = new Policy(rules)
    return { run, policy, history, warn, inodes: new Inodes(policy, run.launch.homes, warn) }
  }
}

/** Tests of error handling write to places like /no/such/folder on purpose. Those are left to meet the system's own error. */
function isWritable({ path, entry }: Place): boolean {
  if (isFolder(lstat(dirname(path))) && mayWrite(dirname(path))) return true
  return entry !== undefined && (mayWrite(path) || entry.uid === process.geteuid?.())
}
