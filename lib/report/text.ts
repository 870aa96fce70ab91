// Writes the summary at the end of a run, and `report`'s text format.
import { shorten } from '../system/paths.js'
import { firstFew } from '../system/text.js'
import { adviceFor, type AdviceOptions } from './advice.js'
import { originsOf, sharedCauses } from './causes.js'
import { printable } from './escape.js'
import type { Cause, Counts, Kind, Origin, RecordGroups, RuleCounts } from './groups.js'
import { ruleText } from './reasons.js'
import {
  countOrigins,
  culpritRows,
  headline,
  originLines,
  pathRows,
  plural,
  siteOf,
  sumOf,
  titleOf,
  warningRows,
  type Row,
} from './wording.js'

export interface TextOptions extends AdviceOptions {
  colour: boolean
  /** The files that the run has changed, and that `writefence undo` can put back. */
  keptFiles?: string[]
  /** The paths of the records that were printed while the run was going. */
  printedAbove?: string[]
  /** A settings file that has changed since the run began. */
  changedSettings?: string | undefined
}

const SECTIONS: Array<[Kind, violation: boolean]> = [
  ['write', true],
  ['network', true],
  ['program', true],
  ['leftover', true],
  ['read', true],
  ['change', true],
  ['change', false],
  ['network', false],
  ['program', false],
  ['read', false],
  ['ignored', false],
  ['unprotected', false],
  ['outside', false],
  ['leftover', false],
]
const BRIEF = { lines: 44, noticeLines: 12, paths: 10, culprits: 3, origins: 5, rules: 5, warnings: 5 }
const FULL = { lines: 2000, noticeLines: 500, paths: 100, culprits: 5, origins: 200, rules: 100, warnings: 200 }
const LABEL_WIDTH = 24

/** The text is empty if there is nothing to report. */
export function formatText(grouped: RecordGroups, options: TextOptions): string {
  const causes = sharedCauses(grouped)
  const sections = SECTIONS.map(([kind, violation]) => sectionLines(grouped, causes, kind, violation, options))
  const { printedAbove = [], changedSettings, cwd } = options
  const above =
    printedAbove.length === 0 ? [] : [titleLine(`reported earlier in this run: ${printable(firstFew(printedAbove, 5))}`, true, options)]
  const parts = [...sections, above, warningLines(grouped, options), undoLines(grouped, options)].filter(lines => lines.length > 0)
  if (changedSettings !== undefined && grouped.rules.size > 0)
    parts.push([
      titleLine(`${printable(shorten(changedSettings, cwd))} has changed. Restart the run to use the new settings`, false, options),
    ])
  return parts.map(lines => `${lines.join('\n')}\n`).join('\n')
}

