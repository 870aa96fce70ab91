// A SQLite file and its companions are kept and put back together.
import { withCompanions } from '../policy/sqlite-files.js'
import { quietly } from '../system/builtins.js'
import { isFile, lstat, readBytes } from '../system/disk.js'

/** The first bytes of a write-ahead log and of a rollback journal: https://www.sqlite.org/fileformat.html */
const COMPANION_START = /^(?:377f068[23]|d9d505f9)/

const holdsChanges = (companion: string): boolean =>
  isFile(lstat(companion)) && COMPANION_START.test(quietly(() => readBytes(companion, 0).toString('hex', 0, 4)) ?? '')

/** The companions of these paths that are not among them, and that hold pages which SQLite would apply. */
export function gainedCompanions(paths: string[], readablePathOf = (path: string): string => path): string[] {
  const known = new Set(paths)
  return paths.flatMap(withCompanions).filter(name => !known.has(name) && holdsChanges(readablePathOf(name)))
}
