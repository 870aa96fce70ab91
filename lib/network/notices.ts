// What the summary and the log say about a connection, besides the verdicts on its uses.
import type { Enforcer } from '../engine/enforcer.js'
import type { Judge } from '../engine/judge.js'
import type { Writer } from '../engine/writer.js'
import type { ServiceAttempt } from '../policy/attempt.js'
import { isNamedForTests } from '../policy/names.js'
import { isUsers } from '../policy/rules.js'
import { urlOf } from '../policy/urls.js'
import { programText } from '../protocol/command-text.js'
import { CREATED_DATABASE, LEVELS } from '../protocol/record.js'

export const NOT_SEEN = 'was not checked: it is encrypted, or its bytes could not be seen'

/** Warns each run that has no rule for the connection, and may have real data behind it. `problem` completes the sentence. */
export function warnUnchecked(enforcer: Enforcer, attempt: ServiceAttempt, problem: string, writer?: Writer): void {
  const cannotJudge = (judge: Judge): boolean => {
    const { outcome, rule } = judge.verdictOn(attempt.subject, attempt)
    const hasRule = rule !== undefined && isUsers(rule)
    return judge.run.network !== 'ignore' && !hasRule && (outcome !== 'free' || judge.servers.ownerOf(attempt.peer) === 'older')
  }
  const runs = enforcer.judges.filter(cannotJudge).map(({ run }) => run)
  enforcer.warn(`a connection to ${urlOf(attempt.subject)} ${problem}. Name that under "deny" or "allow"`, runs, writer, programText)
}

/** Tells the run that the database is its own. On an older server the next run will find it there, so `init` is told too. */
export function noteCreated(enforcer: Enforcer, { subject, peer }: ServiceAttempt): void {
  const url = urlOf(subject)
  enforcer.tell({ type: 'database-created', url })
  if (isNamedForTests(subject.name ?? '')) return
  const runs = enforcer.judges.filter(judge => judge.servers.ownerOf(peer) === 'older').map(({ run }) => run)
  enforcer.recorder.notice(runs, { level: LEVELS.info, event: 'notice', op: CREATED_DATABASE, path: url, msg: `created ${url}` })
}
