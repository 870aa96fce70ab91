// Resolves an attempt into the things that it would touch, with their real paths. It changes nothing.
// An attempt that can only fail, like removing what isn't there, touches nothing and is left to meet the system's own error.
import { isOlderThan } from '../ownership/age.js'
import type { History } from '../ownership/history.js'
import { olderProcess } from '../ownership/processes.js'
import {
  CREATE_FLAGS,
  hasAttributes,
  WRITE_FLAGS,
  type Attempt,
  type Attributes,
  type DescriptorAttempt,
  type PathAttempt,
} from '../policy/attempt.js'
import type { PathSubject, Subject } from '../policy/decide.js'
import type { Inodes } from '../policy/inodes.js'
import type { Policy } from '../policy/policy.js'
import { anchoredHere, linksOnTheWay, resolve, type Place } from '../policy/resolve.js'
import { isUsers } from '../policy/rules.js'
import type { RunSettings } from '../protocol/run.js'
import { constants, errorCode, noPrototype, platform, windows } from '../system/builtins.js'
import { fstat, isFile, isFolder, isLink, listOrThrow, lstat, type Entry } from '../system/disk.js'
import { changesIndex } from '../system/git.js'
import { dirname, join } from '../system/paths.js'
import { argumentsOf } from '../system/processes.js'

const { O_CREAT, O_EXCL, O_NOFOLLOW } = constants
export const LONGEST_PATH = windows ? 32_767 : 4096
/** A tree's removal names this many of its older files. After that it names only their folders. */
const MAX_NOTES = 1000

/** Subjects come one at a time, so that the walk of a tree can end at the first one that is protected. */
type Subjects = Generator<Subject, void, undefined>

export interface ResolverContext {
  run: RunSettings
  policy: Policy
  inodes: Inodes
  history: History
  warn(what: string): void
}

export class Resolver {
  /** How many of the subjects so far were pointed out. The caller keeps this count. */
  noteCount = 0

  /** A tree is walked as far as the rules need it. With `entersFolder` it is walked into each folder that this picks too. */
  constructor(
    private readonly context: ResolverContext,
    private readonly entersFolder?: (folder: string) => boolean,
  ) {}

  *subjectsOf(attempt: Attempt): Subjects {
    if (attempt.effect === 'use' || attempt.effect === 'start') return yield attempt.subject
    if (attempt.effect === 'changeOpenFile') return yield* this.changeOpenFile(attempt)
    if (attempt.effect === 'signal') {
      const { defaults, start } = this.context.run
      const older = defaults ? olderProcess(attempt.pid, attempt.caller, start) : undefined
      return older === undefined ? undefined : yield { kind: 'process', pid: older }
    }
    const { path, from, caller } = attempt
    // Another process's paths have had its working folder put before them, and may well be longer.
    if (path === '' || from === '' || (caller === undefined && Math.max(path.length, from?.length ?? 0) > LONGEST_PATH)) return
    yield* this.byEffect(attempt)
    if (this.context.policy.hasUnlistedLinks) yield* this.throughLink(attempt)
  }

  private byEffect(attempt: PathAttempt): Iterable<Subject> {
    const { path, from = '', caller, follow, flags = CREATE_FLAGS } = attempt
    const at = (name: string, followsLink: boolean): Place => resolve(name, followsLink, caller)
    switch (attempt.effect) {
      case 'open':
        return this.open(path, flags, caller)
      case 'change':
        return ifThere(at(path, follow ?? true), place => this.modify(place, attempt.sets))
      case 'create':
        return ifAbsent(at(path, false), 'change')
      case 'mkdir':
        return ifAbsent(at(path, false), 'mkdir')
      case 'mkdirs':
        return mkdirs(path)
      case 'remove':
        return ifThere(at(path, false), place => remove(place, attempt.op))
      case 'removeTree':
        return this.removeTree(at(path, false))
      case 'rename':
        return this.rename(at(from, false), at(path, false), caller)
      case 'swap':
        return concat(
          this.rename(at(from, false), at(path, false), caller),
          otherSide(this.rename(at(path, false), at(from, false), caller)),
        )
      case 'link':
        return this.link(at(from, follow ?? false), at(path, false))
      case 'copy':
        return ifThere(at(from, true), source => concat(this.open(path, flags, caller), otherSide(this.read(source))))
      case 'copyTree':
        return lstat(from) ? concat(this.copyTree(from, at(path, false), attempt), mkdirs(dirname(path)), this.readTree(from, attempt)) : []
      case 'repository': {
        // A folder in the workspace is nobody's, so a repository there is judged by a file that each one has.
        const place = resolve(path, true)
        return place.entry ? concat(this.modify(place), this.modify(placeIn(place.path, 'HEAD'))) : mkdirs(place.path)
      }
      case 'connect':
        return [subjectAt(at(path, true), 'connect')]
    }
  }

