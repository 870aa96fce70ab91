// Writes free changes to the real disk. All new contents are on the disk before any older file is replaced, and all are in place
// before any is removed. So whenever this process is killed, what an older file held is still there under some name.
import { appendEvent } from '../journal/events.js'
import type { RunHeader } from '../protocol/run.js'
import { errorCode, fs, quietly } from '../system/builtins.js'
import { bytesOf, encodePath, fingerprint } from '../system/bytes.js'
import { isFile, isFolder, lstat, removeTree, type Entry } from '../system/disk.js'
import { calls } from '../system/internals/calls.js'
import { basename, dirname, join, upwards } from '../system/paths.js'
import { isAppended } from './compare.js'
import { appendRest, type Copier } from './copy.js'
import type { RealDisk } from './real-disk.js'
import type { Difference } from './sort.js'
import { versionOf } from './touches.js'

export class DiskWriter {
  failed = false
  /** The drafts that wait to replace an older file. */
  private readonly drafts = new Map<Difference, string>()
  /** By inode, the first real name of each file that has several names in the copy. */
  private readonly firstNames = new Map<number, string>()
  /** By inode, how many names of a real file with several are changed or removed. */
  private readonly namesWritten = new Map<number, number>()
  /** Where a folder takes the place of a file, or the other way round, the new entry is built whole under this name. */
  private readonly replacements = new Map<string, string>()
  private readonly suffix: string

  /** Warnings for the user are added to `warnings`. */
  constructor(
    private readonly run: RunHeader,
    private readonly disk: RealDisk,
    private readonly copier: Copier,
    private readonly warnings: string[],
  ) {
    this.suffix = `.writefence-${run.root.pid}`
  }

  /** Returns the changes to older files that were left undone because something new could not be written. */
  write(free: Difference[], inConflict: Difference[]): Difference[] {
    const [removals, changes] = [free.filter(({ copy }) => !copy), free.filter(({ copy }) => copy)]
    for (const { real } of free)
      if (isFile(real) && real.nlink > 1) this.namesWritten.set(real.ino, (this.namesWritten.get(real.ino) ?? 0) + 1)
    const changedPaths = new Set(changes.map(({ path }) => path))
    const replaced = removals.filter(({ path }) => changedPaths.has(path))
    for (const removal of replaced) this.replacements.set(removal.path, this.draftName(removal))
    for (const change of changes.filter(({ onlyAttributes }) => !onlyAttributes)) this.tryOrWarn(change, () => this.add(change))
    for (const change of inConflict) this.tryOrWarn(change, () => this.putBeside(change, this.draft(change)))
    const undone = this.failed ? [...this.drafts.keys()] : []
    for (const [change, draft] of this.drafts)
      this.tryOrWarn(change, () => (undone.length > 0 ? this.remove(draft) : this.commit(change, draft)))
    this.swapIn(replaced, changes)
    if (this.failed) undone.push(...removals)
    for (const removal of this.failed ? [] : removals) this.tryOrWarn(removal, () => this.removeOlder(removal))
    // A folder may be made read-only, so its own mode comes after all that it holds.
    for (const change of changes.filter(({ copy, onlyAttributes }) => onlyAttributes || isFolder(copy)).reverse())
      this.tryOrWarn(change, () => this.setAttributes(change))
    return undone
  }

  /** Notes for a later write-back that this difference is dealt with. `real` is empty if the run did not make the real entry. */
  settle({ path, copy }: Difference, real = versionOf(this.disk.entry(path))): void {
    appendEvent(this.run, { type: 'settled', path, copy: versionOf(copy), real })
  }

  private add(change: Difference): void {
    const { disk, copier } = this
    const { path, real, copy } = change
    const inReplacement = this.placeInReplacement(path)
    if (inReplacement !== undefined && !isFolder(copy)) return void this.draft(change, inReplacement)
    if (isFolder(copy))
      return disk.at(inReplacement ?? path, target => {
        if (!isFolder(lstat(target))) copier.copy(disk.upperPath(path), target)
      })
    // If the file were replaced, an app that has it open would go on writing to a file with no name. So the new part is appended.
    if (real && disk.at(path, target => copier.isOpenForWriting(target)) && this.isAsFound(path, real) && isAppended(change, disk)) {
      disk.at(path, target => appendRest(disk.upperPath(path), target, real.size))
      return this.settle(change)
    }
    if (real) this.drafts.set(change, this.draft(change))
    // The folder is opened and checked once for all the steps.
    else disk.at(path, () => this.commit(change, this.draft(change)))
  }

  /** It is always the same, so a second try replaces what a killed one left. */
  private draftName({ path, copy }: Difference): string {
    return join(dirname(path), `${this.suffix}-draft-${fingerprint(bytesOf(path))}-${copy?.ino ?? 'tree'}`)
  }

  /** Makes a whole copy beside the real entry. */
  private draft(change: Difference, draft = this.draftName(change)): string {
    const { disk, copier } = this
    const { path, copy } = change
    const first = copy && copy.nlink > 1 ? this.firstNames.get(copy.ino) : undefined
    try {
      disk.at(draft, target => {
        if (lstat(target)) quietly(() => calls.unlink(target))
        if (first !== undefined) disk.at(first, source => fs.linkSync(encodePath(source), encodePath(target)))
        else this.warnOfDropped(path, copier.copy(disk.upperPath(path), target))
      })
    } catch (error) {
      quietly(() => this.remove(draft))
      throw error
    }
    if (copy && first === undefined) this.firstNames.set(copy.ino, draft)
    return draft
  }

