// Follows what a MySQL server remembers from one command to the next, and believes it only as far as the server's answers agree.
import type { UseListener } from './reader.js'
import type { WordSplitter } from './sql-words.js'
import { RUNS_STRING, splitStatements, usesOf, type Statement } from './statements.js'

/** The first byte of an answer's packet. */
export const [OK, FAILED] = [0x00, 0xff]

/** Gets the OK packet of a statement, or nothing if that statement or one before it has failed. */
type OnOutcome = (packet: Buffer | undefined) => void

export class Session {
  /** Anything may be done in the current database. */
  isFree = false
  private database = ''
  /** With SQL_NOTES off, nothing in the answer to CREATE DATABASE IF NOT EXISTS tells whether the database was there. */
  private hasNotes = true

  constructor(private readonly listener: UseListener) {}

  logIn(name: string): void {
    this.listener.use({ scheme: 'mysql', name, action: 'read', verb: 'connect' })
    this.database = name
    this.isFree = this.listener.isFree('mysql', name)
  }

  changeDatabase(name: string): void {
    this.listener.use({ scheme: 'mysql', name, action: 'read', verb: 'USE', mayBeAbsent: true })
    this.listener.awaitAnswer(outcomesIn([this.enter(name)]))
  }

  /** Gives the splitter for the statements of one query. A query that is only being prepared changes nothing yet. */
  startQuery(isRunNow: boolean): WordSplitter {
    // A statement that fails ends the query. So what follows a plain CREATE DATABASE runs only if that has made the database.
    const made = new Set<string | undefined>()
    const outcomes: Array<OnOutcome | undefined> = []
    let count = 0
    return splitStatements('mysql', statement => {
      const mayExist = statement.action === 'create' && / IF NOT EXISTS /i.test(statement.head)
      const judged: Statement = mayExist && !this.hasNotes ? { ...statement, action: 'change' } : statement
      for (const use of usesOf('mysql', judged, this.database)) if (!made.has(use.name)) this.listener.use(use)
      if (statement.action === 'create' && !mayExist) made.add(statement.databases[0])
      const onOutcome = isRunNow ? this.follow(statement) : undefined
      if (onOutcome && outcomes.length === 0) this.listener.awaitAnswer(outcomesIn(outcomes))
      if (onOutcome) outcomes[count] = onOutcome
      count++
    })
  }

  private follow({ verb, action, head, databases: [name] }: Statement): OnOutcome | undefined {
    if (verb === 'SET' && /\bsql_notes\b/i.test(head)) this.hasNotes = false
    if (RUNS_STRING.test(head))
      this.listener.warnPartlyChecked(`${verb} runs SQL from a string, which is not read`, { scheme: 'mysql', name: this.database })
    if (name === undefined) return undefined
    if (verb === 'USE') return this.enter(name)
    // The packet counts one row. With IF NOT EXISTS, a database that was there gets a warning.
    return action === 'create'
      ? packet => packet?.[1] === 1 && packet.readUInt16LE(5) === 0 && this.listener.created('mysql', name)
      : undefined
  }

  /** A client may go on after the server has refused, and is then still in the database that it was in. */
  private enter(name: string): OnOutcome {
    const [before, wasFree] = [this.database, this.isFree]
    this.database = name
    this.isFree = this.listener.isFree('mysql', name)
    return packet => {
      if (!packet) [this.database, this.isFree] = [before, wasFree]
    }
  }
}

/** Gives each statement of a query its outcome. It stops at an answer with rows, since it can't tell where that ends. */
function outcomesIn(outcomes: Array<OnOutcome | undefined>): (answer: Buffer) => boolean {
  let next = 0
  return answer => {
    for (let at = 0; at < answer.length && next < outcomes.length; at += 4 + answer.readUIntLE(at, 3)) {
      if (answer[at + 4] === FAILED) for (const onOutcome of outcomes.slice(next).reverse()) onOutcome?.(undefined)
      if (answer[at + 4] !== OK || at + 11 > answer.length) return true
      outcomes[next++]?.(answer.subarray(at + 4))
    }
    return next >= outcomes.length
  }
}
