// Puts kept files back. It follows no link, and what it replaces it first keeps, or else moves aside.
import { PRIVATE_FILE } from '../journal/run-files.js'
import { groupOf } from '../policy/sqlite-files.js'
import { errorCode, fs, now, pid, quietly } from '../system/builtins.js'
import { encodePath } from '../system/bytes.js'
import { isFile, isFolder, isLink, lstat, mayWrite, PRIVATE_FOLDER, removeTree } from '../system/disk.js'
import { calls, type Entry } from '../system/internals/calls.js'
import { groupBy, indexBy } from '../system/maps.js'
import { dirname, join, upwards } from '../system/paths.js'
import { hasKeptContents, isAsKept } from './changes.js'
import { keepEntry } from './copies.js'
import { endStoredRun } from './ending.js'
import { stampOfEntry, type KeptFile } from './format.js'
import { planUndo, type FileFacts, type Step } from './plan.js'
import type { UndoableFile, UndoableRun } from './runs.js'
import { StoredRun } from './store.js'

const REPLACED = 'what an undo replaced'

export interface Outcome {
  file: UndoableFile
  step: Step
  /** Where the entry that had the name now is, if it could not be kept in the store. */
  movedAside?: string | undefined
  /** The file had other names, and they did not get its contents back with it. */
  hasLostLinks?: boolean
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
    const all = this.runs.flatMap(run => run.files)
    const versions = indexBy(all, ({ path }) => path)
    const steps = planUndo(
      files.map(file => factsAbout(file, versions.get(file.path) ?? [])),
      force,
    )
    const outcomes = files.map((file, index): Outcome => ({ file, step: steps[index] as Step }))
    const wanted = (): Outcome[] => outcomes.filter(({ step }) => step.action === 'put back')
    for (const group of groupBy(wanted(), ({ file }) => groupOf(file.path))) this.putBackTogether(group)
    // A folder may be read-only, so its own mode comes after all that it holds.
    for (const {
      file: { path, kept },
    } of wanted().reverse())
      if (isFolder(kept)) quietly(() => setAttributes(path, kept))
    if (this.replaced) endStoredRun(this.replaced, { until: Infinity }, true)
    return outcomes
  }

  /** All that needs room is done first, so that a full disk can't part a database from its companions. */
  private putBackTogether(group: Outcome[]): void {
    const draftOf = (index: number): string => join(dirname(group[0]?.file.path ?? ''), `.writefence-${this.id}-${index}`)
    const link = upwards(dirname(draftOf(0))).find(folder => isLink(lstat(folder)))
    let [done, why] = [0, `${link} has become a link`]
    try {
      const lastSteps = link === undefined ? group.map((outcome, index) => this.prepare(outcome, draftOf(index))) : []
      for (; done < lastSteps.length; done++) lastSteps[done]?.()
    } catch (error) {
      why = `it could not be written (${errorCode(error)})`
    }
    for (const outcome of group.slice(done)) outcome.step = { action: 'leave', why }
    for (const index of link === undefined ? group.keys() : []) removeTree(draftOf(index))
  }

  /** Gives the step that changes the file. */
  private prepare(outcome: Outcome, draft: string): () => void {
    const { path, kept, stored } = outcome.file
    const entry = lstat(path)
    if (isFolder(kept) && isFolder(entry)) {
      this.keep(path, entry, stored)
      return () => calls.chmod(path, (entry.mode & 0o7777) | PRIVATE_FOLDER)
    }
    const isReplaceable = !entry || (!isFolder(entry) && !isFolder(kept) && this.keep(path, entry, stored))
    const hadLinks = isFile(kept) && kept.nlink > 1
    // A file's other names get the contents only if those are written into the same file. And a read-only folder takes no draft.
    const staysInPlace = isFile(entry) && ((hadLinks && entry.ino === kept.ino) || (entry.nlink === 1 && !mayWrite(dirname(path))))
    if (isReplaceable && isFile(kept) && staysInPlace) return () => overwrite(path, kept, stored)
    fs.mkdirSync(encodePath(dirname(path)), { recursive: true })
    if (kept) makeDraft(draft, kept, stored)
    return () => {
      const aside = isReplaceable ? undefined : `${path}.writefence-${this.id}`
      if (aside !== undefined) calls.rename(path, aside)
      if (kept) calls.rename(draft, path)
      else if (isReplaceable) calls.unlink(path)
      Object.assign(outcome, { movedAside: aside, hasLostLinks: hadLinks })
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
function factsAbout({ path, kept, stored, stamp }: UndoableFile, versions: UndoableFile[]): FileFacts {
  const entry = lstat(path)
  // A later run found the file as this one left it, and it has those contents again, as after that run's undo.
  const isBackToStartOf = (later: UndoableFile): boolean =>
    later.kept !== undefined && stamp === stampOfEntry(later.kept) && hasKeptContents(later.stored, later.kept, path)
  const damage = isFile(kept) && stored.copyOf(kept) === undefined ? `its copy in ${stored.folder} is damaged or missing` : undefined
  return {
    path,
    isBack: kept ? isAsKept(stored, kept, path) : !entry,
    isAsLeft: stamp === stampOfEntry(entry) || versions.some(isBackToStartOf),
    problem: kept?.problem === undefined ? damage : `it was not kept: ${kept.problem}`,
  }
}

function makeDraft(draft: string, kept: KeptFile, stored: StoredRun): void {
  if (isFolder(kept)) return calls.mkdir(draft, PRIVATE_FOLDER)
  if (isLink(kept)) fs.symlinkSync(encodePath(kept.target ?? ''), encodePath(draft))
  else calls.copyFile(stored.copyOf(kept) ?? '', draft)
  setAttributes(draft, kept)
}

function overwrite(path: string, kept: KeptFile, stored: StoredRun): void {
  calls.chmod(path, PRIVATE_FILE)
  calls.copyFile(stored.copyOf(kept) ?? '', path)
  setAttributes(path, kept)
}

function setAttributes(path: string, kept: KeptFile): void {
  const target = encodePath(path)
  // Only root may give a file away.
  quietly(() => fs.lchownSync(target, kept.uid, kept.gid))
  if (!isLink(kept)) calls.chmod(path, kept.mode & 0o7777)
  fs.lutimesSync(target, kept.atimeMs / 1000, kept.mtimeMs / 1000)
}
