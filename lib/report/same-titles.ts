// Tells tests apart. Several may have one title, as those of a loop often do, and not every record shows its test's file.

import { setRecent } from '../system/recent.js'

/** The tests of one file run close together, so it is enough to remember the latest. */
const MAX_REMEMBERED = 5000

/** `key` is the same for all records of one test. `number` is 1 for the first test with a title, 2 for the second, and so on. */
interface Identity {
  key: string
  number: number
}

/** What one record shows of its test. If the stack does not reach the test's file, `file` is the outermost that it has. */
interface Sighting {
  title: string
  testId: string
  run: string | undefined
  file: string
  isTestFile: boolean
}

export class SameTitles {
  private readonly known = new Map<string, Identity>()
  /** How many tests have had each title, in each running of a file, or in each run where the test's file is not known. */
  private readonly counts = new Map<string, number>()

  /** A test's first record decides. A file that runs again begins at 1, and so adds no test. */
  identify({ title, testId, run, file, isTestFile }: Sighting): Identity {
    const running = [run, testId, title].join('\0')
    const known = this.known.get(running)
    if (known) return known
    // An id is that of the file's running, and then a count.
    const among = [run, isTestFile && testId.replace(/\d+$/, ''), title, file].join('\0')
    const number = setRecent(this.counts, among, (this.counts.get(among) ?? 0) + 1, MAX_REMEMBERED)
    return setRecent(this.known, running, { key: [title, file, number].join('\0'), number }, MAX_REMEMBERED)
  }
}
