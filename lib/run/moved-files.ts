// A test may move one of the user's files into the scratch home, or into a redirected copy. It must not be removed with them.
import { readEvents } from '../journal/events.js'
import { isSurelyOlderThan } from '../ownership/age.js'
import type { RunHeader } from '../protocol/run.js'
import { quietly } from '../system/builtins.js'
import { isFile, isFolder, list, lstat, pathsInside } from '../system/disk.js'
import { calls } from '../system/internals/calls.js'
import { join } from '../system/paths.js'
import { firstFew } from '../system/text.js'

const KEPT = 'holds-older-files'
const MAX_NAMED = 5

export const holdsOlderFiles = (runFolder: string): boolean => lstat(join(runFolder, KEPT)) !== undefined

/** Finds such files, and marks the folder so that nobody removes it. One that came as a copy is new, so with `takesAll` each file counts. */
export function saveMovedFiles(runFolder: string, lowersBirth: boolean, takesAll = false): string[] {
  const start = { started: lstat(runFolder)?.birthtimeMs ?? 0, lowersBirth }
  const olderIn = (path: string): string[] => {
    const entry = lstat(path)
    if (isFolder(entry)) return pathsInside(path).flatMap(olderIn)
    return isFile(entry) && entry.nlink === 1 && (takesAll || isSurelyOlderThan(entry, start)) ? [path] : []
  }
  const found = list(runFolder).flatMap(name => (name === 'home' || name.startsWith('copy-') ? olderIn(join(runFolder, name)) : []))
  if (found.length > 0) quietly(() => calls.mkdir(join(runFolder, KEPT), 0o700))
  return found
}

export const changedOlderPaths = (run: RunHeader): string[] =>
  readEvents(run, 'ledger').flatMap(event => (event.type === 'changed-older' ? event.path : []))

/** `notKept` are the changed files that `writefence undo` can't put back. If one is gone, its only copy may be in the run's folder. */
export function movedFileWarnings(run: RunHeader, notKept: string[]): string[] {
  if (run.redirects.length === 0) return []
  const takesAll = notKept.some(path => !lstat(path))
  const found = saveMovedFiles(run.folder, run.start.lowersBirth, takesAll)
  const msg = `files from before the run ${takesAll ? 'may have been' : 'were'} moved into its private folder, which is therefore kept. Move them back, and remove ${run.folder}: ${firstFew(found, MAX_NAMED)}`
  return found.length === 0 ? [] : [msg]
}
