// Asks `decide` about each place that one attempt touches, and collects the answers. effects.ts says which places those are.
import { isOlderThan } from '../ownership/age.js'
import type { History } from '../ownership/history.js'
import { eventFor } from '../ownership/owner.js'
import { olderProcess } from '../ownership/processes.js'
import type { Servers } from '../ownership/servers.js'
import type { RunStart } from '../protocol/run.js'
import { isFile, isFolder, isSocket, list, listOrThrow, lstat, mayWrite } from '../system/disk.js'
import { changesIndex } from '../system/git.js'
import type { Entry } from '../system/internals/calls.js'
import { bare, errorCode, windows } from '../system/intrinsics.js'
import { dirname } from '../system/paths.js'
import { argumentsOf } from '../system/processes.js'
import type { Assessment, Attempt, Finding } from './attempt.js'
import { decide, type Facts, type Owner, type Verdict } from './decide.js'
import type { Inodes } from './inodes.js'
import type { Action, Policy } from './policy.js'
import { WINDOWS_DEVICE, type Place } from './resolve.js'
import { isUsers, type Rule } from './rules.js'
import { ruleForUrl } from './urls.js'

/** What judging an attempt takes, besides the attempt. */
export interface Grounds {
  defaults: Facts['defaults']
  start: RunStart
  history: History
  policy: Policy
  inodes: Inodes
  reads: boolean
  network: Facts['network']
  servers: Servers
  /** Hears of what could not be checked. */
  onUnchecked: (what: string) => void
}

/** A tree's removal names this many of its older files. After that it names only their folders. */
const MAX_NOTES = 1000
const DATABASE_SOCKET = /\/\.s\.PGSQL\.\d+$|(?:mysql|maria|mongo|redis|valkey)[^/]*(?:\/[^/]*)?\.sock(?:et)?$/

export class Places {
  readonly notes: Finding[] = []
  readonly events: Assessment['events'] = []

  /** Without an attempt, the questions are about what a path is, whether or not anything could be written there now. */
  constructor(
    private readonly grounds: Grounds,
    private readonly attempt: Attempt | undefined,
  ) {}

  verdictOn(place: Place, action: Action): Verdict {
    const { grounds } = this
    const { path, entry } = place
    const rule = grounds.policy.ruleFor(path, action)
    return isSocket(entry) && isOlderThan(entry, grounds.start)
      ? decide(
          { kind: 'socket', path, action },
          { defaults: grounds.defaults, rule, isOlder: true, wasRefusedManager: false, network: undefined },
        )
      : decide(
          { kind: 'path', path, action },
          {
            defaults: grounds.defaults,
            rule,
            owner: rule?.kind === 'workspace' ? grounds.history.ownerOf(place, () => this.attempt?.savesSnapshot === true) : undefined,
            isDoomed: !rule && this.willFail(place),
          },
        )
  }

  private willFail({ path, entry }: Place): boolean {
    if (windows && WINDOWS_DEVICE.test(path)) return true
    if (!this.attempt || (isFolder(lstat(dirname(path))) && mayWrite(dirname(path)))) return false
    return !(entry && (mayWrite(path) || entry.uid === process.geteuid?.()))
  }

  /**
   * `source` is the entry that is about to arrive here. `isHarmless` lets a call through on a protected path
   * if it can do no damage, such as `rmdir` of a folder that is not empty.
   */
  check(place: Place, action: Action, source?: Entry, isHarmless?: (verdict: Verdict) => boolean): Finding | undefined {
    const { path, entry } = place
    const verdict = this.verdictOn(place, action)
    if (verdict.outcome === 'free') {
      if (verdict.rule?.kind === 'workspace') this.expectName(place, action, verdict, source)
      return undefined
    }
    if (isHarmless?.(verdict)) return undefined
    if (verdict.reason === 'older-file') this.expectName(place, action, verdict, source)
    // A database gets a note of its own, and its new companions add nothing to it.
    if (verdict.outcome === 'noted' && verdict.reason === 'older-file' && !entry) return undefined
    return this.object(path, verdict, isSocket(entry) && isOlderThan(entry, this.grounds.start))
  }

  /** A change to the file itself, which all of its names share. */
  modify(place: Place): Finding | undefined {
    const { entry } = place
    return this.check(place, 'change') ?? (isFile(entry) && entry.nlink > 1 ? this.otherName(entry) : undefined)
  }

  otherName(entry: Entry): Finding | undefined {
    const path = this.grounds.inodes.protectedName(entry)
    return path === undefined ? undefined : this.object(path, this.verdictOn({ path, entry }, 'change'), true)
  }

  read({ path, entry }: Place): Finding | undefined {
    const { reads, policy, defaults } = this.grounds
    if (!reads || !isFile(entry)) return undefined
    const finding = this.object(path, decide({ kind: 'path', path, action: 'read' }, { defaults, rule: policy.ruleFor(path) }))
    return finding && { ...finding, kind: 'read' }
  }

