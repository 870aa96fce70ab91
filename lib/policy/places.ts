// Judges what is done to one place. judge.ts breaks each kind of attempt down into these questions.
import { isFile, listOrThrow } from '../system/disk.js'
import { changesIndex } from '../system/git.js'
import type { Entry } from '../system/internals/calls.js'
import { bare, errorCode } from '../system/intrinsics.js'
import { argumentsOf } from '../system/processes.js'
import type { Finding } from './attempt.js'
import { Inodes } from './inodes.js'
import { OWNERS, type Ownership } from './ownership.js'
import type { Action, Policy } from './policy.js'
import type { Place } from './resolve.js'
import { isUsers, type Rule } from './rules.js'

export interface JudgeOptions {
  homes: string[]
  reads: boolean
  /** Undefined if the built-in rules are off. */
  ownership: Ownership | undefined
  /** Whether what belongs to someone else is protected, or only pointed out. */
  wide: boolean
  /** Hears of what could not be checked. */
  onUnchecked: (what: string) => void
}

/** A change that goes ahead, and is pointed out. */
export interface Remark {
  path: string
  rule: Rule
}

/** A tree's removal names this many of its old files. After that it names only their folders. */
const MAX_REMARKS = 1000

export class PlaceJudge {
  remarks: Remark[] = []
  private readonly inodes: Inodes

  constructor(
    readonly policy: Policy,
    private readonly options: JudgeOptions,
  ) {
    this.inodes = new Inodes(policy, options.homes, options.onUnchecked)
  }

  /** `source` is the entry that is about to arrive here. `isHarmless` is asked before a rule is held against the attempt. */
  check(place: Place, action: Action, source?: Entry, isHarmless?: (rule: Rule) => boolean): Finding | undefined {
    const { ownership } = this.options
    const rule = this.policy.decide(place.path, action)
    if (rule?.effect === 'deny') return isHarmless?.(rule) ? undefined : writeTo(place.path, rule, ownership?.isOldSocket(place.entry))
    const owner = ownership?.ownerOf(place, rule)
    if (owner) return isHarmless?.(owner) ? undefined : this.claim(place.path, owner)
    if (!place.entry || source) ownership?.noteMade(place.path, rule, source)
    return undefined
  }

  /** A change to the file itself, which all of its names share. */
  modify(place: Place): Finding | undefined {
    const { entry } = place
    return this.check(place, 'change') ?? (isFile(entry) && entry.nlink > 1 ? this.otherName(entry) : undefined)
  }

  otherName(entry: Entry): Finding | undefined {
    const path = this.inodes.protectedName(entry)
    return path === undefined ? undefined : writeTo(path, this.policy.decide(path), true)
  }

  read({ path, entry }: Place): Finding | undefined {
    const rule = this.options.reads && isFile(entry) ? this.policy.deniedByUser(path) : undefined
    return rule && { kind: 'read', path, rule, side: 'path', live: false }
  }

  connect({ path, entry }: Place): Finding | undefined {
    if (!this.options.ownership?.isOldSocket(entry)) return undefined
    const rule = this.policy.decide(path)
    return rule?.effect === 'allow' && (isUsers(rule) || rule.kind === 'plumbing' || rule.kind === 'tool')
      ? undefined
      : this.claim(path, OWNERS.socket)
  }

  signal(target: number, caller: number | undefined): Finding | undefined {
    const older = this.options.ownership?.olderProcess(target, caller)
    const rule = older === undefined ? undefined : this.policy.decide(`/proc/${older}`)
    return older === undefined || (rule?.effect === 'allow' && isUsers(rule)) ? undefined : this.claim(`/proc/${older}`, OWNERS.process)
  }

  /** git's index may be replaced, so that `git status` can refresh it. A command that changes what is staged does more than that. */
  replaceIndex({ path }: Place, caller: number | undefined): Finding | undefined {
    if (caller === undefined || !path.endsWith('/index') || this.policy.decide(path, 'land')?.only !== 'land') return undefined
    return changesIndex(argumentsOf(caller).slice(1)) ? this.claim(path, OWNERS.file) : undefined
  }

  /** Whether the removal of this folder has to be judged entry by entry. */
  mustLookInside(place: Place): boolean {
    const mayOwn = this.options.ownership?.mayOwnBelow(place, this.policy.decide(place.path)) === true
    if (mayOwn && this.remarks.length < MAX_REMARKS) return true
    if (mayOwn) this.remarks.push({ path: place.path, rule: OWNERS.file })
    return this.policy.subtrees.mayDenyBelow(place.path)
  }

  /** The first finding among a folder's entries. If they can't be listed and a rule might cover one, the attempt is refused. */
  inEach(folder: string, visit: (name: string) => Finding | undefined): Finding | undefined {
    let names: string[] = []
    try {
      names = listOrThrow(folder)
    } catch (error) {
      // A folder that this user may not read is no reason to fail an innocent program.
      if (errorCode(error) !== 'EACCES' && (this.options.wide || this.policy.subtrees.mayDenyBelow(folder))) return unjudged(folder, error)
      this.options.onUnchecked(`${folder} could not be listed (${errorCode(error)}), so what lies in it was not checked`)
    }
    for (const name of names) {
      const finding = visit(name)
      if (finding) return finding
    }
    return undefined
  }

  private claim(path: string, rule: Rule): Finding | undefined {
    if (this.options.wide) return writeTo(path, rule, rule === OWNERS.socket || rule === OWNERS.process)
    this.remarks.push({ path, rule })
    return undefined
  }
}

export function writeTo(path: string, rule: Rule | undefined, live = false): Finding | undefined {
  return rule?.effect === 'deny' ? { kind: 'write', path, rule, side: 'path', live } : undefined
}

/** An attempt that could not be judged counts as a write to a protected path. */
export function unjudged(path: string, error: unknown): Finding | undefined {
  return writeTo(
    path,
    bare<Rule>({ kind: 'project', effect: 'deny', text: `could not be checked: ${errorCode(error)}`, patterns: [] }),
    true,
  )
}