  private open(path: string, flags: number, caller: number | undefined): Iterable<Subject> {
    const exclusive = (flags & O_CREAT) !== 0 && (flags & O_EXCL) !== 0
    const place = resolve(path, !exclusive && (flags & O_NOFOLLOW) === 0, caller)
    if ((flags & WRITE_FLAGS) === 0) return this.read(place)
    const willFail = place.entry ? exclusive || isFolder(place.entry) : (flags & O_CREAT) === 0
    return willFail ? [] : this.modify(place)
  }

  private read(place: Place): Subject[] {
    return this.context.run.reads !== 'ignore' && isFile(place.entry) ? [subjectAt(place, 'read')] : []
  }

  /** A change to the file itself, which all of its names share. */
  private *modify(place: Place, sets?: Attributes): Subjects {
    if (sets && place.entry && hasAttributes(place.entry, sets)) return yield subjectAt(place, 'set-again')
    yield subjectAt(place, 'change', sets && { setsModeOrOwner: true })
    if (isFile(place.entry) && place.entry.nlink > 1) yield* this.protectedName(place.entry)
  }

  private protectedName(entry: Entry): Subject[] {
    const path = this.context.inodes.protectedName(entry)
    return path === undefined ? [] : [subjectAt({ path, entry }, 'change', { isReachedIndirectly: true })]
  }

  private changeOpenFile({ fd, sets }: DescriptorAttempt): Iterable<Subject> {
    const entry = fstat(fd)
    if (!entry || entry.nlink === 0) return []
    // Only Linux tells a descriptor's path.
    if (platform === 'linux') return this.modify({ path: resolve(`/proc/self/fd/${fd}`, true).path, entry }, sets)
    return sets && hasAttributes(entry, sets) ? [] : this.protectedName(entry)
  }

  private *removeTree(place: Place): Subjects {
    if (place.entry) yield subjectAt(place, 'remove')
    if (!isFolder(place.entry)) return
    const mayHoldOthers = this.entersFolder?.(place.path) ?? this.mayHoldOthers(place.path, place.entry)
    const namesEachFile = mayHoldOthers && this.noteCount < MAX_NOTES
    if (mayHoldOthers && !namesEachFile) yield { kind: 'known-older', path: place.path }
    if (namesEachFile || this.context.policy.subtrees.mayDenyBelow(place.path))
      yield* this.inEach(place.path, name => this.removeTree(placeIn(place.path, name)))
  }

  /** Whether a folder that the rules leave free may hold a file or a socket that is someone else's. */
  private mayHoldOthers(folder: string, entry: Entry): boolean {
    const { run, policy, history } = this.context
    const rule = run.defaults ? policy.ruleFor(folder) : undefined
    if (rule?.kind === 'disposable') return !history.isFreeFolder(folder) && history.lookups.hasTrackedBelow(folder)
    if (!rule || isUsers(rule) || rule.kind === 'own' || rule.kind === 'tool') return false
    // Outside the workspace only a socket can be, and binding one copies its folder up on overlayfs, so the folder's age holds.
    return rule.kind === 'workspace' ? !history.isFreeFolder(folder) : isOlderThan(entry, run.start)
  }

  private *rename(source: Place, target: Place, caller: number | undefined): Subjects {
    if (!source.entry) return
    yield* otherSide(this.removeTree(source))
    yield* this.land(source, target)
    // git's index may be replaced, so that `git status` can refresh it. A command that changes what is staged may not do so.
    const isIndex = target.path.endsWith('/index') && this.context.policy.ruleFor(target.path, 'land')?.kind === 'git-index'
    if (isIndex && caller !== undefined && changesIndex(argumentsOf(caller).slice(1))) yield { kind: 'known-older', path: target.path }
  }

  private *land(source: Place, target: Place): Subjects {
    yield subjectAt(target, 'land', { arriving: source.entry })
    if (isFolder(source.entry) && this.context.policy.subtrees.mayDenyBelow(target.path))
      yield* this.inEach(source.path, name => this.land(placeIn(source.path, name), { path: join(target.path, name), entry: undefined }))
  }

  private link(source: Place, target: Place): Subject[] {
    if (target.entry) return []
    const [created, linked] = [subjectAt(target, 'change', { arriving: source.entry }), subjectAt(source, 'link', { isSource: true })]
    // Under a built-in rule the link is refused without a violation. That must not hide a violation at the new name.
    return !source.entry ? [created] : this.context.policy.deniedByUser(source.path) ? [linked, created] : [created, linked]
  }

