// The formats of `report` that programs read.
import { FORMAT_VERSION } from '../journal/record.js'
import { isAbsolute, join, shorten } from '../policy/paths.js'
import { type Digest, type Group } from './digest.js'
import { plain, plainJson } from './escape.js'
import { suggestAllow } from './suggest.js'
import { culpritRows, headline, plural, ruleText, shown, warningRows, type Row, type Viewpoint } from './wording.js'

export function formatJson(digest: Digest, view: Viewpoint, problems: string[]): string {
  const groups = [...digest.groups.values()]
  return plainJson(
    {
      v: FORMAT_VERSION,
      records: digest.records,
      violations: digest.violations,
      groups: groups.map(({ culprits, ...group }) => ({ ...group, writers: [...culprits.values()] })),
      ungrouped: digest.ungrouped,
      rules: [...digest.tallies.values()],
      warnings: [...digest.warnings.values()],
      allow: suggestAllow(groups, view.cwd, view.home),
      problems,
    },
    2,
  )
}

export function formatJunit(digest: Digest, view: Viewpoint): string {
  const xml = (text: string): string => plain(text).replace(/[<>&"']/g, character => `&#${character.charCodeAt(0)};`)
  const items = itemsOf(digest, view)
  const cases = items.map(({ name, title, details, violation }) => {
    const body = [title, ...details].map(xml).join('&#10;')
    const inner = violation ? `<failure message="${xml(title)}">${body}</failure>` : `<system-out>${body}</system-out>`
    return `    <testcase classname="writefence" name="${xml(name)}">${inner}</testcase>`
  })
  if (cases.length === 0) cases.push('    <testcase classname="writefence" name="no violations"/>')
  const counts = `tests="${cases.length}" failures="${items.filter(item => item.violation).length}"`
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
export function formatGithub(digest: Digest, view: Viewpoint): string {
  const data = (text: string): string => plain(text).replaceAll('%', '%25').replaceAll('::', ':%3A')
  const property = (text: string): string => data(text).replaceAll(':', '%3A').replaceAll(',', '%2C')
  const lines = itemsOf(digest, view).map(({ title, details, violation, site }) => {
    const [, file, line] = /^(.*?)(?::(\d+):\d+)?$/s.exec(site ?? '') ?? []
    const place = file ? `file=${property(file)},${line ? `line=${line},` : ''}` : ''
    return `::${violation ? 'error' : 'warning'} ${place}title=writefence::${[title, ...details].map(data).join('%0A')}`
  })
  return lines.join('\n')
}

interface Item {
  name: string
  title: string
  details: string[]
  violation: boolean
  /** The line to annotate: the test's if it is known, else the writer's. */
  site?: string
}

const rowText = ([label, value]: Row): string => `${label} ${value}`

function itemsOf(digest: Digest, view: Viewpoint): Item[] {
  const groups = [...digest.groups.values()]
  const missing = digest.violations - groups.reduce((sum, group) => sum + (group.violation ? group.count : 0), 0)
  return [
    ...groups.map(group => groupItem(group, view)),
    ...(missing > 0
      ? [{ name: 'other paths', title: `${plural(missing, 'more violation')} on other paths`, details: [], violation: true }]
      : []),
    ...[...digest.warnings.values()].map(warning => ({
      name: warning.msg,
      title: warning.msg,
      details: warningRows(warning, view).map(rowText),
      violation: false,
    })),
  ]
}

function groupItem(group: Group, view: Viewpoint): Item {
  const name = shown(group.path, group, view)
  const culprits = [...group.culprits.values()]
  const site = culprits[0]?.spawnedAt.at(-1) ?? culprits[0]?.at.at(-1)
  return {
    name,
    title: `${headline(group.kind, group.violation, [group], 1)}: ${name}${group.rule === undefined ? '' : ` (${ruleText(group)})`}`,
    details: culprits.flatMap(culprit => culpritRows(culprit, group, view).map(rowText)),
    violation: group.violation,
    site: site && inRepository(site, group, view),
  }
}

/** An annotation's file is relative to the checkout, which is where `report` is run. */
function inRepository(site: string, { project }: Group, { cwd }: Viewpoint): string {
  if (isAbsolute(site) || project === undefined) return shorten(site, cwd)
  return isAbsolute(shorten(project, cwd)) ? site : shorten(join(project, site), cwd)
}
