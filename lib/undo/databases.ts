// A SQLite file and its companions are kept and put back together.
import { quietly } from '../system/builtins.js'
import { isFile, lstat, readBytes } from '../system/disk.js'

/** The first bytes of a write-ahead log and of a rollback journal: https://www.sqlite.org/fileformat.html */
const COMPANION_START = /^(?:377f068[23]|d9d505f9)/

/** Whether a file really is a companion, with pages that SQLite would apply to the database beside it. */
export const holdsChanges = (companion: string): boolean =>
  isFile(lstat(companion)) && COMPANION_START.test(quietly(() => readBytes(companion, 0).toString('hex', 0, 4)) ?? '')
