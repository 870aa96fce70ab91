// The summary at the end of a run, and `report`'s text format.
import { adviceFor } from './advice.js'
import type { Circumstances } from './cures.js'
import { plain } from './escape.js'
import type { Cause, Kind, RecordGroups, Tally } from './groups.js'
import { ruleText } from './reasons.js'
import { culpritRows, headline, pathRows, plural, siteOf, sumOf, titleOf, warningRows, type Reader, type Row } from './wording.js'

export interface TextOptions extends Reader, Partial<Circumstances> {
  /** Keep to a screen or two. */
  brief: boolean
  colour: boolean
}

const SECTIONS: Array<[Kind, violation: boolean]> = [
  ['write', true],
  ['network', true],
  ['read', true],
  ['change', true],
  ['change', false],
  ['network', false],
  ['read', false],
  ['ignored', false],
  ['unprotected', false],
  ['outside', false],
]
const BRIEF = { lines: 44, noticeLines: 12, paths: 10, culprits: 3, rules: 5, warnings: 5 }
const FULL = { lines: 2000, noticeLines: 500, paths: 100, culprits: 5, rules: 100, warnings: 200 }
const LABEL_WIDTH = 24

/** Empty if there is nothing to report. */
export function formatText(grouped: RecordGroups, options: TextOptions): string {
  const sections = SECTIONS.map(([kind, violation]) => section(grouped, kind, violation, options))
  return [...sections, warnings(grouped, options)]
    .filter(lines => lines.length > 0)
    .map(lines => `${lines.join('\n')}\n`)
    .join('\n')
}

function section(grouped: RecordGroups, kind: Kind, violation: boolean, options: TextOptions): string[] {
  const belonging = <Item extends Tally | Cause>(items: Map<string, Item>): Item[] =>
    [...items.values()].filter(item => item.kind === kind && item.violation === violation)
  const [tallies, groups, causes] = [belonging(grouped.tallies), belonging(grouped.groups), belonging(grouped.causes)]
  if (tallies.length === 0) return []
  const room = options.brief ? BRIEF : FULL
  const tests = new Set(causes.map(({ test }) => test))
  const from =
    (kind === 'write' || (kind === 'network' && violation)) && !tests.has(undefined) && tests.size > 0
      ? ` from ${plural(tests.size, 'test')}`
      : ''
  const lines = [title(headline(kind, violation, tallies, groups).replace(/(?= \()|$/, from), violation, options)]
  const listed: Cause[] = []
  for (const cause of byTurns(causes)) {
    if (lines.length > (violation ? room.lines : room.noticeLines)) break
    lines.push('', ...causeLines(cause, room, options))
    listed.push(cause)
  }
  const rest = remainder(tallies, listed)
  if (rest.length > 0)
    lines.push(
      '',
      ...rest.slice(0, room.rules).map(([tally, count]) => `  … and ${count} more ${plain(ruleText(tally) && `under ${ruleText(tally)}`)}`),
    )
  if (rest.length > room.rules) lines.push(`  … and more under ${plural(rest.length - room.rules, 'other rule')}`)
  if (rest.length > 0 && options.brief) lines.push('  To see them all, set "log" and read it with `writefence report`.')
  return [...lines, '', ...adviceFor(grouped, kind, groups, options).map(line => `  ${line}`)]
}

/** Each rule's first cause comes before any rule's second, so that one busy folder doesn't hide the rest. */
function byTurns(causes: Cause[]): Cause[] {
  const turns = new Map<string | undefined, number>()
  const ranked = causes.map(cause => {
    const rule = cause.groups.keys().next().value?.rule
    return { cause, turn: turns.set(rule, (turns.get(rule) ?? 0) + 1).get(rule) ?? 0 }
  })
  return ranked.sort((a, b) => a.turn - b.turn).map(({ cause }) => cause)
}

function causeLines(cause: Cause, room: typeof BRIEF, options: TextOptions): string[] {
  const heading = titleOf(cause)
  const indent = heading ? '    ' : '  '
  const paths = pathRows(cause, options)
  const culprits = [...cause.culprits.values()].slice(0, room.culprits)
  const others = cause.count - sumOf(culprits, 'count')
  return [
    ...(heading ? [`  ${paint(plain(heading), 1, options)}   ${plain(siteOf(cause, options))}`.trimEnd()] : []),
    ...paths
      .slice(0, room.paths)
      .map(([name, details]) => `${indent}${paint(plain(name), heading ? 0 : 1, options)}${details && `  (${plain(details)})`}`),
    ...(paths.length > room.paths ? [`${indent}… and ${paths.length - room.paths} more`] : []),
    ...withSharedOrigins(culprits.map(culprit => culpritRows(culprit, cause, options).map(rowLine))),
    ...(others > 0 ? [`    … and ${others} more from elsewhere`] : []),
  ]
}

/** An atomic write is several calls from one place. The lines that say where they came from stand once, after the last of them. */
function withSharedOrigins(writers: string[][]): string[] {
  const originOf = (lines: string[] | undefined): string | undefined => lines?.slice(1).join('\n')
  return writers.flatMap((lines, index) => (originOf(lines) === originOf(writers[index + 1]) ? lines.slice(0, 1) : lines))
}

const rowLine = ([label, value]: Row): string => `    ${plain(label).padEnd(LABEL_WIDTH - 1)} ${plain(value)}`

/** How many records under each rule the listed causes leave out. */
function remainder(tallies: Tally[], listed: Cause[]): Array<[Tally, number]> {
  const counts = new Map<string, number>()
  for (const [group, count] of listed.flatMap(cause => [...cause.groups]))
    counts.set(ruleText(group), (counts.get(ruleText(group)) ?? 0) + count)
  return tallies.map((tally): [Tally, number] => [tally, tally.count - (counts.get(ruleText(tally)) ?? 0)]).filter(([, count]) => count > 0)
}

function warnings(grouped: RecordGroups, options: TextOptions): string[] {
  // Those about the run itself come before those about a command.
  const all = [...grouped.warnings.values()].sort((a, b) => Number(a.command !== undefined) - Number(b.command !== undefined))
  const listed = all.slice(0, (options.brief ? BRIEF : FULL).warnings)
  const lines = listed.flatMap(warning => [
    title(`warning: ${plain(warning.msg)}`, false, options),
    ...warningRows(warning, options).map(rowLine),
  ])
  const more = all.length - listed.length + grouped.unlistedWarnings
  return more > 0 ? [...lines, `  … and ${plural(more, 'more warning')}`] : lines
}

const title = (text: string, violation: boolean, options: TextOptions): string => paint(`writefence: ${text}`, violation ? 31 : 33, options)
const paint = (text: string, code: number, { colour }: TextOptions): string =>
  colour && code !== 0 ? `\u001b[${code}m${text}\u001b[0m` : text
