// Writes the advice about databases and services. What needs no new rule comes first, and the rule last.
import { basename } from '../system/paths.js'
import { denyRulesOf, mayBeDisposable } from './cures.js'
import { printable, quoteAll } from './escape.js'
import type { Group } from './groups.js'

const MAX_CURES = 5

/** `rulesFor` gives the list of rules that would cover some groups. */
export function serviceAdvice(groups: Group[], rulesFor: (groups: Group[]) => string): string[] {
  const cures = [...new Set(groups.map(cureFor))].slice(0, MAX_CURES)
  const [databases, others] = [groups.filter(mayBeDisposable), groups.filter(group => !mayBeDisposable(group))]
  const [isNote, denied] = [groups.every(({ violation }) => !violation), denyRulesOf(groups)]
  const rule =
    denied.length > 0
      ? `take ${quoteAll(denied)} out of "deny"`
      : `${isNote ? 'end this note' : 'permit it'} with "allow": ${rulesFor(others.length > 0 ? others : groups)}`
  const stopper = groups.every(({ reason }) => reason === 'unread-local') ? 'Its address under "deny"' : '"network": "wide"'
  return [
    ...cures,
    ...(databases.length > 0 ? [`If only the tests use it, say so with "disposable": ${rulesFor(databases)}.`] : []),
    `${isNote ? `${stopper} stops this. ` : ''}If it is meant, ${rule}.`,
    ...(denied.length === 0 && groups.some(isWholeServer)
      ? ['An "allow" for a whole server frees all of its databases, your own too.']
      : []),
  ]
}

/** In MySQL a URL with no name also stands for a connection with no database. */
const isWholeServer = ({ path, reason }: Group): boolean => reason !== 'maintenance' && /^(?!http|tcp)\w+:\/\/[^/]*$/.test(path)

function cureFor(group: Group): string {
  const { path, reason, variable } = group
  const what = variable === undefined ? 'the tests' : printable(variable)
  if (isWholeServer(group))
    return `Give the tests a server of their own${path.startsWith('redis') ? ', or use FLUSHDB in place of FLUSHALL' : ''}.`
  if (/^(?:http|tcp)/.test(path))
    return `Point ${what} at ${reason === 'env-file' ? 'a mock or at another port' : 'a server that the tests start, or at a mock'}.`
  if (path.startsWith('redis'))
    return `Point ${what} at a local Redis with a number of the tests' own, such as ${/^redis:\/\/localhost[:\d]*/.exec(path)?.[0] ?? 'redis://localhost'}/${path.endsWith('/15') ? 14 : 15}.`
  const stem = basename(path)
    .replace(/[_-]?(?<![a-z])(?:dev|development|prod|production|staging|local|test)(?![a-z])/gi, '')
    .replace(/^[_-]/, '')
  const isNamed = reason !== 'maintenance' && /\/\/.*\/./.test(path) && stem !== ''
  return `Point ${what} at a test database, such as ${printable(isNamed ? stem : 'app')}_test.`
}
