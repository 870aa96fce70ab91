// What shadow mode enters in the run's ledger, so that write-back can tell the run's changes from those made outside it.
import { appendEvent, readEvents } from '../journal/events.js'
import { isUnchangedSince } from '../ownership/age.js'
import type { CopyEvent } from '../protocol/events.js'
import { isShadowed, type RunHeader, type ShadowMounts } from '../protocol/run.js'
import { isFolder } from '../system/disk.js'
import type { Entry } from '../system/internals/calls.js'
import { fs } from '../system/modules.js'
import { dirname } from '../system/paths.js'
import { behind, type RealDisk } from './real-disk.js'

/** A text that is different once the entry is. A folder is the same for as long as it is there. */
export function versionOf(entry: Entry | undefined): string {
  return !entry ? 'none' : isFolder(entry) ? `${entry.ino}` : [entry.ino, entry.size, entry.mtimeMs, entry.ctimeMs].join()
}

export class Sightings {
  readonly settled = new Map<string, { copy: string; real: string }>()
  /** The older files that a test runner has saved a snapshot in. */
  readonly snapshots = new Set<string>()
  private readonly inodes = new Map<string, number>()
  private wasFull = false

  constructor(
    private readonly run: RunHeader,
    private readonly shadow: ShadowMounts,
    private readonly disk: RealDisk,
  ) {
    for (const line of readEvents(run, 'ledger')) {
      if (line.type === 'first-touched' && !this.inodes.has(line.path)) this.inodes.set(line.path, line.ino)
      if (line.type === 'settled') this.settled.set(line.path, line)
      if (line.type === 'snapshot-started') this.snapshots.add(line.path)
      this.wasFull ||= line.type === 'copy-full'
    }
  }

  /** Notes the real entry, and the folders above it, before the run changes the copy. */
  see(path: string): void {
    if (this.inodes.has(path) || !isShadowed(this.shadow, path)) return
    this.see(dirname(path))
    const ino = this.inodes.get(dirname(path)) === 0 ? 0 : (this.disk.entry(path)?.ino ?? 0)
    this.inodes.set(path, ino)
    this.write({ type: 'first-touched', path, ino })
  }

  wasTouched(path: string): boolean {
    return this.inodes.has(path)
  }

  /** Whether the disk had an entry there when the run first touched the path, or has been given one by write-back. */
  wasThere(path: string): boolean {
    return Boolean(this.inodes.get(path)) || Boolean(this.settled.get(path)?.real)
  }

  /** Whether the real entry is still the one that the run saw, or that write-back left. A folder may have gained or lost entries. */
  isUnchanged(path: string, real: Entry | undefined): boolean {
    const settled = this.settled.get(path)
    if (settled) return settled.real === versionOf(real)
    if (!real) return !this.inodes.get(path)
    return this.inodes.get(path) === real.ino && (isFolder(real) || isUnchangedSince(real, this.run.start))
  }

  /** `real` is undefined if the real entry is not of the run's making, and must never be taken for it. */
  settle(path: string, copy: Entry | undefined, real: string | undefined): void {
    this.write({ type: 'settled', path, copy: versionOf(copy), real: real ?? '' })
  }

  /** Whether the copy is full, or has been at any earlier look. */
  hasBeenFull(): boolean {
    if (this.wasFull) return true
    const { bavail, ffree } = fs.statfsSync(behind(this.shadow.storeFd))
    if (bavail === 0 || ffree === 0) this.write({ type: 'copy-full' })
    return (this.wasFull = bavail === 0 || ffree === 0)
  }

  private write(line: CopyEvent): void {
    appendEvent(this.run, line)
  }
}
