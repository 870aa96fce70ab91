// Measures and removes the tree below a temp entry. It follows no link, and leaves alone whatever it is not sure of.
import { identityOf, isOlderThan } from '../../ownership/age.js'
import type { RunStart } from '../../protocol/run.js'
import { quietly } from '../../system/builtins.js'
import { isFolder, isSocket, lstat, pathsInside, realpath, removeTree, type Entry } from '../../system/disk.js'
import { calls } from '../../system/internals/calls.js'
import { getOrAdd, indexBy } from '../../system/maps.js'
import { dirname, upwards } from '../../system/paths.js'
import { mounts } from '../../system/processes.js'

export interface TempTree {
  path: string
  bytes: number
  /** All that it holds, and then itself. Each folder comes after its own entries. */
  entries: Array<[path: string, entry: Entry]>
  /** Why it can't be removed. */
  problem?: string
}

/** Deeper paths can't be named on every system. */
const MAX_DEPTH = 200

export class TempTrees {
  private readonly realFolders = new Map<string, Entry | undefined>()

  /** Each mount point, and each folder above one. */
  private readonly aroundMounts = new Set(mounts().flatMap(({ path }) => upwards(path)))

  constructor(private readonly start: RunStart) {}

  /** Undefined if nothing is there, or not what the run made: the name may have been taken again, or a link may lead elsewhere by now. */
  measure(path: string, identity: string | undefined): TempTree | undefined {
    const [entry, parent] = [lstat(path), this.realFolder(dirname(path))]
    if (
      !entry ||
      !parent ||
      identityOf(entry, this.start) !== identity ||
      (isFolder(entry) && isOlderThan(entry, this.start) && !this.start.lowersBirth)
    )
      return undefined
    const tree: TempTree = { path, bytes: 0, entries: [] }
    const visit = (name: string, current: Entry | undefined, depth: number): void => {
      if (!current) return
      if (this.aroundMounts.has(name) || (isFolder(current) && current.dev !== parent.dev)) tree.problem = 'something is mounted in it'
      else if (depth > MAX_DEPTH) tree.problem = `it is more than ${MAX_DEPTH} folders deep`
      else if (isFolder(current)) {
        const inside = pathsInside(name)
        // A folder that can't be read may hide an older file.
        if (inside.length === 0 && (current.mode & 0o500) !== 0o500 && process.geteuid?.() !== 0)
          tree.problem = "a folder in it can't be read"
        for (const inner of inside) visit(inner, lstat(inner), depth + 1)
      } else tree.bytes += current.size
      tree.entries.push([name, current])
    }
    visit(path, entry, 0)
    return tree
  }

  /** The files in it that were there before the run, and have no other name outside it. */
  olderFilesIn({ entries }: TempTree): TempTree['entries'] {
    const older = entries.filter(([, entry]) => !isFolder(entry) && !isSocket(entry) && isOlderThan(entry, this.start))
    const names = indexBy(older, ([, { ino }]) => ino)
    // An earlier tree that was removed may have held the file's other name.
    return older.filter(([path, { ino }]) => (names.get(ino)?.length ?? 0) >= (lstat(path)?.nlink ?? Infinity))
  }

  /** Returns whether it is gone. */
  remove({ path, entries }: TempTree): boolean {
    const removeOne = ([name, entry]: TempTree['entries'][number]): boolean =>
      quietly(() => ((isFolder(entry) ? calls.rmdir : calls.unlink)(name), true)) === true
    if (entries.every(removeOne)) return true
    // This also opens up read-only folders.
    removeTree(path)
    return !lstat(path)
  }

  private realFolder(folder: string): Entry | undefined {
    return getOrAdd(this.realFolders, folder, () => (realpath(folder) === folder ? lstat(folder) : undefined))
  }
}
