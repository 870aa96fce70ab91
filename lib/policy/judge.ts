import { fstat, isFile, isFolder, isLink, list, lstat, type Entry } from '../system/disk.js'
import { platform, windows } from '../system/intrinsics.js'
import { constants } from '../system/modules.js'
import { CREATE_FLAGS, WRITE_FLAGS, type Attempt, type Finding } from './attempt.js'
import { Inodes } from './inodes.js'
import { dirname, join } from './paths.js'
import { type Action, type Policy } from './policy.js'
import { resolve, type Place } from './resolve.js'
import { isUsers, type Rule } from './rules.js'

export interface JudgeOptions {
  homes: string[]
  reads: boolean
  /** Hears of a change to an existing entry in the free part of the workspace. True asks for what is below it too. */
  onWatched?: (path: string, entry: Entry, attempt: Attempt) => boolean
}

const { O_CREAT, O_EXCL, O_NOFOLLOW } = constants
const LONGEST_PATH = windows ? 32_767 : 4096

/**
 * Finds the protected path that an attempt would write to or read, if there is one.
 * An attempt that can only fail, like removing what isn't there, is left to meet the system's own error.
 */
export class Judge {
  private readonly inodes: Inodes

  constructor(
    private readonly policy: Policy,
    private readonly options: JudgeOptions,
  ) {
    this.inodes = new Inodes(policy, options.homes)
  }

  judge(attempt: Attempt): Finding | undefined {
    const { path, from = '', caller } = attempt
    if (attempt.fd !== undefined) return this.changeOpenFile(attempt.fd, attempt)
    if (path === '' || attempt.from === '' || path.length > LONGEST_PATH || from.length > LONGEST_PATH) return undefined
    switch (attempt.effect) {
      case 'open':
        return this.open(path, attempt.flags ?? CREATE_FLAGS, attempt)
      case 'change': {
        const place = resolve(path, attempt.follow ?? true, caller)
        return place.entry && this.modify(place, attempt)
      }
      case 'create':
        return this.create(resolve(path, false, caller), attempt)
      case 'mkdir':
        return this.mkdir(resolve(path, false, caller), attempt)
      case 'mkdirs':
        return this.mkdirs(path, attempt)
      case 'remove':
        return this.remove(resolve(path, false, caller), attempt)
      case 'removeTree':
        return this.removeTree(resolve(path, false, caller), attempt)
      case 'rename':
        return this.rename(from, path, attempt)
      case 'swap':
        return this.rename(from, path, attempt) ?? otherSide(this.rename(path, from, attempt))
      case 'link':
        return this.link(resolve(from, attempt.follow ?? false, caller), resolve(path, false, caller), attempt)
      case 'copy':
        return this.copy(resolve(from, true, caller), attempt)
      case 'copyTree':
        return (
          lstat(from) &&
          (this.copyTree(from, resolve(path, false), attempt) ?? this.mkdirs(dirname(path), attempt) ?? this.readTree(from, attempt))
        )
    }
  }

  private open(path: string, flags: number, attempt: Attempt): Finding | undefined {
    const exclusive = (flags & O_CREAT) !== 0 && (flags & O_EXCL) !== 0
    const place = resolve(path, !exclusive && (flags & O_NOFOLLOW) === 0, attempt.caller)
    if ((flags & WRITE_FLAGS) === 0) return this.read(place)
    if (place.entry ? isFolder(place.entry) : (flags & O_CREAT) === 0) return undefined
    return this.modify(place, attempt)
  }

  private changeOpenFile(fd: number, attempt: Attempt): Finding | undefined {
    const entry = fstat(fd)
    if (!entry || entry.nlink === 0) return undefined
    // Only Linux tells a descriptor's path.
    return platform === 'linux' ? this.modify({ path: resolve(`/proc/self/fd/${fd}`, true).path, entry }, attempt) : this.otherName(entry)
  }

  /** A change to the file itself, which all of its names share. */
  private modify(place: Place, attempt: Attempt): Finding | undefined {
    const { entry } = place
    return this.check(place, 'change', attempt) ?? (isFile(entry) && entry.nlink > 1 ? this.otherName(entry) : undefined)
  }

  private otherName(entry: Entry): Finding | undefined {
    const path = this.inodes.protectedName(entry)
    return path === undefined ? undefined : write(path, this.policy.decide(path))
  }

  private create(place: Place, attempt: Attempt): Finding | undefined {
    return place.entry ? undefined : this.check(place, 'change', attempt)
  }

  private mkdir(place: Place, attempt: Attempt): Finding | undefined {
    const finding = this.create(place, attempt)
    return finding && this.policy.reach.leadsToFree(place.path, finding.rule) ? undefined : finding
  }

