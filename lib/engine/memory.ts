// What earlier runs made in a workspace. It is a cache: each line holds the state that a run left a file in, and counts only
// while the file is still in that state. So a line that is lost, damaged or out of date can only protect more.
import { append, APPEND } from '../journal/run-files.js'
import type { RunStart } from '../policy/ownership.js'
import { isFile, lstat, quietly, readOwnFile } from '../system/disk.js'
import type { Entry } from '../system/internals/calls.js'
import { parseJson, toJson } from '../system/intrinsics.js'
import { constants } from '../system/modules.js'

/** A run adds this many files at most. Once the file has twice as many lines, those that are out of date are dropped. */
export const MAX_REMEMBERED = 5000
const LARGEST_FILE = 8 * 1024 * 1024

type State = Pick<Entry, 'size' | 'mtimeMs' | 'ctimeMs'>

/** No program can set a file's time of change, and any change moves it. */
const stateOf = ({ size, mtimeMs, ctimeMs }: State): string => `${size} ${mtimeMs} ${ctimeMs}`

export class MadeEarlier {
  private states: Map<string, string> | undefined
  private lineCount = 0

  constructor(private readonly start: RunStart) {}

  /** Without a state, whether an earlier run made a file of this name at all. */
  has(path: string, state?: State): boolean {
    const known = this.read().get(this.nameOf(path))
    return known !== undefined && (state === undefined || known === stateOf(state))
  }

  /** `file` is where the memory can be written, and `entryAt` looks at the real disk. A failure harms nothing. */
  add(files: Map<string, State>, file: string, entryAt: (path: string) => Entry | undefined): void {
    const lineOf = (name: string, state: string): string => `\n${toJson([name, state])}`
    const added = [...files]
      .filter(([path, state]) => !this.has(path, state))
      .map(([path, state]) => lineOf(this.nameOf(path), stateOf(state)))
    const isTooLong = this.lineCount + added.length > 2 * MAX_REMEMBERED
    const holds = ([name, state]: [string, string]): boolean =>
      stateOf(entryAt(this.start.workspace + name) ?? { size: -1, mtimeMs: 0, ctimeMs: 0 }) === state
    const kept = isTooLong ? [...this.read()].filter(holds).slice(-MAX_REMEMBERED) : []
    const text = [...kept.map(([name, state]) => lineOf(name, state)), ...added].join('')
    const [entry, uid] = [lstat(file), process.geteuid?.()]
    if (added.length === 0 || (entry && !(isFile(entry) && entry.nlink === 1 && entry.uid === (uid ?? entry.uid)))) return
    append(file, APPEND | constants.O_CREAT | constants.O_NOFOLLOW | (isTooLong ? constants.O_TRUNC : 0), text)
  }

  private nameOf(path: string): string {
    return path.slice(this.start.workspace?.length)
  }

  private read(): Map<string, string> {
    if (this.states) return this.states
    const states = (this.states = new Map<string, string>())
    const bytes = this.start.memory === undefined ? undefined : readOwnFile(this.start.memory, LARGEST_FILE)
    const lines = bytes?.toString().split('\n') ?? []
    this.lineCount = (bytes?.length ?? 0) > LARGEST_FILE ? Infinity : lines.length
    for (const line of lines) quietly(() => states.set(...(parseJson(line) as [string, string])))
    return states
  }
}
