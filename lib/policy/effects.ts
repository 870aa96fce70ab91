// Breaks each kind of attempt down into the places that it touches.
import { fstat, isFile, isFolder, isLink, list, lstat } from '../system/disk.js'
import type { Entry } from '../system/internals/calls.js'
import { platform, windows } from '../system/intrinsics.js'
import { constants } from '../system/modules.js'
import { dirname, join } from '../system/paths.js'
import { CREATE_FLAGS, WRITE_FLAGS, type Assessment, type Attempt, type Finding } from './attempt.js'
import { Places, unjudged, writeTo, type Grounds } from './places.js'
import type { Policy } from './policy.js'
import { anchoredHere, linksOnTheWay, resolve, type Place } from './resolve.js'

const { O_CREAT, O_EXCL, O_NOFOLLOW } = constants
export const LONGEST_PATH = windows ? 32_767 : 4096

/**
 * Finds the protected path that an attempt would write to or read, if there is one. It changes nothing.
 * An attempt that can only fail, like removing what isn't there, is left to meet the system's own error.
 */
export function assess(attempt: Attempt, grounds: Grounds): Assessment {
  const places = new Places(grounds, attempt)
  return { finding: new Effects(places, grounds.policy, grounds.reads).find(attempt), notes: places.notes, events: places.events }
}

class Effects {
  constructor(
    private readonly places: Places,
    private readonly policy: Policy,
    private readonly reads: boolean,
  ) {}

  find(attempt: Attempt): Finding | undefined {
    const { path, from = '', fd, caller } = attempt
    // Another process's paths have had its working folder put before them, and may well be longer.
    const isTooLong = caller === undefined && Math.max(path.length, from.length) > LONGEST_PATH
    try {
      if (attempt.use) return this.places.use(path, attempt.use)
      if (fd !== undefined) return this.changeOpenFile(fd)
      if (path === '' || attempt.from === '' || isTooLong) return undefined
      return this.byEffect(attempt) ?? (this.policy.hasUnlistedLinks ? this.throughLink(attempt) : undefined)
    } catch (error) {
      return unjudged(path, error)
    }
  }

  private byEffect(attempt: Attempt): Finding | undefined {
    const { path, from = '', caller, follow, flags = CREATE_FLAGS } = attempt
    switch (attempt.effect) {
      case 'open':
        return this.open(path, flags, caller)
      case 'change': {
        const place = resolve(path, follow ?? true, caller)
        return place.entry && this.places.modify(place)
      }
      case 'create':
        return this.create(resolve(path, false, caller))
      case 'mkdir':
        return this.mkdir(resolve(path, false, caller))
      case 'mkdirs':
        return this.mkdirs(path)
      case 'remove':
        return this.remove(resolve(path, false, caller))
      case 'removeTree':
        return this.removeTree(resolve(path, false, caller))
      case 'rename':
        return this.rename(from, path, caller)
      case 'swap':
        return this.rename(from, path, caller) ?? otherSide(this.rename(path, from, caller))
      case 'link':
        return this.link(resolve(from, follow ?? false, caller), resolve(path, false, caller))
      case 'copy': {
        const source = resolve(from, true, caller)
        return source.entry && (this.open(path, flags, caller) ?? otherSide(this.places.read(source)))
      }
      case 'copyTree':
        return (
          lstat(from) && (this.copyTree(from, resolve(path, false), attempt) ?? this.mkdirs(dirname(path)) ?? this.readTree(from, attempt))
        )
      case 'repository': {
        // A folder in the workspace is nobody's, so a repository there is judged by a file that each one has.
        const place = resolve(path, true)
        return place.entry ? (this.places.modify(place) ?? this.places.modify(placeIn(place.path, 'HEAD'))) : this.mkdirs(place.path)
      }
      case 'connect':
        return this.places.connect(resolve(path, true, caller))
      case 'use':
        return undefined
      case 'signal':
        return this.places.signal(Number(path), caller)
    }
  }

  private open(path: string, flags: number, caller: number | undefined): Finding | undefined {
    const exclusive = (flags & O_CREAT) !== 0 && (flags & O_EXCL) !== 0
    const place = resolve(path, !exclusive && (flags & O_NOFOLLOW) === 0, caller)
    if ((flags & WRITE_FLAGS) === 0) return this.places.read(place)
    if (place.entry ? exclusive || isFolder(place.entry) : (flags & O_CREAT) === 0) return undefined
    return this.places.modify(place)
  }

  private changeOpenFile(fd: number): Finding | undefined {
    const entry = fstat(fd)
    if (!entry || entry.nlink === 0) return undefined
    // Only Linux tells a descriptor's path.
    return platform === 'linux'
      ? this.places.modify({ path: resolve(`/proc/self/fd/${fd}`, true).path, entry })
      : this.places.otherName(entry)
  }

