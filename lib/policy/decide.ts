// The one place that decides whether a run may touch something. It looks at nothing but its arguments.
import { isFolder, type Entry } from '../system/disk.js'
import { programRule, type ProgramSubject } from './attempt.js'
import type { Action } from './policy.js'
import type { Place } from './resolve.js'
import { isUsers, type Rule, type RuleKind } from './rules.js'
import { blocksServices, decideService, type FreeServiceReason, type ServiceFacts, type ServiceReason } from './services.js'
import { urlOf, type UrlSubject } from './urls.js'

/** One thing that an attempt touches. */
export type Subject =
  | PathSubject
  | UrlSubject
  | ProgramSubject
  | { kind: 'process'; pid: number }
  /** A path that is known to hold someone else's data, whichever rule covers it. */
  | { kind: 'known-older'; path: string }
  /** A path that could not be judged. `detail` is the error. */
  | { kind: 'unjudged'; path: string; reason: DoubtReason; detail: string | undefined }

export interface PathSubject extends Place {
  kind: 'path'
  /**
   * `link` gives the file a new name, through which it could be changed. `rmdir` removes a folder only if that is empty.
   * `set-again` sets the mode or the owner that the entry already has.
   */
  action: Action | 'mkdir' | 'rmdir' | 'link' | 'set-again' | 'read' | 'connect'
  setsModeOrOwner?: true
  /** The entry that a rename or a link is about to put here. */
  arriving?: Entry
  /** It is the attempt's `from` that leads here, and not its `path`. */
  isSource?: boolean
  /** The attempt reaches this file by another of its names, or through a link that a rule names. */
  isReachedIndirectly?: boolean
  /** That link. Its rule holds for the file too. */
  link?: string
}

/** What is known about a subject. The costly facts are functions, and `decide` calls each only if the verdict depends on it. */
export interface Facts extends ServiceFacts {
  /** The built-in rules: whether what belongs to someone else is free, pointed out or protected. */
  defaults: boolean | 'wide'
  programs: 'report' | 'block' | 'ignore'
  /** The rule that has the last word on the subject. */
  rule: Rule | undefined
  /** It is a socket or a process, and was there before the run. */
  isOlder: boolean
  owner(): Owner
  /** The system is sure to refuse the call. */
  willFailAnyway(): boolean
  /** A free path can't be made without this folder. */
  leadsToFreePath(): boolean
  isEmptyFolder(): boolean
  /** It is a folder whose times say that it was made during the run. */
  isNewFolder: boolean
  /** The process that asks has been refused the service manager's socket. */
  wasRefusedManager(): boolean
}

/** Whose a path in the workspace is. Only an `older-file`, which may also be a folder, is someone else's. A `new-file` may be anyone's. */
export type Owner = 'absent' | 'made' | 'output' | 'remembered' | 'snapshot' | 'made-unseen' | 'new-file' | 'older-file'
/** Why something is protected, where no rule says so. */
export type OthersReason = 'outside' | 'older-file' | 'older-socket' | 'older-process' | 'program' | 'possible-program' | ServiceReason
/** These two protect what could not be judged: a failure of the fence's own, and a hard link that leads around shadow mode's copies. */
export type DoubtReason = 'unchecked' | 'uncovered-link'
/** Where a rule decides, the reason is its kind. */
export type Reason = RuleKind | Owner | OthersReason | DoubtReason | FreeServiceReason | 'folder'

export interface Verdict {
  subject: Subject
  /** What is `noted` goes ahead, and is pointed out in the summary. */
  outcome: 'free' | 'noted' | 'protected'
  reason: Reason
  /** The rule that protects the subject, or that would have left it free. */
  rule: Rule | undefined
}

type Decision = Omit<Verdict, 'subject'>

export function decide(subject: Subject, facts: Facts): Verdict {
  return { subject, ...decideByKind(subject, facts) }
}

function decideByKind(subject: Subject, facts: Facts): Decision {
  switch (subject.kind) {
    case 'path':
      return decidePath(subject, facts)
    case 'url':
      return facts.rule ? byRule(facts.rule) : decideService(subject, facts)
    case 'program':
      return facts.rule ? byRule(facts.rule) : decideProgram(subject, facts)
    case 'process':
      return isOlderAndNotAllowed(facts, ['user', 'quiet']) ? someoneElses('older-process', facts) : free(facts)
    case 'known-older':
      return someoneElses('older-file', facts)
    case 'unjudged':
      return { outcome: 'protected', reason: subject.reason, rule: undefined }
  }
}