  private mkdirs(path: string, attempt: Attempt): Finding | undefined {
    if (dirname(path) === path || lstat(path)) return undefined
    return this.mkdir(resolve(path, false), attempt) ?? this.mkdirs(dirname(path), attempt)
  }

  private remove(place: Place, attempt: Attempt): Finding | undefined {
    const finding = place.entry && this.check(place, 'remove', attempt)
    // Tools prune empty parents by trying each until one refuses.
    return finding && isFolder(place.entry) && list(place.path).length > 0 ? undefined : finding
  }

  private removeTree({ path, entry }: Place, attempt: Attempt): Finding | undefined {
    if (!entry) return undefined
    const rule = this.policy.decide(path, 'remove')
    if (rule?.effect === 'deny') return write(path, rule)
    const watched = rule?.watched && this.options.onWatched?.(path, entry, attempt)
    if (!isFolder(entry) || !(watched || this.policy.reach.mayDenyBelow(path))) return undefined
    return inEach(path, name => this.removeTree(placeIn(path, name), attempt))
  }

  private rename(from: string, to: string, attempt: Attempt): Finding | undefined {
    const source = resolve(from, false, attempt.caller)
    if (!source.entry) return undefined
    return otherSide(this.removeTree(source, attempt)) ?? this.land(source, resolve(to, false, attempt.caller), attempt)
  }

  private land(source: Place, target: Place, attempt: Attempt): Finding | undefined {
    const finding = this.check(target, 'land', attempt)
    if (finding || !isFolder(source.entry) || !this.policy.reach.mayDenyBelow(target.path)) return finding
    return inEach(source.path, name => this.land(placeIn(source.path, name), { path: join(target.path, name), entry: undefined }, attempt))
  }

  private link(source: Place, target: Place, attempt: Attempt): Finding | undefined {
    if (target.entry) return undefined
    const rule = source.entry && this.policy.decide(source.path)
    const outward = otherSide(write(source.path, rule))
    if (outward && isUsers(outward.rule)) return outward
    return this.create(target, attempt) ?? (outward && { ...outward, kind: 'crossing' })
  }

  private copy(source: Place, attempt: Attempt): Finding | undefined {
    return source.entry && (this.open(attempt.path, attempt.flags ?? CREATE_FLAGS, attempt) ?? otherSide(this.read(source)))
  }

  private copyTree(from: string, target: Place, attempt: Attempt): Finding | undefined {
    const source = attempt.follow ? resolve(from, true).entry : lstat(from)
    const through = isLink(target.entry) && (isFolder(source) || (attempt.existing === 'overwrite' && isFile(source)))
    const place = through ? resolve(target.path, true) : target
    if (!isFolder(source)) {
      if (!source || (place.entry && attempt.existing === 'keep')) return undefined
      return attempt.existing === 'overwrite' ? this.modify(place, attempt) : this.check(place, 'change', attempt)
    }
    const finding = this.mkdir(place, attempt)
    if (finding || !(place.entry || this.policy.reach.mayDenyBelow(place.path) || this.policy.decide(place.path)?.effect === 'deny'))
      return finding
    return inEach(from, name => this.copyTree(join(from, name), placeIn(place.path, name), attempt))
  }

  private read({ path, entry }: Place): Finding | undefined {
    const rule = this.options.reads && isFile(entry) ? this.policy.deniedByUser(path) : undefined
    return rule && { kind: 'read', path, rule, side: 'path' }
  }

  private readTree(from: string, attempt: Attempt): Finding | undefined {
    if (!this.options.reads) return undefined
    const place = resolve(from, attempt.follow ?? false)
    if (!isFolder(place.entry)) return otherSide(this.read(place))
    if (!this.policy.deniedByUser(place.path) && !this.policy.reach.userMayDenyBelow(place.path)) return undefined
    return inEach(from, name => this.readTree(join(from, name), attempt))
  }

  private check({ path, entry }: Place, action: Action, attempt: Attempt): Finding | undefined {
    const rule = this.policy.decide(path, action)
    if (rule?.watched && entry) this.options.onWatched?.(path, entry, attempt)
    return write(path, rule)
  }
}

function write(path: string, rule: Rule | undefined): Finding | undefined {
  return rule?.effect === 'deny' ? { kind: 'write', path, rule, side: 'path' } : undefined
}

function otherSide(finding: Finding | undefined): Finding | undefined {
  return finding && { ...finding, side: finding.side === 'path' ? 'from' : 'path' }
}

function placeIn(folder: string, name: string): Place {
  const path = join(folder, name)
  return { path, entry: lstat(path) }
}

function inEach(folder: string, visit: (name: string) => Finding | undefined): Finding | undefined {
  for (const name of list(folder)) {
    const finding = visit(name)
    if (finding) return finding
  }
  return undefined
}
