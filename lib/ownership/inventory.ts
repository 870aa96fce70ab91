// A program that no layer sees into makes files without entering them in the ledger. So before the first one starts, the workspace's files are listed.
// A file in that list was not made by such a program, whatever its times say later.
import { appendEvent, readEvents } from '../journal/events.js'
import { reachRunFile } from '../journal/run-files.js'
import type { InventoryEvent } from '../protocol/events.js'
import type { RunHeader } from '../protocol/run.js'
import { isFolder, lstat, pathsInside } from '../system/disk.js'
import type { Entry } from '../system/internals/calls.js'
import { basename } from '../system/paths.js'
import { holdsOnlyOutputs, type Inventory, type Lookups } from './owner.js'
import { keyOf, type Ownership } from './state.js'

/** How many entries the walk may visit. */
export const INVENTORY_BOUND = 30_000

export interface FolderListing {
  entries: Array<[path: string, entry: Entry]>
  /** The folders among them that were not entered. */
  skipped: string[]
  isWhole: boolean
}

/** Lists what the folders hold, breadth first, without the names that the run has made. It does not enter git's folders. */
export function listFolders(tops: string[], state: Ownership, isSkipped: (folder: string) => boolean): FolderListing {
  const { entries, skipped }: Omit<FolderListing, 'isWhole'> = { entries: [], skipped: [] }
  const queue = [...tops]
  for (const folder of queue) {
    for (const path of pathsInside(folder)) {
      if (entries.length === INVENTORY_BOUND) return { entries, skipped, isWhole: false }
      const entry = lstat(path)
      if (!entry || state.made.get(keyOf(state, path))) continue
      entries.push([path, entry])
      if (isFolder(entry) && basename(path) !== '.git') (isSkipped(path) ? skipped : queue).push(path)
    }
  }
  return { entries, skipped, isWhole: true }
}

export function listWorkspace(state: Ownership, lookups: Lookups): FolderListing {
  const { workspace } = state.start
  return listFolders(workspace === undefined ? [] : [workspace], state, folder => holdsOnlyOutputs(state, folder, lookups))
}

/** Two processes may both take one. The first to be written counts: it was finished before either program started. */
export function takeInventory(run: RunHeader, listing: () => FolderListing): void {
  const { workspace, isWorker } = run.start
  const file = reachRunFile(run, 'inventory')
  if (workspace === undefined || isWorker || file === undefined || lstat(file)?.size) return
  const { entries, isWhole } = listing()
  const files: InventoryEvent['files'] = entries
    .filter(([, entry]) => !isFolder(entry))
    .map(([path, { ino, size, mtimeMs, ctimeMs }]) => [path.slice(workspace.length), ino, size, mtimeMs, ctimeMs === mtimeMs ? 0 : ctimeMs])
  const folders = entries.flatMap(([path, entry]) => (isFolder(entry) ? path.slice(workspace.length) : []))
  appendEvent(run, { type: 'inventory', files, folders, isWhole })
}

/** Undefined if no such program has been started. With `onlyChanged` it leaves out the files that are still as they were. */
export function readInventory(run: RunHeader, onlyChanged = false): Inventory | undefined {
  const first = readEvents(run, 'inventory').find(event => event.type === 'inventory')
  const files: Inventory['files'] = new Map()
  for (const [name, ino, size, mtimeMs, otherTime] of first?.files ?? []) {
    const [path, ctimeMs] = [run.start.workspace + name, otherTime || mtimeMs]
    const entry = onlyChanged ? lstat(path) : undefined
    if (entry?.ino !== ino || entry.size !== size || entry.mtimeMs !== mtimeMs || entry.ctimeMs !== ctimeMs)
      files.set(path, { ino, size, mtimeMs, ctimeMs })
  }
  return first && { files, folders: ['', ...first.folders].map(name => run.start.workspace + name), isWhole: first.isWhole }
}
