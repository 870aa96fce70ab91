// What earlier runs made in a workspace. It is a cache: each line holds the stamp that a run left a file with, and counts only
// while the file still has that stamp. So a line that is lost, damaged or out of date can only protect more.
import { append, APPEND } from '../journal/run-files.js'
import type { RunStart } from '../protocol/run.js'
import { constants, parseJson, quietly, toJson } from '../system/builtins.js'
import { isOwnFile, lstat, readOwnFile, type Entry } from '../system/disk.js'
import { sep } from '../system/paths.js'
import { ANY_FOLDER, inodeOfStamp, stampHolds, stampToRemember } from './age.js'

/** A run adds this many files at most. Once the file has twice as many lines, those that are out of date are dropped. */
export const MAX_REMEMBERED = 5000
/** Release 0.3.0 wrote lines without this, and none for folders. */
const LINE_VERSION = 2
const LARGEST_FILE = 8 * 1024 * 1024

export class EarlierRuns {
  private stamps: Map<string, string> | undefined
  private lineCount = 0

  constructor(private readonly start: RunStart) {}

  stampOf(path: string): string | undefined {
    return this.read().get(this.nameOf(path))
  }

  /** The paths that were names of these inodes. */
  pathsOf(inodes: Set<number>): string[] {
    return [...this.read()].flatMap(([name, stamp]) => (inodes.has(inodeOfStamp(stamp) ?? -1) ? this.start.workspace + name : []))
  }

  /** `file` is where the memory can be written, and `entryAt` looks at the real disk. A failure harms nothing. */
  add(files: Map<string, Entry>, file: string, entryAt: (path: string) => Entry | undefined): void {
    const added = [...files].flatMap(([path, entry]) =>
      this.stampOf(path) === stampToRemember(entry) ? [] : [[this.nameOf(path), stampToRemember(entry)]],
    )
    const isTooLong = this.lineCount + added.length > 2 * MAX_REMEMBERED
    const stillHolds = ([name, stamp]: [string, string]): boolean => {
      const entry = entryAt(this.start.workspace + name)
      return entry !== undefined && stampHolds(stamp, entry)
    }
    const kept = isTooLong ? [...this.read()].filter(stillHolds).slice(-MAX_REMEMBERED) : []
    const text = [...kept, ...added].map(line => `\n${toJson([...line, LINE_VERSION])}`).join('')
    const entry = lstat(file)
    if (added.length === 0 || (entry && !(isOwnFile(entry) && entry.nlink === 1))) return
    append(file, APPEND | constants.O_CREAT | constants.O_NOFOLLOW | (isTooLong ? constants.O_TRUNC : 0), text)
  }

  private nameOf(path: string): string {
    return path.slice(this.start.workspace?.length)
  }

  private read(): Map<string, string> {
    if (this.stamps) return this.stamps
    const stamps = (this.stamps = new Map<string, string>())
    const bytes = this.start.memory === undefined ? undefined : readOwnFile(this.start.memory, LARGEST_FILE)
    const lines = bytes?.toString().split('\n') ?? []
    this.lineCount = (bytes?.length ?? 0) > LARGEST_FILE ? Infinity : lines.length
    for (const line of lines) {
      const [name, stamp, version] = quietly(() => [...(parseJson(line) as unknown[])]) ?? []
      if (typeof name !== 'string' || typeof stamp !== 'string') continue
      stamps.set(name, stamp)
      for (let end = version ? -1 : name.lastIndexOf(sep); end > 0; end = name.lastIndexOf(sep, end - 1))
        stamps.set(name.slice(0, end), ANY_FOLDER)
    }
    return stamps
  }
}
