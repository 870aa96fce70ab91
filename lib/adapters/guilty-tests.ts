// Turns the run's records into errors that a test runner shows as its own failures.
import { OwnViolations } from '../journal/own.js'
import type { Fence, TestFailures } from '../protocol/fence.js'
import { DENIED } from '../protocol/record.js'
import { printable } from '../report/escape.js'
import { describeViolation } from '../report/wording.js'
import { getOrAdd } from '../system/maps.js'
import { isDependency, pickSites, sitesIn } from '../system/sites.js'
import type { LogRecord } from '../types.js'

const MAX_LISTED = 5

/** The part of a root that matters when it is a runner's worker. */
interface WorkerRoot {
  report(): void
  end(): boolean
}

export class GuiltyTests implements TestFailures {
  private readonly own = new OwnViolations()
  /** The blocked writes that have been read so far: by their tests, and those that no failure has named yet. */
  private readonly byTest = new Map<string | undefined, LogRecord[]>()
  private readonly uncharged = new Set<LogRecord>()

  /** `workerRoot` is given if the run's root is this very worker, so that no exit status can fail the run. */
  constructor(
    private readonly fence: Fence,
    private readonly workerRoot: WorkerRoot | undefined,
  ) {}

  /** The same records fail a test again if it is retried. */
  afterTest(testId: string): Error | undefined {
    this.catchUp()
    return this.charge(this.byTest.get(testId) ?? [], 'this test')
  }

  afterFile(fileId: string): Error | undefined {
    const isOurs = (record: LogRecord): boolean => this.workerRoot !== undefined || record.testId?.startsWith(fileId) === true
    this.catchUp()
    const error = this.charge([...this.uncharged].filter(isOurs), 'a hook, an import or a test that had already ended')
    this.workerRoot?.report()
    return error
  }

  beforeWorkerEnds(): Error | undefined {
    if (!this.workerRoot) return undefined
    this.catchUp()
    this.workerRoot.end()
    return this.charge([...this.uncharged], 'a test that had already ended')
  }

  /** In audit and shadow modes a write that went ahead fails nothing. */
  private catchUp(): void {
    for (const record of this.own.readNew(this.fence.token).filter(({ action }) => action === 'blocked')) {
      getOrAdd(this.byTest, record.testId, () => []).push(record)
      this.uncharged.add(record)
    }
  }

  private charge(records: LogRecord[], who: string): Error | undefined {
    const [first] = records
    if (!first) return undefined
    for (const record of records) this.uncharged.delete(record)
    const lines = records.slice(0, MAX_LISTED).map(record => {
      const origin = who === 'this test' || record.test === undefined ? '' : `, started by "${record.test}"`
      return describeViolation(record) + printable(origin)
    })
    if (records.length > MAX_LISTED) lines.push(`  … and ${records.length - MAX_LISTED} more`)
    const error = new Error([`writefence stopped ${who} from changing what is protected:`, ...lines].join('\n'))
    // The stack is the culprit's, so that the runner shows the test's own line.
    const sites = [...sitesIn(first.stack ?? ''), ...(first.spawnedAt ?? [])].filter(site => !isDependency(site))
    error.stack = [`Error: ${error.message}`, ...pickSites(sites, 4).map(site => `    at ${printable(site)}`)].join('\n')
    return Object.assign(error, { code: DENIED })
  }
}
