// Lists how the private copies differ from the real folders. It changes nothing.
import type { ShadowMounts } from '../protocol/run.js'
import { beginsWith, hasSameContents } from '../system/contents.js'
import { isFile, isFolder, list, lstat } from '../system/disk.js'
import { join } from '../system/paths.js'
import type { Copier } from './copy.js'
import type { RealDisk } from './real-disk.js'
import type { Difference } from './sort.js'
import { versionOf, type Touches } from './touches.js'

const TYPE_BITS = 0o170000
/** An overlay marks what was removed with a character device. Sockets die with the run. */
const NOT_FILES = [0o020000, 0o140000]

/** Folders come before what they hold, and a removal before the entry that takes its name. */
export function findDifferences(shadow: ShadowMounts, disk: RealDisk, touches: Touches, copier: Copier): Difference[] {
  const found: Difference[] = []
  const realTree = (path: string): Difference['tree'] => {
    const entry = disk.entry(path)
    return entry ? [{ path, entry }, ...(isFolder(entry) ? disk.at(path, list) : []).flatMap(name => realTree(join(path, name)))] : []
  }
  const add = (difference: Pick<Difference, 'path' | 'real' | 'copy'> & Partial<Difference>): void => {
    // Write-back runs again if a process has outlived the run, and must not repeat what it did the first time.
    if (touches.settled.get(difference.path)?.copy !== versionOf(difference.copy))
      found.push({ tree: [], onlyAttributes: false, ...difference })
  }

  const visit = (path: string, mayBeReal: boolean): void => {
    const upper = disk.upperPath(path)
    const copy = lstat(upper)
    if (!copy || NOT_FILES.includes(copy.mode & TYPE_BITS)) return
    let real = mayBeReal ? disk.entry(path) : undefined
    if (real && isFolder(real) !== isFolder(copy)) {
      if (!touches.settled.has(path)) add({ path, real, copy: undefined, tree: realTree(path) })
      real = undefined
    }
    // An overlay copies a file as soon as it is opened for writing, so many copies hold no change.
    const isSame = real !== undefined && (isFolder(real) || disk.at(path, reachable => hasSameContents(reachable, upper)))
    if (!real || !isSame || disk.at(path, reachable => copier.attributesDiffer(reachable, upper)))
      add({ path, real, copy, onlyAttributes: isSame })
    if (isFolder(copy)) visitFolder(path, real !== undefined)
  }

  const visitFolder = (folder: string, isReal: boolean): void => {
    const visible = new Set(list(folder))
    // An entry is missing from the run's view if the run removed it. One that was added from outside may be too, but was never touched.
    for (const path of (isReal ? disk.at(folder, list) : []).filter(name => !visible.has(name)).map(name => join(folder, name)))
      if (touches.firstInodes.has(path)) add({ path, real: disk.entry(path), copy: undefined, tree: realTree(path) })
    for (const name of list(disk.upperPath(folder))) if (visible.has(name)) visit(join(folder, name), isReal)
  }

  for (const { path } of shadow.copied) visitFolder(path, true)
  return found
}

/** Whether the run has only added to the end of the file. */
export function isAppended({ path, real, copy }: Difference, disk: RealDisk): boolean {
  return isFile(real) && isFile(copy) && disk.at(path, reachable => beginsWith(disk.upperPath(path), reachable))
}