  connect({ path, entry }: Place): Finding | undefined {
    const { defaults, network, policy, start } = this.grounds
    const facts = {
      defaults,
      network,
      isDatabaseSocket: DATABASE_SOCKET.test(path),
      rule: policy.ruleFor(path),
      isOlder: isSocket(entry) && isOlderThan(entry, start),
      wasRefusedManager: this.attempt?.wasRefusedManager,
    }
    return this.object(path, decide({ kind: 'socket', path, action: 'connect' }, facts), true)
  }

  verdictOnUrl(url: string, { subject, peer }: NonNullable<Attempt['use']>): Verdict {
    const { defaults, network, policy, servers } = this.grounds
    return decide(subject, {
      defaults,
      network,
      rule: ruleForUrl(policy.rules, subject),
      get isMade() {
        return servers.wasCreated(url)
      },
      get isOwnServer() {
        return servers.isOwn(peer)
      },
    })
  }

  use(url: string, use: NonNullable<Attempt['use']>): Finding | undefined {
    return this.object(url, this.verdictOnUrl(url, use), true)
  }

  /** A process is allowed, and recorded, by its folder in /proc. */
  signal(target: number, caller: number | undefined): Finding | undefined {
    const { defaults, policy, start } = this.grounds
    const older = defaults ? olderProcess(target, caller, start) : undefined
    const path = `/proc/${older ?? target}`
    const facts = { defaults, rule: policy.ruleFor(path), isOlder: older !== undefined }
    return this.object(path, decide({ kind: 'process', pid: older ?? target }, facts), true)
  }

  /** git's index may be replaced, so that `git status` can refresh it. For a command that changes what is staged, it is an older file. */
  replaceIndex({ path }: Place, caller: number | undefined): Finding | undefined {
    const rule = caller !== undefined && path.endsWith('/index') ? this.grounds.policy.ruleFor(path, 'land') : undefined
    if (caller === undefined || rule?.kind !== 'git-index' || !changesIndex(argumentsOf(caller).slice(1))) return undefined
    const facts = bare<Facts>({ defaults: this.grounds.defaults, rule: { ...rule, kind: 'workspace' }, owner: 'older-file' })
    return this.object(path, decide({ kind: 'path', path, action: 'land' }, facts))
  }

  /** Whether the removal of this folder has to be judged entry by entry. */
  mustLookInside(place: Place): boolean {
    const { policy } = this.grounds
    const mayHold = mayHoldOthers(place, policy.ruleFor(place.path), this.grounds)
    if (mayHold && this.notes.length < MAX_NOTES) return true
    if (mayHold) this.object(place.path, { outcome: 'noted', reason: 'older-file', rule: undefined })
    return policy.subtrees.mayDenyBelow(place.path)
  }

  /** The first finding among a folder's entries. If they can't be listed and a rule might cover one, the attempt is refused. */
  inEach(folder: string, visit: (name: string) => Finding | undefined): Finding | undefined {
    const { defaults, policy, onUnchecked } = this.grounds
    let names: string[] = []
    try {
      names = listOrThrow(folder)
    } catch (error) {
      // A folder that this user may not read is no reason to fail an innocent program.
      if (errorCode(error) !== 'EACCES' && (defaults === 'wide' || policy.subtrees.mayDenyBelow(folder))) return unjudged(folder, error)
      onUnchecked(`${folder} could not be listed (${errorCode(error)}), so what lies in it was not checked`)
    }
    for (const name of names) {
      const finding = visit(name)
      if (finding) return finding
    }
    return undefined
  }

  /** Gives the finding if the verdict protects the path, and keeps it as a note if it only points the path out. */
  private object(path: string, verdict: Verdict, live = false): Finding | undefined {
    if (verdict.outcome === 'noted') this.notes.push(writeTo(path, verdict, live))
    return verdict.outcome === 'protected' ? writeTo(path, verdict, live) : undefined
  }

  /** Works out what the attempt proves about a free name in the workspace, if it succeeds. */
  private expectName({ path, entry }: Place, action: Action, { reason }: Verdict, source: Entry | undefined): void {
    const isEmptyFolder = (): boolean => list(path).length === 0
    const event = eventFor(this.grounds.start, reason as Owner, {
      path,
      entry,
      isRemoval: action === 'remove',
      arriving: source,
      isEmptyFolder,
    })
    if (event) this.events.push({ event, entry })
  }
}

export function writeTo(path: string, { reason, rule }: Pick<Verdict, 'reason' | 'rule'>, live = false, detail?: string): Finding {
  return { kind: 'write', path, reason, rule, side: 'path', live, detail }
}

/** An attempt that could not be judged counts as a write to a protected path. */
export function unjudged(path: string, error: unknown): Finding {
  return writeTo(path, { reason: 'unchecked', rule: undefined }, true, errorCode(error))
}

function mayHoldOthers({ path, entry }: Place, rule: Rule | undefined, { defaults, start, history }: Grounds): boolean {
  if (!defaults || !rule || !entry || isUsers(rule) || rule.kind === 'own' || rule.kind === 'tool') return false
  return rule.kind === 'workspace' ? !history.isFreeFolder(path) : isOlderThan(entry, start)
}