  private create(place: Place, source?: Entry): Finding | undefined {
    return place.entry ? undefined : this.places.check(place, 'change', source)
  }

  private mkdir(place: Place): Finding | undefined {
    return place.entry
      ? undefined
      : this.places.check(place, 'change', undefined, ({ rule }) => this.policy.subtrees.leadsToFree(place.path, rule))
  }

  private mkdirs(path: string): Finding | undefined {
    if (dirname(path) === path || lstat(path)) return undefined
    return this.mkdir(resolve(path, false)) ?? this.mkdirs(dirname(path))
  }

  private remove(place: Place): Finding | undefined {
    // Tools prune empty parents by trying each until one refuses.
    return place.entry && this.places.check(place, 'remove', undefined, () => isFolder(place.entry) && list(place.path).length > 0)
  }

  private removeTree(place: Place): Finding | undefined {
    const finding = place.entry && this.places.check(place, 'remove')
    if (finding || !isFolder(place.entry) || !this.places.mustLookInside(place)) return finding
    return this.places.inEach(place.path, name => this.removeTree(placeIn(place.path, name)))
  }

  private rename(from: string, to: string, caller: number | undefined): Finding | undefined {
    const source = resolve(from, false, caller)
    if (!source.entry) return undefined
    const target = resolve(to, false, caller)
    return otherSide(this.removeTree(source)) ?? this.land(source, target) ?? this.places.replaceIndex(target, caller)
  }

  private land(source: Place, target: Place): Finding | undefined {
    const finding = this.places.check(target, 'land', source.entry)
    if (finding || !isFolder(source.entry) || !this.policy.subtrees.mayDenyBelow(target.path)) return finding
    return this.places.inEach(source.path, name =>
      this.land(placeIn(source.path, name), { path: join(target.path, name), entry: undefined }),
    )
  }

  private link(source: Place, target: Place): Finding | undefined {
    if (target.entry) return undefined
    // A write through the new name would change the file, so a protected one gets no new name.
    const verdict = source.entry && this.places.verdictOn(source, 'change')
    const outward = verdict?.outcome === 'protected' ? otherSide(writeTo(source.path, verdict)) : undefined
    if (outward?.reason === 'user') return outward
    return this.create(target, source.entry) ?? (outward && { ...outward, kind: 'hard link' })
  }

  private copyTree(from: string, target: Place, attempt: Attempt): Finding | undefined {
    const source = attempt.follow ? resolve(from, true).entry : lstat(from)
    const through = isLink(target.entry) && (isFolder(source) || (attempt.existing === 'overwrite' && isFile(source)))
    const place = through ? resolve(target.path, true) : target
    if (!isFolder(source)) {
      if (!source || (place.entry && attempt.existing === 'keep')) return undefined
      return attempt.existing === 'overwrite' ? this.places.modify(place) : this.places.check(place, 'change')
    }
    const finding = this.mkdir(place)
    if (finding || !(place.entry || this.policy.subtrees.mayDenyBelow(place.path) || this.policy.ruleFor(place.path)?.effect === 'deny'))
      return finding
    return this.places.inEach(from, name => this.copyTree(join(from, name), placeIn(place.path, name), attempt))
  }

  private readTree(from: string, attempt: Attempt): Finding | undefined {
    if (!this.reads) return undefined
    const place = resolve(from, attempt.follow ?? false)
    if (!isFolder(place.entry)) return otherSide(this.places.read(place))
    if (!this.policy.deniedByUser(place.path) && !this.policy.subtrees.userMayDenyBelow(place.path)) return undefined
    return this.places.inEach(from, name => this.readTree(join(from, name), attempt))
  }

  /** A glob that matches a link protects the link's target. This finds such a link when it was not listed at the start. */
  private throughLink({ effect, path, flags = CREATE_FLAGS, follow = true, caller }: Attempt): Finding | undefined {
    if (effect === 'connect' || effect === 'signal' || (flags & WRITE_FLAGS) === 0) return undefined
    const follows = effect === 'open' || effect === 'copy' || (effect === 'change' && follow)
    for (const [link] of linksOnTheWay(follows ? anchoredHere(path) : dirname(anchoredHere(path)))) {
      const rule = this.policy.deniedByGlob(link)
      if (rule) return writeTo(resolve(path, follows, caller).path, { reason: rule.kind, rule }, true)
    }
    return undefined
  }
}

function otherSide(finding: Finding | undefined): Finding | undefined {
  return finding && { ...finding, side: finding.side === 'path' ? 'from' : 'path' }
}

function placeIn(folder: string, name: string): Place {
  const path = join(folder, name)
  return { path, entry: lstat(path) }
}