function sectionLines(grouped: RecordGroups, all: Cause[], kind: Kind, violation: boolean, options: TextOptions): string[] {
  const inSection = <Item extends Counts>(items: Iterable<Item>): Item[] =>
    [...items].filter(item => item.kind === kind && item.violation === violation)
  const [rules, groups, causes] = [inSection(grouped.rules.values()), inSection(grouped.groups.values()), inSection(all)]
  if (rules.length === 0) return []
  const limits = options.brief ? BRIEF : FULL
  const origins = originsOf(causes)
  const isWorthCounting = violation && kind !== 'change' && (origins.length > 1 || origins[0]?.test !== undefined)
  const isCountShort = sumOf(causes, 'count') < sumOf(rules, 'count')
  const from = isWorthCounting ? ` from ${isCountShort ? 'at least ' : ''}${countOrigins(origins)}` : ''
  const total = { kind, violation, count: sumOf(rules, 'count'), blocked: sumOf(rules, 'blocked'), shadowed: sumOf(rules, 'shadowed') }
  const lines = [titleLine(headline(total, groups).replace(/(?= \()|$/, from), violation, options)]
  const listed: Cause[] = []
  for (const cause of interleaveByRule(causes)) {
    if (lines.length > (violation ? limits.lines : limits.noticeLines)) break
    lines.push('', ...causeLines(cause, limits, options))
    listed.push(cause)
  }
  const rest = unlistedCounts(rules, listed)
  if (rest.length > 0) lines.push('')
  for (const [rule, count] of rest.slice(0, limits.rules)) lines.push(`  … and ${count} more ${printable(rule && `under ${rule}`)}`)
  if (rest.length > limits.rules) lines.push(`  … and more under ${plural(rest.length - limits.rules, 'other rule')}`)
  if (rest.length > 0 && options.brief) lines.push('  To see them all, set "log" and read it with `writefence report`.')
  return [...lines, '', ...adviceFor(grouped, kind, groups, options).map(line => `  ${line}`)]
}

/** Each rule's first cause comes before any rule's second, so that one busy folder doesn't hide the rest. */
function interleaveByRule(causes: Cause[]): Cause[] {
  const counts = new Map<string | undefined, number>()
  const ranked = causes.map(cause => {
    const rule = cause.groups.keys().next().value?.rule
    return { cause, rank: counts.set(rule, (counts.get(rule) ?? 0) + 1).get(rule) ?? 0 }
  })
  return ranked.sort((a, b) => a.rank - b.rank).map(({ cause }) => cause)
}

function causeLines(cause: Cause, limits: typeof BRIEF, options: TextOptions): string[] {
  const [origin] = cause.origins as [Origin]
  const isShared = cause.origins.length > 1
  const heading = isShared ? '' : titleOf(origin)
  const indent = heading ? '    ' : '  '
  const paths = pathRows(cause, options)
  const culprits = [...cause.culprits.values()].slice(0, limits.culprits)
  const others = cause.count - sumOf(culprits, 'count')
  return [
    ...(heading ? [`  ${paint(printable(heading), 1, options)}   ${printable(siteOf(origin, cause, options))}`.trimEnd()] : []),
    ...paths
      .slice(0, limits.paths)
      .map(([name, details]) => `${indent}${paint(printable(name), heading ? 0 : 1, options)}${details && `  (${printable(details)})`}`),
    ...(paths.length > limits.paths ? [`${indent}… and ${paths.length - limits.paths} more`] : []),
    ...withoutRepeatedOrigins(culprits.map(culprit => culpritRows(culprit, cause, options).map(rowLine))),
    ...(others > 0 ? [`    … and ${others} more from elsewhere`] : []),
    ...(isShared ? originLines(cause, limits.origins, options).map(line => `    ${printable(line)}`) : []),
  ]
}

/** An atomic write is several calls from one place. The lines that name that place are printed once, after the last call. */
function withoutRepeatedOrigins(writers: string[][]): string[] {
  const originOf = (lines: string[] | undefined): string | undefined => lines?.slice(1).join('\n')
  return writers.flatMap((lines, index) => (originOf(lines) === originOf(writers[index + 1]) ? lines.slice(0, 1) : lines))
}

const rowLine = ([label, value]: Row): string => `    ${printable(label).padEnd(LABEL_WIDTH - 1)} ${printable(value)}`

/** How many records under each rule the listed causes leave out. */
function unlistedCounts(rules: RuleCounts[], listed: Cause[]): Array<[rule: string, count: number]> {
  const counts = new Map<string, number>()
  for (const [group, count] of listed.flatMap(cause => [...cause.groups]))
    counts.set(ruleText(group), (counts.get(ruleText(group)) ?? 0) + count)
  const unlisted = (rule: RuleCounts): number => rule.count - (counts.get(ruleText(rule)) ?? 0)
  return rules.filter(rule => unlisted(rule) > 0).map(rule => [ruleText(rule), unlisted(rule)])
}

function warningLines(grouped: RecordGroups, options: TextOptions): string[] {
  // Warnings about the run itself come before those about a command.
  const all = [...grouped.warnings.values()].sort((a, b) => Number(a.command !== undefined) - Number(b.command !== undefined))
  const listed = all.slice(0, (options.brief ? BRIEF : FULL).warnings)
  const lines = listed.flatMap(warning => [
    titleLine(`warning: ${printable(warning.msg)}`, false, options),
    ...warningRows(warning, options).map(rowLine),
  ])
  const more = all.length - listed.length + grouped.unlistedWarnings
  return more > 0 ? [...lines, `  … and ${plural(more, 'more warning')}`] : lines
}

/** A run whose changes were all meant prints nothing, so the offer comes only with a summary that lists a path. */
function undoLines(grouped: RecordGroups, options: TextOptions): string[] {
  const { keptFiles = [], printedAbove, cwd, home } = options
  if (keptFiles.length === 0 || (grouped.rules.size === 0 && !printedAbove?.length)) return []
  const names = firstFew(
    keptFiles.map(path => shorten(path, cwd, home)),
    3,
  )
  return [
    titleLine(
      `\`writefence undo\` puts back ${plural(keptFiles.length, 'older file')} that changed on the disk: ${printable(names)}`,
      false,
      options,
    ),
  ]
}

const titleLine = (text: string, violation: boolean, options: TextOptions): string =>
  paint(`writefence: ${text}`, violation ? 31 : 33, options)
const paint = (text: string, code: number, { colour }: TextOptions): string =>
  colour && code !== 0 ? `\u001b[${code}m${text}\u001b[0m` : text
