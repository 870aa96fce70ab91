// Records as a log holds them, for the tests of lib/report.
import { source } from './source.mjs'

const { RecordGroups } = await source('report/groups')

export const VIEW = { cwd: '/app', home: '/home/user', brief: true }
export const BLOCKED = { v: 1, level: 50, event: 'write', action: 'blocked', op: 'open', rule: '~', source: 'built-in', project: '/app' }
export const stackAt = line => `at save (/app/lib/store.js:14:1)\nat run (/app/test/store.test.js:${line}:1)`
export const write = (path, test, line = 3) => ({ ...BLOCKED, path, test, command: 'node', stack: stackAt(line) })
export const times = (count, make) => Array.from({ length: count }, (_, n) => make(n))

/** A blocked write under one of the user's rules. */
export const denied = (path, rule, more) => ({ ...write(path), rule, source: 'a.json', reason: 'user', ...more })

export const connection = (path, reason, more) => ({ ...write(path), event: 'network', violation: true, op: 'connect', reason, ...more })

export function grouped(records) {
  const groups = new RecordGroups()
  for (const record of records) groups.add(record)
  return groups
}

export const groupsOf = records => [...grouped(records).groups.values()]
