import { passedName, type Attempt } from '../policy/attempt.js'
import { nameOf } from '../policy/decide.js'
import { DENIED } from '../protocol/record.js'
import { ruleFields } from '../report/reasons.js'
import { toJson } from '../system/builtins.js'
import { accessOf } from './actions.js'
import type { RunVerdict } from './run-verdict.js'

export interface Refusal {
  message: string
  errno: number
  code: string
  syscall: string
  path: string
  dest?: string
  rule?: string
}

/** What a refused caller is told, in any runtime. */
export function describeRefusal(attempt: Attempt, verdict: RunVerdict): Refusal {
  const syscall = attempt.op
  if (accessOf(verdict) === 'hard link') {
    const [path, dest] = [passedName(attempt, true), passedName(attempt)]
    const message = `EXDEV: cross-device link not permitted, ${syscall} '${path}' -> '${dest}'`
    return { message, errno: -18, code: 'EXDEV', syscall, path, dest }
  }
  const { rule, source } = ruleFields(verdict)
  const [path, what] = [
    nameOf(verdict.subject),
    attempt.effect === 'use' ? 'database or service' : attempt.effect === 'start' ? 'program' : 'path',
  ]
  const message = `${DENIED}: writefence protects this ${what} (rule ${toJson(rule)}, ${source}), ${syscall} '${path}'`
  return { message, errno: -13, code: DENIED, syscall, path, rule }
}
