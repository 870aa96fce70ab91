// A run's part in `writefence undo`: where it keeps files, and what its summary says about them.
import { readEvents } from '../journal/events.js'
import { isMainThread } from '../layers/node/inheritance.js'
import { INVENTORY_BOUND } from '../ownership/inventory.js'
import type { RunHeader, RunStart, UndoSettings } from '../protocol/run.js'
import type { Settings } from '../settings/settings.js'
import { RealDisk } from '../shadow/real-disk.js'
import { now, pid } from '../system/builtins.js'
import { isFolder, isPrivateFolder, lstat } from '../system/disk.js'
import { indexBy } from '../system/maps.js'
import { dirname, join, shorten } from '../system/paths.js'
import { firstFew } from '../system/text.js'
import { tidyStore } from '../undo/bounds.js'
import type { Knowledge } from '../undo/changes.js'
import { PROBLEMS } from '../undo/copies.js'
import { endStoredRun, endUnseenPrograms, type RootProgress } from '../undo/ending.js'
import { stampOfEntry } from '../undo/format.js'
import { chooseStore, limitFrom, storesIn } from '../undo/places.js'
import { nameFor, StoredRun } from '../undo/store.js'

const MAX_NAMED = 10
/** After a pause of this length, a runner's workers begin a new run. Its pid may have been given to another runner. */
const LONGEST_PAUSE_MS = 10 * 60 * 1000

export function undoSettingsOf({ launch, workspace }: Settings, id: string, start: RunStart): UndoSettings {
  const store = chooseStore(storesIn(start.tempFolders), workspace.gitTop ?? workspace.root)
  const parent = store && join(store, nameFor(workspace.root ?? launch.cwd))
  // A thread's runner is its own process.
  const runner = start.isWorker ? (isMainThread() ? process.ppid : pid) : undefined
  const folder = parent && (runner === undefined ? join(parent, id) : runnersFolder(join(parent, `${runner}-${start.first?.ticks ?? 0}`)))
  return { folder, limit: limitFrom(launch.env), runner }
}

function runnersFolder(stem: string, count = 1): string {
  const entry = lstat(`${stem}-${count}`)
  return entry && now() - entry.mtimeMs > LONGEST_PAUSE_MS ? runnersFolder(stem, count + 1) : `${stem}-${count}`
}

export interface KeepingEnd extends Knowledge {
  progress: RootProgress
  /** The older files that the summary lists as changed with no write seen. */
  unseen?: string[]
  /** No file of the run's inventory has changed. */
  isInventoryUnchanged?: boolean
}

export interface UndoOutcome {
  /** The changed files that can be put back, and those that can't. */
  kept: string[]
  notKept: string[]
  warnings: string[]
}

/** Ends the root's part in the store. */
export function endKeeping(run: RunHeader, { progress, unseen = [], isInventoryUnchanged = false, ...knowledge }: KeepingEnd): UndoOutcome {
  if (!run.undo) return { kept: [], notKept: [], warnings: [] }
  const { folder, limit, runner } = run.undo
  const disk = run.shadow && new RealDisk(run.shadow)
  const readablePathOf = (path: string): string => disk?.readablePath(path) ?? path
  const stored =
    folder !== undefined && lstat(folder) && isPrivateFolder(lstat(dirname(dirname(folder)))) ? new StoredRun(folder) : undefined
  const events = readEvents(run, 'ledger')
  const ahead = events.find(event => event.type === 'kept-ahead')
  const hasCopies = events.some(({ type }) => type === 'kept') || (ahead !== undefined && unseen.length > 0)
  const isLost = knowledge.since !== undefined && ((hasCopies && !stored?.info()) || events.some(({ type }) => type === 'copies-lost'))
  if (stored) endUnseenPrograms(stored, run.id, progress, isInventoryUnchanged)
  const isFinal = progress === 'over' && runner === undefined
  const changed = stored ? endStoredRun(stored, { ...knowledge, readablePathOf }, isFinal) : []
  if (stored && (ahead || hasCopies || isFinal)) tidyStore(stored, limit)

  const problems = new Map<string, string>()
  const known = new Set(changed.map(({ path }) => path))
  const problemAhead = events.find(event => event.type === 'not-kept-ahead')?.problem
  for (const path of isLost ? [] : unseen)
    if (!known.has(path) && !isFolder(lstat(path))) problems.set(path, problemAhead ?? PROBLEMS.unseen)
  for (const event of events)
    if (event.type === 'not-kept' && !stored?.has(event.path) && event.was !== stampOfEntry(lstat(readablePathOf(event.path))))
      problems.set(event.path, event.problem)
  for (const { path, kept, isNew } of changed) if (isNew && kept?.problem !== undefined) problems.set(path, kept.problem)

  const warnings = [...indexBy(problems.keys(), path => problems.get(path))].map(([problem, all]) => {
    const paths = all.map(path => shorten(path, run.project, run.launch.homes[0]))
    return `\`writefence undo\` can't put back ${firstFew(paths, MAX_NAMED)}, which ${paths.length === 1 ? 'was' : 'were'} not kept: ${problem}`
  })
  if (isLost)
    warnings.push(
      `the copies for \`writefence undo\` were removed during the run, from ${folder}, so files that it had changed were not kept`,
    )
  if (ahead?.isWhole === false)
    warnings.push(
      `only the workspace's first ${INVENTORY_BOUND} entries were kept for \`writefence undo\` before an unseen program started. "undo": false ends this warning`,
    )
  const kept = changed.flatMap(file =>
    file.isNew && file.stamp && file.kept && !isFolder(file.kept) && file.kept.problem === undefined ? file.path : [],
  )
  return { kept: kept.sort(), notKept: [...problems.keys()], warnings }
}
