// The summary at the end of a run, and `report`'s text format.
import { type Digest, type Group, type Kind, type Tally } from './digest.js'
import { plain, plainJson } from './escape.js'
import { suggestAllow } from './suggest.js'
import { clip, culpritRows, headline, plural, ruleText, shown, warningRows, type Row, type Viewpoint } from './wording.js'

export interface TextOptions extends Viewpoint {
  /** Keep to a screen or two. */
  brief: boolean
  colour: boolean
}

const SECTIONS: Array<[Kind, violation: boolean]> = [
  ['write', true],
  ['read', true],
  ['change', true],
  ['change', false],
  ['read', false],
  ['ignored', false],
  ['outside', false],
]
const BRIEF = { lines: 44, noticeLines: 14, culprits: 3, rules: 5, warnings: 5 }
const FULL = { lines: 2000, noticeLines: 500, culprits: 5, rules: 100, warnings: 200 }
const LABEL_WIDTH = 24

/** Empty if there is nothing to report. */
export function formatText(digest: Digest, options: TextOptions): string {
  const sections = SECTIONS.map(([kind, violation]) => section(digest, kind, violation, options))
  return [...sections, warnings(digest, options)]
    .filter(lines => lines.length > 0)
    .map(lines => `${lines.join('\n')}\n`)
    .join('\n')
}

function section(digest: Digest, kind: Kind, violation: boolean, options: TextOptions): string[] {
  const belongs = (item: Group | Tally): boolean => item.kind === kind && item.violation === violation
  const tallies = [...digest.tallies.values()].filter(belongs)
  if (tallies.length === 0) return []
  const groups = [...digest.groups.values()].filter(belongs)
  const room = options.brief ? BRIEF : FULL
  const lines = [title(headline(kind, violation, tallies, groups.length), violation, options)]
  const listed: Group[] = []
  for (const group of byTurns(groups)) {
    if (lines.length > (violation ? room.lines : room.noticeLines)) break
    lines.push('', ...groupLines(group, room.culprits, options))
    listed.push(group)
  }
  const rest = remainder(tallies, listed)
  if (rest.length > 0)
    lines.push(
      '',
      ...rest.slice(0, room.rules).map(([tally, count]) => `  … and ${count} more ${plain(ruleText(tally) && `under ${ruleText(tally)}`)}`),
    )
  if (rest.length > room.rules) lines.push(`  … and more under ${plural(rest.length - room.rules, 'other rule')}`)
  if (rest.length > 0 && options.brief) lines.push('  To see them all, set "log" and read it with `writefence report`.')
  return [...lines, '', ...advice(digest, kind, listed, options).map(line => `  ${line}`)]
}

/** Each rule's first path before any rule's second, so that one busy folder doesn't hide the rest. */
function byTurns(groups: Group[]): Group[] {
  const turns = new Map<string | undefined, number>()
  const ranked = groups.map(group => ({ group, turn: turns.set(group.rule, (turns.get(group.rule) ?? 0) + 1).get(group.rule) ?? 0 }))
  return ranked.sort((a, b) => a.turn - b.turn).map(({ group }) => group)
}

function groupLines(group: Group, maxCulprits: number, options: TextOptions): string[] {
  const details = [ruleText(group), group.count > 1 ? `${group.count} times` : ''].filter(Boolean).join(', ')
  const culprits = [...group.culprits.values()].slice(0, maxCulprits)
  const others = group.count - culprits.reduce((sum, culprit) => sum + culprit.count, 0)
  return [
    `  ${paint(plain(shown(group.path, group, options)), 1, options)}${details && `  (${plain(details)})`}`,
    ...culprits.flatMap(culprit => culpritRows(culprit, group, options).map(rowLine)),
    ...(others > 0 ? [`    … and ${others} more from elsewhere`] : []),
  ]
}

const rowLine = ([label, value]: Row): string => `    ${plain(label).padEnd(LABEL_WIDTH - 1)} ${plain(value)}`

function remainder(tallies: Tally[], listed: Group[]): Array<[Tally, number]> {
  return tallies.flatMap(tally => {
    const shownCount = listed
      .filter(({ rule, source }) => rule === tally.rule && source === tally.source)
      .reduce((sum, group) => sum + group.count, 0)
    return tally.count > shownCount ? [[tally, tally.count - shownCount] as [Tally, number]] : []
  })
}

function advice(digest: Digest, kind: Kind, groups: Group[], { cwd, home }: TextOptions): string[] {
  const rules = (chosen: Group[]): string =>
    `[${suggestAllow(chosen, cwd, home)
      .slice(0, 3)
      .map(rule => plainJson(rule))
      .join(', ')}]`
  switch (kind) {
    case 'write':
      return [`Point the code at a copy with "redirect", or permit the write with "allow": ${rules(groups)}.`]
    case 'read':
      return ['Give the tests a private copy with "redirect", or a fixture of their own.']
    case 'ignored':
      return [
        `If it is live data, block such writes with "deny": ${rules(groups.map(group => ({ ...group, kind: 'write' })))}. If not, "allow" ends this note.`,
      ]
    case 'outside':
      return ['The kernel layer saw every process of the run, and none of them did this.']
    case 'change':
      return [
        ...unseenPrograms(digest),
        'On Linux, `writefence run -- COMMAND` blocks such writes and names the writer.',
        'If a live app writes the same file, stop it during the tests or set "verify": "warn".',
      ]
  }
}

function unseenPrograms({ unseen }: Digest): string[] {
  if (unseen.size === 0) return ["No program ran out of the hook's sight: the writer was a native addon, or outside the run."]
  // Those that the user's own code started are the likelier, and a package manager's shell is always there.
  const programs = [...unseen.values()].sort((a, b) => Math.sign(b.spawnedAt.length) - Math.sign(a.spawnedAt.length))
  const lines = programs
    .slice(0, 8)
    .map(
      ({ command = '', spawnedAt }) =>
        `  ${plain(clip(command))}${spawnedAt.map(site => `   at ${plain(site.replace(/(:\d+):\d+$/, '$1'))}`).join('')}`,
    )
  return [
    "These programs ran, and the hook can't see what they write:",
    ...lines,
    ...(programs.length > 8 ? [`  … and ${programs.length - 8} more`] : []),
  ]
}

function warnings(digest: Digest, options: TextOptions): string[] {
  // Those about the run itself come before those about a command.
  const all = [...digest.warnings.values()].sort((a, b) => Number(a.command !== undefined) - Number(b.command !== undefined))
  const room = (options.brief ? BRIEF : FULL).warnings
  const lines = all
    .slice(0, room)
    .flatMap(warning => [title(`warning: ${plain(warning.msg)}`, false, options), ...warningRows(warning, options).map(rowLine)])
  return all.length > room ? [...lines, `  … and ${plural(all.length - room, 'more warning')}`] : lines
}

const title = (text: string, violation: boolean, options: TextOptions): string => paint(`writefence: ${text}`, violation ? 31 : 33, options)
const paint = (text: string, code: number, { colour }: TextOptions): string => (colour ? `\u001b[${code}m${text}\u001b[0m` : text)
