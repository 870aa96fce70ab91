// How much an attempt counts for a run when it was only worked out from a command line.
import type { Attempt } from '../policy/attempt.js'
import type { Reason } from '../policy/decide.js'
import { watchesStarts } from '../protocol/run.js'
import type { Judge } from './judge.js'
import type { RunVerdict } from './run-verdict.js'
import type { Writer } from './writer.js'

/** The look at the end of a run does not reach these places. */
const UNWATCHED: Reason[] = ['home', 'outside', 'linked-package']

export function verdictsOnCommand(judge: Judge, attempt: Attempt, writer?: Writer): RunVerdict[] {
  const { run } = judge
  // The kernel layer sees the start itself. A refusal is still made here, since it gives the caller the better error.
  if (attempt.effect === 'start')
    return watchesStarts(run) && (run.mode === 'audit' || !attempt.subject.isCertain) ? [] : judge.verdictsOn(attempt, writer)
  const isFromShell = 'certainty' in attempt && attempt.certainty !== undefined
  if (run.hasKernelLayer || (isFromShell && run.programs === 'ignore')) return []
  const verdicts = judge.verdictsOn(attempt, writer)
  if (!isFromShell || run.programs === 'block') return verdicts
  return verdicts.flatMap(verdict => (UNWATCHED.includes(verdict.reason) ? { ...verdict, outcome: 'noted', mayNeedKeeping: true } : []))
}
