// How findings are put into words, in every format.
import { absolute, shorten } from '../policy/paths.js'
import { type Culprit, type Group, type Kind, type Tally, type Warning } from './digest.js'

export interface Viewpoint {
  cwd: string
  home?: string
}

export type Row = [label: string, value: string]

const DEEDS: Record<string, string> = {
  open: 'opened for writing',
  sqlite: 'opened for writing',
  truncate: 'truncated',
  unlink: 'removed',
  rmdir: 'removed',
  rm: 'removed',
  rename: 'renamed or replaced',
  copyfile: 'copied over',
  cp: 'copied over',
  link: 'hard-linked',
  symlink: 'created',
  mkdir: 'created',
  mkdtemp: 'created',
  mknod: 'created',
  bind: 'created',
  listen: 'created',
  'ignored-file': 'changed',
}

const LONGEST_COMMAND = 100

export const plural = (count: number, one: string, many = `${one}s`): string => `${count} ${count === 1 ? one : many}`

export function headline(kind: Kind, violation: boolean, tallies: Tally[], paths: number): string {
  const count = tallies.reduce((sum, tally) => sum + tally.count, 0)
  const blocked = tallies.reduce((sum, tally) => sum + tally.blocked, 0)
  const target = paths === 1 ? 'a protected path' : 'protected paths'
  const deeds = `${plural(count, kind)} ${kind === 'read' ? 'of' : 'to'} ${target}`
  if (kind === 'ignored')
    return `note: the run changed ${plural(count, 'git-ignored file')} that ${count === 1 ? 'was' : 'were'} there before it`
  if (kind === 'outside') return `note: something outside the run changed ${plural(count, 'protected path')}`
  if (kind === 'change') return `${violation ? '' : 'warning: '}${plural(count, 'protected path')} changed with no write seen`
  if (!violation) return `note: ${deeds}, safe by accident: a test that reads real data is one feature away from corrupting it`
  if (blocked === count) return `blocked ${deeds}`
  return blocked === 0
    ? `logged ${deeds} (audit mode: ${count === 1 ? 'it' : 'they'} went ahead)`
    : `found ${deeds} (${blocked} blocked, ${count - blocked} logged)`
}

export function ruleText({ rule, source }: Pick<Tally, 'rule' | 'source'>): string {
  if (rule === undefined) return ''
  return source === 'built-in' ? `built-in rule "${rule}"` : `rule "${rule}"${source === undefined ? '' : ` in ${source}`}`
}

/** A path that the digest holds relative to its project is shown relative to the reader's folder, if the two are related. */
export function shown(path: string, group: Pick<Group, 'project'>, { cwd, home }: Viewpoint): string {
  const related = group.project !== undefined && shorten(cwd, group.project) !== cwd
  return shorten(related ? absolute(group.project ?? '', path) : path, cwd, home)
}

export function culpritRows(culprit: Culprit, group: Group, view: Viewpoint): Row[] {
  const site = (text: string): string => shown(text.replace(/(:\d+):\d+$/, '$1'), group, view)
  const { op = 'written', command, through, ancestry = [] } = culprit
  if (command === undefined && culprit.at.length === 0)
    return group.kind === 'write' || group.kind === 'read' ? [] : [[op, 'while the run was going']]
  const [at, ...callers] = culprit.at.map(site)
  const deed = group.kind === 'read' ? 'read' : Object.hasOwn(DEEDS, op) ? DEEDS[op] : `changed (${op})`
  const rows: Row[] = [[`${deed} by`, [clip(command ?? ''), at && `at ${at}`].filter(Boolean).join('   ')]]
  rows.push(...callers.map((caller): Row => ['called from', caller]))
  if (through) rows.push(['reached through', through.map(site).join(' -> ')])
  // From the nearest Node up, the spawning lines say it better.
  const nearestNode = culprit.spawnedAt.length > 0 ? ancestry.findIndex(parent => /^(?:\S*\/)?node\s/.test(parent)) : -1
  rows.push(...ancestry.slice(0, nearestNode < 0 ? 3 : nearestNode).map((parent): Row => ['child of', clip(parent)]))
  return [...rows, ...culprit.spawnedAt.map((spawn): Row => ['spawned at', site(spawn)])]
}

export function warningRows({ command, spawnedAt }: Warning, view: Viewpoint): Row[] {
  const rows = spawnedAt.map((site): Row => ['spawned at', shorten(site.replace(/(:\d+):\d+$/, '$1'), view.cwd, view.home)])
  return command === undefined ? rows : [['command', clip(command)], ...rows]
}

/** Keeps both ends: a runner's command line often ends with the test file. */
export function clip(text: string): string {
  return text.length > LONGEST_COMMAND ? `${text.slice(0, LONGEST_COMMAND / 2)}…${text.slice(-LONGEST_COMMAND / 2)}` : text
}
