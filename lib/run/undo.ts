// A run's part in `writefence undo`: where it keeps files, and what its summary says about them.
import { readEvents } from '../journal/events.js'
import { isMainThread } from '../layers/node/inheritance.js'
import type { RunHeader, RunStart, UndoSettings } from '../protocol/run.js'
import type { Settings } from '../settings/settings.js'
import { RealDisk } from '../shadow/real-disk.js'
import { pid } from '../system/builtins.js'
import { isFolder, isPrivateFolder, lstat } from '../system/disk.js'
import { dirname, join, shorten } from '../system/paths.js'
import { firstFew } from '../system/text.js'
import { tidyStore } from '../undo/bounds.js'
import { endStoredRun, type EndOptions } from '../undo/changes.js'
import { PROBLEMS } from '../undo/copies.js'
import { stampOfEntry } from '../undo/format.js'
import { chooseStore, limitFrom, storesIn } from '../undo/places.js'
import { nameFor, StoredRun } from '../undo/store.js'
import { tempFoldersIn } from './folder.js'

const MAX_NAMED = 10
/** The store as a whole may hold this many times what one run may. */
const RUNS_AT_LIMIT = 2

export function undoSettingsOf({ launch, workspace }: Settings, id: string, start: RunStart): UndoSettings {
  const tempFolders = tempFoldersIn(launch.env)
  const store = chooseStore(storesIn(tempFolders), workspace.gitTop ?? workspace.root)
  // A thread's runner is its own process.
  const runner = start.isWorker ? [isMainThread() ? process.ppid : pid, start.first?.ticks].join() : undefined
  const folder = store && join(join(store, nameFor(workspace.root ?? launch.cwd)), id)
  return { folder, limit: limitFrom(launch.env), tempFolders, runner }
}

export interface UndoOutcome {
  /** The changed files that can be put back. */
  kept: string[]
  warnings: string[]
}

/** Ends the run's part in the store. `unseen` are the older files that the summary lists as changed with no write seen. */
export function endKeeping(run: RunHeader, options: EndOptions, unseen: string[] = []): UndoOutcome {
  if (!run.undo) return { kept: [], warnings: [] }
  const { folder, limit } = run.undo
  const disk = run.shadow && new RealDisk(run.shadow)
  const reach = (path: string): string => disk?.readablePath(path) ?? path
  const stored =
    folder !== undefined && lstat(folder) && isPrivateFolder(lstat(dirname(dirname(folder)))) ? new StoredRun(folder) : undefined
  const events = readEvents(run, 'ledger')
  const isLost = !options.isRepeated && events.some(({ type }) => type === 'kept') && !stored?.info()
  const changed = stored ? endStoredRun(stored, { ...options, reach }) : []
  if (stored) tidyStore(stored, RUNS_AT_LIMIT * limit)

  const problems = new Map<string, string>()
  const known = new Set(changed.map(({ path }) => path))
  const problemAhead = events.find(event => event.type === 'not-kept-ahead')?.problem
  for (const path of isLost ? [] : unseen) if (!known.has(path)) problems.set(path, problemAhead ?? PROBLEMS.unseen)
  for (const event of events)
    if (event.type === 'not-kept' && !stored?.has(event.path) && event.was !== stampOfEntry(lstat(reach(event.path))))
      problems.set(event.path, event.problem)
  for (const { path, kept } of changed) if (kept?.problem !== undefined) problems.set(path, kept.problem)

  const warnings = [...new Set(problems.values())].map(problem => {
    const paths = [...problems].flatMap(([path, why]) => (why === problem ? shorten(path, run.project, run.launch.homes[0]) : []))
    return `\`writefence undo\` can't put back ${firstFew(paths, MAX_NAMED)}, which ${paths.length === 1 ? 'was' : 'were'} not kept: ${problem}`
  })
  const wasUsed = unseen.length > 0 || events.some(event => event.type === 'kept' && event.bytes > 0)
  if (isLost && wasUsed)
    warnings.push(`the copies for \`writefence undo\` were removed during the run, from ${folder}, so files that it changed were not kept`)
  const kept = changed.flatMap(file => (file.kept && !isFolder(file.kept) && !problems.has(file.path) ? file.path : []))
  return { kept: kept.sort(), warnings }
}
