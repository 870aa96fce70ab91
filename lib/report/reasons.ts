// Turns a verdict's reason into words, and the words of an older log back into a reason.
import type { DoubtReason, OthersReason, Reason, Verdict } from '../policy/decide.js'
import type { LogRecord } from '../types.js'

const WORDS: Record<OthersReason | DoubtReason | 'new-file', string> = {
  outside: 'outside the workspace',
  'older-file': 'older than the run',
  'new-file': 'new, but perhaps not made by the run',
  'older-socket': 'socket older than the run',
  'older-process': 'process older than the run',
  database: 'not named as a test database',
  maintenance: 'a maintenance database, which may only be read',
  redis: "only a local server's databases other than 0 are for tests",
  'whole-server': 'a command for the whole server',
  request: 'a request that may change a service from before the run',
  unchecked: 'could not be checked',
  'uncovered-link': 'hard link that no copy covers',
}

const BUILT_IN = 'built-in'

/** The `rule` and `source` of a record. */
export function ruleFields({ reason, rule, subject }: Pick<Verdict, 'reason' | 'rule'> & Partial<Verdict>): {
  rule: string
  source: string
} {
  const detail = subject?.kind === 'unjudged' ? subject.detail : undefined
  const text = rule?.text ?? WORDS[reason as OthersReason] + (detail === undefined ? '' : `: ${detail}`)
  return { rule: text, source: rule?.source ?? BUILT_IN }
}

/** Releases up to 0.2.0 wrote no `reason`, so for their records it is worked out from the rule's text. */
export function reasonOf({ reason, rule, source }: LogRecord): Reason | undefined {
  if (typeof reason === 'string') return reason as Reason
  if (typeof rule !== 'string') return undefined
  if (source !== BUILT_IN) return 'user'
  if (rule === '~' || rule.startsWith('${')) return 'home'
  if (rule.startsWith('linked package ')) return 'linked-package'
  return (Object.keys(WORDS) as OthersReason[]).find(key => rule.startsWith(WORDS[key])) ?? (rule === '.git' ? 'git' : 'project')
}

export function ruleText({ rule, source }: Pick<LogRecord, 'rule' | 'source'>): string {
  if (rule === undefined) return ''
  return source === BUILT_IN ? `built-in rule "${rule}"` : `rule "${rule}"${source === undefined ? '' : ` in ${source}`}`
}
