// Tells apart the tests that have one title in one file, as those of a loop often do.

import { setRecent } from '../system/recent.js'

/** The tests of one file run close together, so it is enough to remember the latest. */
const MAX_REMEMBERED = 5000

export class SameTitles {
  private readonly numbers = new Map<string, number>()
  /** How many tests have had each title, in each running of a file. */
  private readonly counts = new Map<string, number>()

  /** Gives 1 for the first test with this title, 2 for the second, and so on. A file that runs again begins at 1, and so adds no test. */
  numberOf(title: string, testId: string): number {
    const known = this.numbers.get(testId + title)
    if (known !== undefined) return known
    // An id is that of the file's running, and then a count.
    const inFile = testId.replace(/\d+$/, '') + title
    const number = setRecent(this.counts, inFile, (this.counts.get(inFile) ?? 0) + 1, MAX_REMEMBERED)
    return setRecent(this.numbers, testId + title, number, MAX_REMEMBERED)
  }
}