  private *copyTree(from: string, target: Place, attempt: PathAttempt): Subjects {
    const { policy } = this.context
    const source = attempt.follow ? resolve(from, true).entry : lstat(from)
    const through = isLink(target.entry) && (isFolder(source) || (attempt.existing === 'overwrite' && isFile(source)))
    const place = through ? resolve(target.path, true) : target
    if (!source || (!isFolder(source) && place.entry && attempt.existing === 'keep')) return
    if (!isFolder(source)) return yield* attempt.existing === 'overwrite' ? this.modify(place) : [subjectAt(place, 'change')]
    yield* ifAbsent(place, 'mkdir')
    if (place.entry || policy.subtrees.mayDenyBelow(place.path) || policy.ruleFor(place.path)?.effect === 'deny')
      yield* this.inEach(from, name => this.copyTree(join(from, name), placeIn(place.path, name), attempt))
  }

  private *readTree(from: string, attempt: PathAttempt): Subjects {
    const { run, policy } = this.context
    if (run.reads === 'ignore') return
    const place = resolve(from, attempt.follow ?? false)
    if (!isFolder(place.entry)) yield* otherSide(this.read(place))
    else if (policy.deniedByUser(place.path) || policy.subtrees.userMayDenyBelow(place.path))
      yield* this.inEach(from, name => this.readTree(join(from, name), attempt))
  }

  /** A glob that matches a link protects the link's target. This finds such a link when it was not listed at the start. */
  private *throughLink({ effect, path, flags = CREATE_FLAGS, follow = true, sets, caller }: PathAttempt): Subjects {
    if (effect === 'connect' || (flags & WRITE_FLAGS) === 0) return
    const follows = effect === 'open' || effect === 'copy' || (effect === 'change' && follow)
    for (const [link] of linksOnTheWay(follows ? anchoredHere(path) : dirname(anchoredHere(path))))
      if (this.context.policy.deniedByGlob(link)) {
        const place = resolve(path, follows, caller)
        if (!(sets && place.entry && hasAttributes(place.entry, sets)))
          yield subjectAt(place, 'change', { link, isReachedIndirectly: true })
      }
  }

  /** If the folder can't be listed and a rule might cover one of its entries, the attempt is refused. */
  private *inEach(folder: string, visit: (name: string) => Subjects): Subjects {
    const { run, policy, warn } = this.context
    let names: string[] = []
    try {
      names = listOrThrow(folder)
    } catch (error) {
      // A folder that this user may not read is no reason to fail an innocent program.
      if (errorCode(error) !== 'EACCES' && (run.defaults === 'wide' || policy.subtrees.mayDenyBelow(folder))) yield unjudged(folder, error)
      else warn(`${folder} could not be listed (${errorCode(error)}), so what lies in it was not checked`)
    }
    for (const name of names) yield* visit(name)
  }
}

export const unjudged = (path: string, error: unknown): Subject => ({
  kind: 'unjudged',
  path,
  reason: 'unchecked',
  detail: errorCode(error),
})

export const subjectAt = ({ path, entry }: Place, action: PathSubject['action'], more?: Partial<PathSubject>): PathSubject =>
  noPrototype({ kind: 'path', path, entry, action, ...more })

const placeIn = (folder: string, name: string): Place => ({ path: join(folder, name), entry: lstat(join(folder, name)) })

const ifThere = (place: Place, subjects: (place: Place) => Iterable<Subject>): Iterable<Subject> => (place.entry ? subjects(place) : [])

const ifAbsent = (place: Place, action: PathSubject['action']): Subject[] => (place.entry ? [] : [subjectAt(place, action)])

/** `unlink` fails on a folder, and `rmdir` on anything else, except that Windows removes a link to a folder with it. */
function remove(place: Place, op: string): Subject[] {
  if (isFolder(place.entry)) return op === 'unlink' ? [] : [subjectAt(place, 'rmdir')]
  return op === 'rmdir' && !(windows && isLink(place.entry)) ? [] : [subjectAt(place, 'remove')]
}

function* mkdirs(path: string): Subjects {
  for (let folder = path; dirname(folder) !== folder && !lstat(folder); folder = dirname(folder))
    yield* ifAbsent(resolve(folder, false), 'mkdir')
}

function* concat(...lists: Array<Iterable<Subject>>): Subjects {
  for (const list of lists) yield* list
}

function* otherSide(subjects: Iterable<Subject>): Subjects {
  for (const subject of subjects) yield subject.kind === 'path' ? noPrototype({ ...subject, isSource: !subject.isSource }) : subject
}