  private commit(change: Difference, draft: string): void {
    const { path, real } = change
    if (!this.isAsFound(path, real)) return this.putBeside(change, draft)
    this.rename(draft, path, change.copy)
    const lostGroup = real && real.gid !== change.copy?.gid && real.gid !== this.disk.entry(path)?.gid
    this.warnOfDropped(path, [
      ...(real && real.nlink > (this.namesWritten.get(real.ino) ?? 1) ? ['other hard links'] : []),
      ...(lostGroup ? ['group'] : []),
    ])
    this.settle(change)
  }

  private putBeside(change: Difference, draft: string): void {
    const { path, copy } = change
    const beside = this.unusedName(path + this.suffix)
    this.rename(draft, beside, copy)
    this.settle(change, '')
    this.warnings.push(
      `${path} was also changed from outside the run, or is in use there, so it was left as it is. The run's version is beside it, as ${basename(beside)}`,
    )
  }

  private placeInReplacement(path: string): string | undefined {
    const top = this.replacements.size === 0 ? undefined : upwards(path).find(name => this.replacements.has(name))
    return top && this.replacements.get(top) + path.slice(top.length)
  }

  /** Swaps each replacement with the entry that it replaces. After any failure all the older entries have their own names again. */
  private swapIn(replaced: Difference[], changes: Difference[]): void {
    const { disk, copier, replacements } = this
    const swap = (path: string): void => disk.at(replacements.get(path) ?? '', draft => disk.at(path, real => copier.exchange(draft, real)))
    const olderUnderDraftName = new Set<string>()
    for (const removal of replaced)
      this.tryOrWarn(removal, () => {
        if (this.failed) return
        if (!this.isAsFound(removal.path, removal.real)) throw new Error('it was changed from outside the run')
        swap(removal.path)
        olderUnderDraftName.add(removal.path)
      })
    for (const removal of this.failed ? replaced : [])
      this.tryOrWarn(removal, () => {
        if (olderUnderDraftName.has(removal.path)) swap(removal.path)
        disk.at(replacements.get(removal.path) ?? '', removeTree)
      })
    for (const change of this.failed ? [] : changes.filter(({ path }) => this.placeInReplacement(path) !== undefined)) {
      const { path, copy } = change
      if (copy && this.firstNames.get(copy.ino) === this.placeInReplacement(path)) this.firstNames.set(copy.ino, path)
      if (!isFolder(copy)) this.settle(change)
    }
  }

  private removeOlder(removal: Difference): void {
    const { path, tree } = removal
    const top = this.replacements.get(path) ?? path
    for (const one of tree.toReversed()) {
      const current = top + one.path.slice(path.length)
      if (current === this.replacements.get(path) || this.isAsFound(current, one.entry)) this.remove(current, isFolder(one.entry))
    }
    if (top === path) this.settle(removal, 'none')
  }

  private setAttributes(change: Difference): void {
    const { disk, copier } = this
    const { path, real } = change
    if (this.failed && this.placeInReplacement(path) !== undefined) return
    if (real ? !this.isAsFound(path, real) : !isFolder(disk.entry(path))) return
    // Another name of the file may be protected.
    if (isFile(real) && real.nlink > 1) return this.commit(change, this.draft(change))
    disk.at(path, target => this.warnOfDropped(path, copier.copyAttributes(disk.upperPath(path), target)))
    this.settle(change)
  }

  /** Whether the real entry is unchanged since it was compared. With hard links ctime is ignored, since removing one changes it. */
  private isAsFound(path: string, found: Entry | undefined): boolean {
    const current = this.disk.entry(path)
    return versionOf(current && found && found.nlink > 1 ? { ...current, ctimeMs: found.ctimeMs } : current) === versionOf(found)
  }

  private rename(from: string, to: string, copy?: Entry): void {
    const { disk } = this
    disk.at(from, source => disk.at(to, target => fs.renameSync(encodePath(source), encodePath(target))))
    if (copy && this.firstNames.get(copy.ino) === from) this.firstNames.set(copy.ino, to)
  }

  private remove(path: string, isEmptyFolder = false): void {
    this.disk.at(path, target => (isEmptyFolder ? calls.rmdir : calls.unlink)(target))
  }

  private unusedName(wanted: string, tries = 1): string {
    const name = tries === 1 ? wanted : `${wanted}-${tries}`
    return this.disk.entry(name) ? this.unusedName(wanted, tries + 1) : name
  }

  private warnOfDropped(path: string, dropped: string[]): void {
    if (dropped.length > 0) this.warnings.push(`${path} was written to the disk without its ${dropped.join(', ')}`)
  }

  private tryOrWarn({ path }: Difference, action: () => void): void {
    try {
      action()
    } catch (error) {
      this.warnings.push(`the run's change to ${path} could not be written to the disk (${errorCode(error)})`)
      this.failed = true
    }
  }
}
