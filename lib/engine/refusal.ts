import type { Attempt, Finding } from '../policy/attempt.js'
import { isUrl } from '../policy/urls.js'
import { DENIED } from '../protocol/record.js'
import { ruleFields } from '../report/reasons.js'
import { toJson } from '../system/intrinsics.js'

export interface Refusal {
  message: string
  errno: number
  code: string
  syscall: string
  path: string | undefined
  dest?: string
  rule?: string
}

/** What a refused caller is told, in any runtime. */
export function describeRefusal({ op, path, from }: Attempt, finding: Finding): Refusal {
  if (finding.kind === 'hard link')
    return {
      message: `EXDEV: cross-device link not permitted, ${op} '${from}' -> '${path}'`,
      errno: -18,
      code: 'EXDEV',
      syscall: op,
      path: from,
      dest: path,
    }
  const { rule, source } = ruleFields(finding)
  const message = `${DENIED}: writefence protects this ${isUrl(finding.path) ? 'database or service' : 'path'} (rule ${toJson(rule)}, ${source}), ${op} '${finding.path}'`
  return { message, errno: -13, code: DENIED, syscall: op, path: finding.path, rule }
}
