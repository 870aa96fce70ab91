// Puts kept files back. It follows no link, and what it replaces it first keeps, or else moves aside.
import { PRIVATE_FILE } from '../journal/run-files.js'
import { errorCode, fs, now, pid, quietly } from '../system/builtins.js'
import { encodePath } from '../system/bytes.js'
import { isFile, isFolder, isLink, lstat, PRIVATE_FOLDER, removeTree } from '../system/disk.js'
import { calls, type Entry } from '../system/internals/calls.js'
import { dirname, join, upwards } from '../system/paths.js'
import { endStoredRun, hasKeptContents, isAsKept } from './changes.js'
import { keepEntry } from './copies.js'
import { stampOfEntry, type KeptFile } from './format.js'
import { planUndo, type FileFacts, type Step } from './plan.js'
import type { UndoableFile, UndoableRun } from './runs.js'
import { StoredRun } from './store.js'

const REPLACED = 'what an undo replaced'

export interface Outcome {
  path: string
  step: Step
  /** Where the entry that had the name now is, if it could not be kept in the store. */
  movedAside?: string
}

export class Restorer {
  /** The run that holds what was replaced. It is made when that is first needed. */
  replaced: StoredRun | undefined
  private readonly id = `undo-${now().toString(36)}-${pid}`

  /** `runs` are all that are known, since a later one may show that a file is still as an earlier one left it. */
  constructor(
    private readonly runs: UndoableRun[],
    private readonly limit: number,
  ) {}

  /** Folders have to come before what they hold. */
  restore(files: UndoableFile[], force: boolean): Outcome[] {
    const versions = new Map<string, UndoableFile[]>()
    for (const file of this.runs.flatMap(run => run.files)) versions.set(file.path, [...(versions.get(file.path) ?? []), file])
    const steps = planUndo(
      files.map(file => factsAbout(file, versions.get(file.path) ?? [])),
      force,
    )
    const outcomes = files.map((file, index) => this.take(file, steps[index] as Step))
    // A folder may be read-only, so its own mode comes after all that it holds.
    for (const [index, { path, kept }] of [...files.entries()].reverse())
      if (isFolder(kept) && outcomes[index]?.step.action === 'put back') quietly(() => setAttributes(path, kept))
    if (this.replaced) endStoredRun(this.replaced, { time: Infinity, isFinal: true })
    return outcomes
  }

  private take(file: UndoableFile, step: Step): Outcome {
    const { path } = file
    if (step.action !== 'put back') return { path, step }
    const link = upwards(dirname(path)).find(folder => isLink(lstat(folder)))
    if (link !== undefined) return { path, step: { action: 'leave', why: `${link} has become a link` } }
    try {
      return { path, step, movedAside: this.putBack(file) }
    } catch (error) {
      return { path, step: { action: 'leave', why: `it could not be written (${errorCode(error)})` } }
    }
  }

  private putBack({ path, kept, stored }: UndoableFile): string | undefined {
    const [entry, target] = [lstat(path), encodePath(path)]
    if (isFolder(kept) && isFolder(entry)) {
      this.keep(path, entry, stored)
      calls.chmod(target, (entry.mode & 0o7777) | PRIVATE_FOLDER)
      return undefined
    }
    fs.mkdirSync(encodePath(dirname(path)), { recursive: true })
    const draft = join(dirname(path), `.writefence-${this.id}`)
    try {
      if (kept) makeDraft(draft, kept, stored)
      const isReplaceable = !entry || (!isFolder(entry) && !isFolder(kept) && this.keep(path, entry, stored))
      const aside = isReplaceable ? undefined : `${path}.writefence-${this.id}`
      if (aside !== undefined) calls.rename(target, encodePath(aside))
      // The other names of a file get the older contents too only if they are written into the same file.
      if (isReplaceable && isFile(kept) && isFile(entry) && entry.ino === kept.ino && entry.nlink > 1 && kept.nlink > 1)
        overwrite(path, draft, kept)
      else if (kept) calls.rename(encodePath(draft), target)
      else if (isReplaceable) calls.unlink(target)
      return aside
    } finally {
      removeTree(draft)
    }
  }

  /** Returns whether it could. */
  private keep(path: string, entry: Entry, beside: StoredRun): boolean {
    const replaced = (this.replaced ??= new StoredRun(join(beside.workspaceFolder, this.id)))
    const info = { workspace: beside.info()?.workspace ?? '', started: now(), pid, runFolder: '', label: REPLACED }
    return quietly(() => (replaced.open(info), keepEntry(replaced, path, entry, this.limit) === undefined)) === true
  }
}

/** `versions` are what all runs have kept of the same path. */
function factsAbout({ path, kept, stored, left }: UndoableFile, versions: UndoableFile[]): FileFacts {
  const entry = lstat(path)
  // A later run found the file as this one left it, and has written the same again or has been undone.
  const isAsFoundBy = (later: UndoableFile): boolean =>
    later.kept !== undefined && left.includes(stampOfEntry(later.kept)) && hasKeptContents(later.stored, later.kept, path)
  const isDamaged = isFile(kept) && stored.copyOf(kept) === undefined
  return {
    path,
    isBack: kept ? isAsKept(stored, kept, path) : !entry,
    isAsLeft: left.includes(stampOfEntry(entry)) || versions.some(isAsFoundBy),
    problem:
      kept?.problem === undefined
        ? isDamaged
          ? `its copy in ${stored.folder} is damaged or missing`
          : undefined
        : `it was not kept: ${kept.problem}`,
  }
}

function makeDraft(draft: string, kept: KeptFile, stored: StoredRun): void {
  if (isFolder(kept)) return calls.mkdir(encodePath(draft), PRIVATE_FOLDER)
  if (isLink(kept)) fs.symlinkSync(encodePath(kept.target ?? ''), encodePath(draft))
  else calls.copyFile(encodePath(stored.copyOf(kept) ?? ''), encodePath(draft))
  setAttributes(draft, kept)
}

function overwrite(path: string, draft: string, kept: KeptFile): void {
  calls.chmod(encodePath(path), PRIVATE_FILE)
  calls.copyFile(encodePath(draft), encodePath(path))
  setAttributes(path, kept)
}

function setAttributes(path: string, kept: KeptFile): void {
  const target = encodePath(path)
  // Only root may give a file away.
  quietly(() => fs.lchownSync(target, kept.uid, kept.gid))
  if (!isLink(kept)) calls.chmod(target, kept.mode & 0o7777)
  fs.lutimesSync(target, kept.atimeMs / 1000, kept.mtimeMs / 1000)
}
