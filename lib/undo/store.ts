// Reads and writes the undo store. A file there gets its name only when it is whole, so a kill can leave nothing but a draft.
import { append } from '../journal/run-files.js'
import { CREATE_FLAGS } from '../policy/attempt.js'
import { constants, errorCode, hrtime, isAlive, noPrototype, parseJson, pid, quietly, toJson } from '../system/builtins.js'
import { bytesOf, fingerprint } from '../system/bytes.js'
import { isFile, isPrivateFolder, list, lstat, PRIVATE_FOLDER, readOwnFile, removeTree } from '../system/disk.js'
import { calls } from '../system/internals/calls.js'
import { dirname, join } from '../system/paths.js'
import { isKeptFile, isRunEnding, isRunInfo, STORE_VERSION, type KeptFile, type RunEnding, type RunInfo } from './format.js'

const KEPT_NAME = /^[a-z\d]+-[a-z\d]+\.json$/

/** A name for a path. Two checksums together make it as good as certain that no other path has the same. */
export const nameFor = (path: string): string => [bytesOf(path), bytesOf(path).reverse()].map(fingerprint).join('-')

/** A name that no other process or thread is using. */
export const uniqueName = (ending: string): string => `${pid}.${hrtime().join('.')}.${ending}`

/** Makes a folder unless it is there, and throws if others could look into it. */
export function makePrivateFolder(folder: string): void {
  try {
    if (!lstat(folder)) calls.mkdir(folder, PRIVATE_FOLDER)
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error
  }
  if (!isPrivateFolder(lstat(folder))) throw new Error(`${folder} is no private folder`)
}

/** Returns false if the file is there already and `replaces` is not set. Throws if it can't be written. */
export function writeJson(file: string, value: object, replaces = false): boolean {
  const draft = join(dirname(file), uniqueName('draft'))
  try {
    const failure = append(draft, CREATE_FLAGS | constants.O_EXCL, toJson(noPrototype({ v: STORE_VERSION, ...value })))
    if (failure !== undefined) throw Object.assign(new Error(failure), { code: failure })
    ;(replaces ? calls.rename : calls.link)(draft, file)
    return true
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return false
    throw error
  } finally {
    removeTree(draft)
  }
}

/** Undefined if the file is missing or can't be used. In the second case `onProblem` gets a sentence that says why. */
export function readJson<Value>(
  file: string,
  isValid: (value: Partial<Value>) => boolean,
  onProblem?: (text: string) => void,
): Value | undefined {
  const value = quietly(() => noPrototype(parseJson(String(readOwnFile(file))) as Partial<Value> & { v?: number }))
  if (value?.v === STORE_VERSION && isValid(value)) return value as Value
  if (lstat(file)) onProblem?.(`${file} ${Number(value?.v) > STORE_VERSION ? 'was written by a newer writefence' : 'is damaged'}`)
  return undefined
}

/** `touched` is when a layer last saw that the run was about to change the file, or 0. */
export type StoredFile = KeptFile & { touched: number }

/** Setting this mode on a file's record moves the record's time of change, needs no room, and shows that a layer has done it. */
const TOUCHED = 0o700

function readKeptFile(file: string, onProblem?: (text: string) => void): StoredFile | undefined {
  const [kept, entry] = [readJson<KeptFile>(file, isKeptFile, onProblem), lstat(file)]
  if (!kept || !entry) return undefined
  return noPrototype({ ...kept, touched: !kept.isFoundLater || (entry.mode & 0o777) === TOUCHED ? entry.ctimeMs : (kept.touched ?? 0) })
}

/** One run's folder in the store. */
export class StoredRun {
  private isOpen = false

  constructor(readonly folder: string) {}

  /** The folder that the runs of one workspace share. */
  get workspaceFolder(): string {
    return dirname(this.folder)
  }

  fileCalled(name: string): string {
    return join(this.folder, name)
  }

  /** Makes the folder, also when it was removed since the last call. */
  open(info: RunInfo): void {
    if (this.isOpen && lstat(this.fileCalled('run.json'))) return
    for (const folder of [dirname(this.workspaceFolder), this.workspaceFolder, this.folder]) makePrivateFolder(folder)
    writeJson(this.fileCalled('run.json'), info)
    this.isOpen = true
  }

  has(path: string): boolean {
    return lstat(this.recordFileOf(path)) !== undefined
  }

  /** Like `has`. It also notes that the path is about to change again. */
  touch(path: string): boolean {
    if (!this.has(path)) return false
    quietly(() => calls.chmod(this.recordFileOf(path), TOUCHED))
    return true
  }

  /** Of two processes that keep the same path, the first wins. The other's copy may hold the winner's change, and is removed. */
  add(kept: KeptFile): void {
    let isFirst = false
    try {
      isFirst = writeJson(this.recordFileOf(kept.path), kept)
    } finally {
      if (!isFirst && kept.copy !== undefined) removeTree(this.fileCalled(kept.copy))
    }
  }

  remove({ path, copy }: KeptFile): void {
    removeTree(this.recordFileOf(path))
    if (copy !== undefined) removeTree(this.fileCalled(copy))
  }

  keptFile(path: string): StoredFile | undefined {
    return readKeptFile(this.recordFileOf(path))
  }

  keptFiles(onProblem?: (text: string) => void): StoredFile[] {
    return list(this.folder).flatMap(name => (KEPT_NAME.test(name) && readKeptFile(this.fileCalled(name), onProblem)) || [])
  }

  /** Where a file's contents can be read. Undefined if its copy is missing, or is not as it was written. */
  copyOf({ copy, copyTime, size }: KeptFile): string | undefined {
    const entry = copy === undefined ? undefined : lstat(this.fileCalled(copy))
    return isFile(entry) && entry.size === size && entry.mtimeMs === copyTime ? this.fileCalled(copy ?? '') : undefined
  }

  /** The names of the files that before.ts describes. */
  filesOfUnseenPrograms(): string[] {
    return list(this.folder).filter(name => /\.(?:before|unseen)$/.test(name))
  }

  info(onProblem?: (text: string) => void): RunInfo | undefined {
    return readJson<RunInfo>(this.fileCalled('run.json'), isRunInfo, onProblem)
  }

  ending(onProblem?: (text: string) => void): RunEnding | undefined {
    return readJson<RunEnding>(this.fileCalled('ended.json'), isRunEnding, onProblem)
  }

  private recordFileOf(path: string): string {
    return this.fileCalled(`${nameFor(path)}.json`)
  }
}

/** The folder of a workspace that holds the copies which were taken before an unseen program. */
export const AHEAD_FOLDER = 'ahead'

export const runsOfWorkspace = (folder: string): StoredRun[] =>
  list(folder).flatMap(name => (name === AHEAD_FOLDER ? [] : new StoredRun(join(folder, name))))

export const mayBeGoing = (info: RunInfo | undefined): boolean => !info || isAlive(info.pid) || lstat(info.runFolder) !== undefined
