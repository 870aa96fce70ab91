// A program that no layer sees into makes files without entering them in the ledger. So before the first one starts, the workspace's files are listed.
// A file in that list was not made by such a program, whatever its times say later.
import { appendEvent, readEvents } from '../journal/events.js'
import { reachRunFile } from '../journal/run-files.js'
import type { InventoryEvent } from '../protocol/events.js'
import type { RunHeader } from '../protocol/run.js'
import { isFolder, list, lstat } from '../system/disk.js'
import { join } from '../system/paths.js'
import { holdsOnlyOutputs, type Inventory, type Lookups } from './owner.js'
import { keyOf, type Ownership } from './state.js'

/** How many entries the walk may visit. */
export const INVENTORY_BOUND = 20_000

/** Two processes may both take one. The first to be written counts: it was finished before either program started. */
export function takeInventory(run: RunHeader, state: Ownership, lookups: Lookups): void {
  const { workspace, isWorker } = run.start
  const file = reachRunFile(run, 'inventory')
  if (workspace === undefined || isWorker || file === undefined || lstat(file)?.size) return
  const files: InventoryEvent['files'] = []
  const queue = [workspace]
  let visited = 0
  for (const folder of queue) {
    for (const name of visited > INVENTORY_BOUND ? [] : list(folder)) {
      const path = join(folder, name)
      const entry = name === '.git' || ++visited > INVENTORY_BOUND ? undefined : lstat(path)
      if (!entry || state.made.get(keyOf(state, path))) continue
      if (!isFolder(entry)) files.push([path.slice(workspace.length), entry.ino, entry.size, entry.mtimeMs, entry.ctimeMs])
      else if (!holdsOnlyOutputs(state, path, lookups)) queue.push(path)
    }
  }
  appendEvent(run, { type: 'inventory', files, isWhole: visited <= INVENTORY_BOUND })
}

/** Undefined if no such program has been started. */
export function readInventory(run: RunHeader): Inventory | undefined {
  const first = readEvents(run, 'inventory').find(event => event.type === 'inventory')
  const files: Inventory['files'] = new Map()
  for (const [name, ino, size, mtimeMs, ctimeMs] of first?.files ?? [])
    files.set(run.start.workspace + name, { ino, size, mtimeMs, ctimeMs })
  return first && { files, isWhole: first.isWhole }
}
