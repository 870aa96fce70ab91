// A program that no layer sees into makes files without a word. So before the first one starts, the workspace's files are listed.
// A file in that list was not made by such a program, whatever its times say later.
import { writeLine } from '../journal/ledger.js'
import { LineReader } from '../journal/reader.js'
import { reachRunFile, readRunFile } from '../journal/run-files.js'
import { isFreeFolder } from '../policy/outputs.js'
import type { RunHeader } from '../protocol/run.js'
import { isFolder, list, lstat, quietly } from '../system/disk.js'
import type { Entry } from '../system/internals/calls.js'
import { join } from '../system/paths.js'
import { TrackedFiles } from '../system/tracked-files.js'

/** How many entries the walk may visit. */
export const INVENTORY_BOUND = 20_000

export type Listed = Pick<Entry, 'ino' | 'size' | 'mtimeMs' | 'ctimeMs'>

interface InventoryLine {
  files: Array<[path: string, ino: number, size: number, mtimeMs: number, ctimeMs: number]>
  isWhole: boolean
}

export interface Inventory {
  files: Map<string, Listed>
  isWhole: boolean
}

/** Two processes may both take one. The first to be written counts: it was finished before either program started. */
export function takeInventory(run: RunHeader, tracked: TrackedFiles, isMade: (path: string) => boolean): void {
  const { workspace, isWorker } = run.start
  const file = reachRunFile(run, 'inventory')
  if (workspace === undefined || isWorker || file === undefined || lstat(file)?.size) return
  const files: InventoryLine['files'] = []
  const queue = [workspace]
  let visited = 0
  for (const folder of queue) {
    for (const name of visited > INVENTORY_BOUND ? [] : list(folder)) {
      const path = join(folder, name)
      const entry = name === '.git' || ++visited > INVENTORY_BOUND ? undefined : lstat(path)
      if (!entry || isMade(path)) continue
      if (!isFolder(entry)) files.push([path.slice(workspace.length), entry.ino, entry.size, entry.mtimeMs, entry.ctimeMs])
      else if (!isFreeFolder(path, workspace, tracked)) queue.push(path)
    }
  }
  writeLine(run, 'inventory', { type: 'inventory', files, isWhole: visited <= INVENTORY_BOUND })
}

/** Undefined if no such program has been started. */
export function readInventory(run: RunHeader): Inventory | undefined {
  const lines: InventoryLine[] = []
  quietly(() => readRunFile(run, 'inventory', new LineReader<InventoryLine>(), line => lines.push(line)))
  const [first] = lines
  const files = first?.files.map(
    ([name, ino, size, mtimeMs, ctimeMs]) => [run.start.workspace + name, { ino, size, mtimeMs, ctimeMs }] as const,
  )
  return first && { files: new Map(files), isWhole: first.isWhole }
}