function decideProgram({ changesMachine, isCertain }: ProgramSubject, facts: Facts): Decision {
  if (!changesMachine || facts.programs === 'ignore') return free(facts)
  if (!isCertain) return { outcome: 'noted', reason: 'possible-program', rule: undefined }
  return { outcome: facts.programs === 'block' ? 'protected' : 'noted', reason: 'program', rule: undefined }
}

function decidePath(subject: PathSubject, facts: Facts): Decision {
  const { action } = subject
  if (action === 'read') return facts.rule && isUsers(facts.rule) ? byRule(facts.rule) : free(facts)
  const decision = action === 'connect' || facts.isOlder ? decideSocket(subject, facts) : decideChange(subject, facts)
  if (decision.outcome === 'free') return decision
  // A tool makes the missing parent of its cache, and may then set that folder's mode or remove it again.
  const isAboutNewParent = action === 'mkdir' || (action !== 'land' && action !== 'remove' && facts.isNewFolder)
  // Tools prune empty parents by trying each until one refuses. And a new name alone changes nothing that is worth a note.
  const isHarmless =
    action === 'set-again' ||
    (isAboutNewParent && facts.leadsToFreePath()) ||
    (action === 'rmdir' && !facts.isEmptyFolder()) ||
    (action === 'link' && decision.outcome === 'noted')
  return isHarmless ? free(facts, 'harmless') : decision
}

function decideChange({ action, entry, arriving, setsModeOrOwner }: PathSubject, facts: Facts): Decision {
  const { rule, defaults } = facts
  if (!rule) return defaults && !facts.willFailAnyway() ? someoneElses('outside', facts) : free(facts)
  if (rule.kind !== 'workspace' || !defaults) return byRule(rule)
  // Only its mode, its owner and its place belong to a folder. So its times may change, and one with the same mode may replace it if it is empty.
  if (isFolder(entry) && (action === 'change' ? !setsModeOrOwner : arriving?.mode === entry.mode)) return free(facts, 'folder')
  const owner = facts.owner()
  // To block in doubt would fail an innocent run, so the change goes ahead, with a note and a copy for `writefence undo`.
  if (owner === 'new-file') return { outcome: 'noted', reason: owner, rule: undefined }
  return owner === 'older-file' ? someoneElses(owner, facts) : free(facts, owner)
}

const DATABASE_SOCKET = /\/\.s\.PGSQL\.\d+$|(?:mysql|maria|mongo|redis|valkey)[^/]*(?:\/[^/]*)?\.sock(?:et)?$/

function decideSocket({ action, path }: PathSubject, facts: Facts): Decision {
  const { rule } = facts
  if (rule?.effect === 'deny' && action !== 'connect') return byRule(rule)
  // What is sent there is judged, as on the database's port.
  if (action === 'connect' && blocksServices(facts) && DATABASE_SOCKET.test(path)) return free(facts)
  if (rule?.kind === 'bus' && !(action === 'connect' && facts.wasRefusedManager())) return free(facts)
  return isOlderAndNotAllowed(facts, ['user', 'quiet', 'own', 'tool', 'system-socket']) ? someoneElses('older-socket', facts) : free(facts)
}

/** Only an `allow` of one of the given kinds frees what is older than the run. */
function isOlderAndNotAllowed({ defaults, rule, isOlder }: Facts, kinds: RuleKind[]): boolean {
  return defaults !== false && isOlder && !(rule?.effect === 'allow' && kinds.includes(rule.kind))
}

const byRule = (rule: Rule): Decision => ({ outcome: rule.effect === 'deny' ? 'protected' : 'free', reason: rule.kind, rule })

const free = ({ rule }: Facts, reason: Reason = 'no-rule'): Decision => ({ outcome: 'free', reason, rule })

function someoneElses(reason: OthersReason, { defaults }: Facts): Decision {
  return { outcome: defaults === 'wide' ? 'protected' : 'noted', reason, rule: undefined }
}

/** The subject as records name it: a real path, a URL, a program's rule, or a process's folder in /proc. */
export function nameOf(subject: Subject): string {
  if (subject.kind === 'program') return programRule(subject.name)
  return subject.kind === 'url' ? urlOf(subject) : subject.kind === 'process' ? `/proc/${subject.pid}` : subject.path
}

export const isProtected = ({ outcome }: Pick<Verdict, 'outcome'>): boolean => outcome === 'protected'
