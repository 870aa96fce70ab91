// Turns a verdict's reason into words, and the words of an older log back into a reason.
import type { DoubtReason, OthersReason, Reason, Verdict } from '../policy/decide.js'
import type { LogRecord } from '../types.js'

const WORDS: Record<OthersReason | DoubtReason | 'new-file', string> = {
  outside: 'outside the workspace',
  'older-file': 'older than the run',
  'new-file': 'new, but perhaps not made by the run',
  'older-socket': 'socket older than the run',
  'older-process': 'process older than the run',
  program: 'changes the machine or the desktop',
  'possible-program': 'changes the machine or the desktop, if its shell line comes to it',
  database: 'not named as a test database',
  maintenance: 'a maintenance database, which may only be read',
  redis: "only a local server's databases other than 0 are for tests",
  'whole-server': 'a command for the whole server',
  request: 'a request that may change a service from before the run',
  'real-name': 'named as real data, and a new server may be a tunnel or a container with old data',
  'default-name': 'a remote database that is called just "test", which is a driver\'s default',
  'others-server': 'a server that the run did not start',
  unread: 'traffic to a remote host that writefence cannot read',
  'unread-local': 'not checked, since writefence cannot read this traffic',
  unchecked: 'could not be checked',
  'uncovered-link': 'hard link that no copy covers',
}

const FREE_WORDS: Partial<Record<Reason, string>> = {
  'for-tests': 'it is named for tests',
  harmless: 'it changes nothing',
  'own-server': 'the run started its server',
  made: 'the run created it',
}

/** Why a database or a service is protected, pointed out or free. */
export function whyOfService(verdict: Verdict): string {
  const { reason, rule, outcome } = verdict
  if (reason === 'env-file') return `${rule?.text} in ${rule?.source} names it`
  if (reason === 'test-variable') return `only a test variable names it: ${rule?.text}${rule?.source ? ` in ${rule.source}` : ''}`
  if (rule) return `${reason === 'disposable' ? 'disposable ' : ''}${ruleText(ruleFields(verdict))}`
  return outcome === 'free' ? (FREE_WORDS[reason] ?? 'no rule covers it') : ruleText(ruleFields(verdict))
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
  // A leftover breaks no rule, so its words have no source.
  return source === undefined ? rule : source === BUILT_IN ? `built-in rule "${rule}"` : `rule "${rule}" in ${source}`
}
