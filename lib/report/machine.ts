// Writes the formats of `report` that programs read: JSON, JUnit and GitHub's annotations.
import { FORMAT_VERSION } from '../protocol/record.js'
import { isAbsolute, join, shorten } from '../system/paths.js'
import { isDependency } from '../system/sites.js'
import { causesByTest, sharedCauses } from './causes.js'
import { printable, printableJson } from './escape.js'
import type { Cause, Origin, RecordGroups } from './groups.js'
import { suggestAllow } from './suggest.js'
import {
  countOrigins,
  culpritRows,
  headline,
  originLines,
  pathRows,
  plural,
  sumOf,
  titleOf,
  warningRows,
  type Row,
  type Viewpoint,
} from './wording.js'

/** GitHub shows no more than this many annotations of one level for a step. */
const MAX_ANNOTATIONS = 10
const MAX_NAMED = 20

export function formatJson(grouped: RecordGroups, viewpoint: Viewpoint, problems: string[]): string {
  const groups = [...grouped.groups.values()]
  return printableJson(
    {
      v: FORMAT_VERSION,
      records: grouped.records,
      violations: grouped.violations,
      causes: causesByTest(grouped).map(({ culprits, groups: paths, origins: [{ test, phase, site } = {}], ...cause }) => ({
        ...cause,
        test,
        phase,
        site,
        paths: [...paths.keys()].map(({ path }) => path),
        writers: [...culprits.values()],
      })),
      groups: groups.map(({ culprits, ...group }) => ({ ...group, writers: [...culprits.values()] })),
      ungrouped: grouped.ungrouped,
      rules: [...grouped.rules.values()],
      warnings: [...grouped.warnings.values()],
      allow: suggestAllow(violationsAmong(groups), viewpoint.cwd, viewpoint.home),
      problems,
    },
    2,
  )
}

export function formatJunit(grouped: RecordGroups, viewpoint: Viewpoint): string {
  const escapeXml = (text: string): string => printable(text).replace(/[<>&"']/g, character => `&#${character.charCodeAt(0)};`)
  const items = itemsOf(grouped, causesByTest(grouped), viewpoint)
  const cases = items.map(({ name, title, details, violation, file, line }) => {
    const body = [title, ...details].map(escapeXml).join('&#10;')
    const inner = violation ? `<failure message="${escapeXml(title)}">${body}</failure>` : `<system-out>${body}</system-out>`
    const place = file ? ` file="${escapeXml(file)}"${line ? ` line="${line}"` : ''}` : ''
    return `    <testcase classname="writefence" name="${escapeXml(name)}"${place}>${inner}</testcase>`
  })
  if (cases.length === 0) cases.push('    <testcase classname="writefence" name="no violations"/>')
  const counts = `tests="${cases.length}" failures="${violationsAmong(items).length}" errors="0"`
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${counts}>`,
    `  <testsuite name="writefence" ${counts}>`,
    ...cases,
    '  </testsuite>',
    '</testsuites>',
  ].join('\n')
}

/** https://docs.github.com/actions/reference/workflows-and-actions/workflow-commands */
export function formatGithub(grouped: RecordGroups, viewpoint: Viewpoint): string {
  // In a message GitHub decodes only `%25`, `%0A` and `%0D`. In a property it also decodes `%3A` and `%2C`.
  const escapeMessage = (text: string): string => printable(text).replaceAll('%', '%25')
  const escapeProperty = (text: string): string => escapeMessage(text).replaceAll(':', '%3A').replaceAll(',', '%2C')
  const items = itemsOf(grouped, sharedCauses(grouped), viewpoint)
  return [true, false]
    .flatMap(violation => withinLimit(items.filter(item => item.violation === violation)))
    .map(({ title, details, violation, file, line }) => {
      const place = file ? `file=${escapeProperty(file)},${line ? `line=${line},` : ''}` : ''
      return `::${violation ? 'error' : 'warning'} ${place}title=writefence::${[title, ...details].map(escapeMessage).join('%0A')}`
    })
    .join('\n')
}

/** The annotations that GitHub would hide are listed in the last one that it shows. */
function withinLimit(items: Item[]): Item[] {
  const [next, ...rest] = items.slice(MAX_ANNOTATIONS - 1)
  if (!next || rest.length === 0) return items
  const details = [next, ...rest]
    .slice(0, 100)
    .map(({ title, file, line }) => (file ? `${title} at ${file}${line ? `:${line}` : ''}` : title))
  return [
    ...items.slice(0, MAX_ANNOTATIONS - 1),
    { name: '', title: `${rest.length + 1} more, which GitHub has no room to annotate:`, details, violation: next.violation },
  ]
}

interface Item {
  name: string
  title: string
  details: string[]
  violation: boolean
  /** Where to annotate, in the project's own code: the line that several tests share, or else the test's. */
  file?: string
  line?: string
}

const violationsAmong = <Entry extends { violation: boolean }>(entries: Entry[]): Entry[] => entries.filter(entry => entry.violation)
const rowText = ([label, value]: Row): string => `${label} ${value}`

function itemsOf(grouped: RecordGroups, causes: Cause[], viewpoint: Viewpoint): Item[] {
  const missing = grouped.violations - sumOf(violationsAmong(causes), 'count')
  return [
    ...causes.map(cause => causeItem(cause, viewpoint)),
    ...(missing > 0
      ? [{ name: 'other paths', title: `${plural(missing, 'more violation')} on other paths`, details: [], violation: true }]
      : []),
    ...[...grouped.warnings.values()].map(warning => ({
      name: warning.msg,
      title: warning.msg,
      details: warningRows(warning, viewpoint).map(rowText),
      violation: false,
    })),
  ]
}

function causeItem(cause: Cause, viewpoint: Viewpoint): Item {
  const rows = pathRows(cause, viewpoint).slice(0, 50)
  const [first = 'other paths', ...more] = rows.map(([path, details]) => (details ? `${path} (${details})` : path))
  const [origin] = cause.origins as [Origin]
  const isShared = cause.origins.length > 1
  const culprits = [...cause.culprits.values()]
  const sites = [isShared ? culprits[0]?.at[0] : undefined, origin.site].map(site => site && inRepository(site, cause, viewpoint))
  const site = sites.find(one => one && !isDependency(`/${one}`) && !isAbsolute(one) && !/^\[\w+\]/.test(one))
  const [, file, line] = /^(.*?)(?::(\d+):\d+)?$/s.exec(site ?? '') ?? []
  const who = isShared ? countOrigins(cause.origins) : titleOf(origin)
  return {
    // Some readers of JUnit show only one case of each name.
    name: (origin.test ?? rows[0]?.[0] ?? first) + (origin.number > 1 ? ` (${origin.number})` : ''),
    title: `${who && `${who}: `}${headline(cause, [...cause.groups.keys()])}: ${first}`,
    details: [
      ...more,
      ...culprits.flatMap(culprit => culpritRows(culprit, cause, viewpoint).map(rowText)),
      ...(isShared ? originLines(cause, MAX_NAMED, viewpoint) : []),
    ],
    violation: cause.violation,
    file,
    line,
  }
}

/** An annotation's file is relative to the checkout, which is where `report` is run. */
function inRepository(site: string, { project }: Cause, { cwd }: Viewpoint): string {
  if (isAbsolute(site) || project === undefined) return shorten(site, cwd)
  return isAbsolute(shorten(project, cwd)) ? site : shorten(join(project, site), cwd)
}
