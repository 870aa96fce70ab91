// Tells tests apart. Several may have one title, as those of a loop often do, and not every record shows its test's file.

import { setRecent } from '../system/recent.js'

/** The tests of one file run close together, so it is enough to remember the latest. */
const MAX_REMEMBERED = 5000

/** `key` is the same for all records of one test. `number` is 1 for the first test with a title, 2 for the second, and so on. */
interface Identity {
  key: string
  number: number
}

export class SameTitles {
  private readonly known = new Map<string, Identity>()
  /** How many tests have had each title, in each running of a file, or in each run where the file is not known. */
  private readonly counts = new Map<string, number>()

  /** A test's first record decides. A file that runs again begins at 1, and so adds no test. */
  identify(title: string, testId: string, file: string | undefined, run: string): Identity {
    const known = this.known.get(`${testId}\0${title}`)
    if (known) return known
    // An id is that of the file's running, and then a count.
    const among = [file === undefined ? run : testId.replace(/\d+$/, ''), title, file].join('\0')
    const number = setRecent(this.counts, among, (this.counts.get(among) ?? 0) + 1, MAX_REMEMBERED)
    return setRecent(this.known, `${testId}\0${title}`, { key: [title, file, number].join('\0'), number }, MAX_REMEMBERED)
  }
}
