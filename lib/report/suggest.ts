import { absolute, isAbsolute, shorten } from '../policy/paths.js'
import { ruleForPath } from '../settings/escape.js'
import { type Group } from './digest.js'

/** More files than this in one folder are likely to have other names next time. */
const MANY = 12

/** The narrowest rule that permits a group's writes. */
function allowRuleFor(group: Group, cwd: string, home: string | undefined): string {
  const short = isAbsolute(group.path) ? shorten(absolute(group.path), group.project ?? cwd, home) : group.path.replace(/^(?=[~!])/, './')
  const rule = ruleForPath(short)
  return [...group.culprits.values()].some(({ op }) => op === 'mkdtemp') ? rule.replace(/XXXXXX$/, '*') : rule
}

/** Rules that together permit every write in the groups, and little else. */
export function suggestAllow(groups: Group[], cwd: string, home: string | undefined): string[] {
  const rules = new Set(
    groups
      .filter(({ kind, violation }) => kind === 'write' || (kind === 'change' && violation))
      .map(group => allowRuleFor(group, cwd, home)),
  )
  const folderOf = (rule: string): string => rule.slice(0, Math.max(0, rule.lastIndexOf('/')))
  const counts = new Map<string, number>()
  for (const rule of rules) counts.set(folderOf(rule), (counts.get(folderOf(rule)) ?? 0) + 1)
  for (const [folder, count] of counts) if (count > MANY && !['', '.', '~'].includes(folder)) rules.add(folder)
  const isCovered = (rule: string): boolean => folderOf(rule) !== '' && (rules.has(folderOf(rule)) || isCovered(folderOf(rule)))
  return [...rules].filter(rule => !isCovered(rule) && !(/-(?:wal|shm|journal)$/.test(rule) && rules.has(rule.replace(/-\w+$/, '')))).sort()
}
