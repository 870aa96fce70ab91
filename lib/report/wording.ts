// Puts grouped records into words, for every format.
import { isUrl } from '../policy/urls.js'
import { groupBy, indexBy } from '../system/maps.js'
import { absolute, basename, dirname, isWithin, join, shorten, upwards } from '../system/paths.js'
import { withoutColumn } from '../system/sites.js'
import type { LogRecord } from '../types.js'
import type { Culprit } from './culprit.js'
import { isSocketOrProcess } from './cures.js'
import { printable } from './escape.js'
import type { Cause, Counts, Group, Origin, Warning } from './groups.js'
import { ruleText } from './reasons.js'

/** The user's working folder and home, which decide how paths are displayed. */
export interface Viewpoint {
  cwd: string
  home?: string
}

export type Row = [label: string, value: string]
type NamedGroup = { group: Group; name: string }

const VERBS: Record<string, string> = {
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
  connect: 'connected to',
  kill: 'signalled',
  git: 'changed with git',
  spawn: 'started',
  mv: 'renamed or replaced',
  ln: 'created',
  touch: 'touched',
  tee: 'opened for writing',
  sed: 'rewritten',
  left: 'made',
  'ignored-file': 'changed',
}

const PHASES: Record<string, string> = { hook: 'in a hook', import: 'while a file was being imported' }
const LONGEST_COMMAND = 100
/** More paths than this in one folder are shown as the folder. */
const FEW_PATHS = 3
const MAX_FOLDER_ROWS = 8

export const plural = (count: number, one: string, many = `${one}s`): string => `${count} ${count === 1 ? one : many}`

export const sumOf = <Key extends string>(items: Array<Record<Key, number>>, key: Key): number =>
  items.reduce((sum, item) => sum + item[key], 0)

/** `groups` are the paths that the counts are about. */
export function headline({ kind, violation, count, blocked, shadowed }: Counts, groups: Group[]): string {
  const target = groups.length === 1 ? 'a protected path' : 'protected paths'
  const services = groups.filter(({ path }) => /^(?:http|tcp)/.test(path)).length
  const thing = services === 0 ? 'database' : services === groups.length ? 'service' : 'database or service'
  if (kind === 'network' && !violation)
    return `note: the run used ${plural(groups.length, thing, thing.replace(/\w{7,}/g, '$&s'))} that may hold real data`
  if (kind === 'program' && !violation)
    return `note: the run started ${plural(groups.length, 'program')} that may change the machine or the desktop`
  if (kind === 'leftover') return `${violation ? '' : 'note: '}the run left things behind`
  const attempts =
    kind === 'program'
      ? `${plural(count, 'start')} of a protected program`
      : kind === 'network'
        ? `${plural(count, 'use')} of a protected ${thing}`
        : groups.some(isSocketOrProcess)
          ? `${plural(count, 'attempt')} on what is protected`
          : `${plural(count, kind)} ${kind === 'read' ? 'of' : 'to'} ${target}`
  if (kind === 'ignored')
    return `note: the run changed ${plural(count, 'git-ignored file')} that ${count === 1 ? 'was' : 'were'} there before it`
  if (kind === 'unprotected')
    return `note: the run touched ${plural(count, 'thing')} that it ${groups.some(({ reason }) => reason === 'new-file') ? 'may not have made' : 'did not make'}`
  if (kind === 'outside') return `note: something outside the run changed ${plural(count, 'protected path')}`
  if (kind === 'change' && groups.every(({ reason }) => reason === 'older-file') && shadowed === 0)
    return `note: ${plural(count, 'file')} from before the run changed with no write seen`
  if (kind === 'change')
    return `${violation ? '' : 'warning: '}${plural(count, 'protected path')} changed with no write seen${shadowed > 0 ? ', in the private copy only' : ''}`
  if (!violation) return `note: ${attempts}, safe by accident: a test that reads real data is one feature away from corrupting it`
  if (blocked === count) return `blocked ${attempts}`
  if (shadowed === count) return `shadowed ${attempts} (in a private copy)`
  if (blocked + shadowed === 0) return `logged ${attempts} (audit mode: ${count === 1 ? 'it' : 'they'} went ahead)`
  const parts = Object.entries({ blocked, shadowed, logged: count - blocked - shadowed }).filter(([, part]) => part > 0)
  return `found ${attempts} (${parts.map(([action, part]) => `${part} ${action}`).join(', ')})`
}

/** A path that is stored relative to its project is displayed relative to the working folder, if that lies inside the project. */
function displayPath(path: string, { project }: Pick<Group, 'project'>, { cwd, home }: Viewpoint): string {
  if (isUrl(path) || path.startsWith('program:')) return path
  const isInProject = project !== undefined && shorten(cwd, project) !== cwd
  return shorten(isInProject ? absolute(project, path) : path, cwd, home)
}

/** Gives the test's title, and whether it was in a hook or an import. It is empty if neither is known. */
export function titleOf({ test, phase = '' }: Origin): string {
  const when = Object.hasOwn(PHASES, phase) ? PHASES[phase] : undefined
  return test === undefined ? (when ?? '') : when ? `${test} (${when})` : test
}

export const siteOf = ({ site }: Origin, cause: Cause, viewpoint: Viewpoint): string =>
  site === undefined ? '' : displayPath(withoutColumn(site), cause, viewpoint)

/** Gives a text such as "2 tests and 1 script". `more` stands before each noun. */
export function countOrigins(origins: Origin[], more = ''): string {
  const nounOf = ({ test, script }: Origin): string => (test !== undefined ? 'test' : script === undefined ? 'test file' : 'script')
  return groupBy(origins, nounOf)
    .map(set => plural(set.length, more + nounOf(set[0] as Origin)))
    .join(' and ')
}

/** Names the first few of the tests that share a cause, and counts the rest. */
export function originLines(cause: Cause, most: number, viewpoint: Viewpoint): string[] {
  const lineOf = (origin: Origin): string =>
    [titleOf(origin), origin.script ?? siteOf(origin, cause, viewpoint)].filter(Boolean).join('   ')
  const alike = [...indexBy(cause.origins, lineOf)]
  const named = alike.slice(0, most).map(([line, origins]) => (origins.length > 1 ? `${line}   (${countOrigins(origins)})` : line))
  const rest = alike.slice(most).flatMap(([, origins]) => origins)
  return [...named, ...(rest.length > 0 ? [`and ${countOrigins(rest, 'more ')}`] : [])]
}

/** Lists the paths that a cause touched, each with its details. Many files in one folder make one row. */
export function pathRows(cause: Cause, viewpoint: Viewpoint): Row[] {
  const all = [...cause.groups.keys()].map(group => ({
    group,
    name: group.target ? `process ${basename(group.path)}, ${shortenCommand(group.target)}` : displayPath(group.path, group, viewpoint),
  }))
  const fold = (paths: NamedGroup[]): NamedGroup[][] => (cause.kind === 'network' ? paths.map(one => [one]) : foldByFolder(paths))
  return groupBy(all, ({ group }) => ruleText(group)).flatMap(underRule => fold(underRule).map(paths => pathRow(paths, cause)))
}

function foldByFolder(paths: NamedGroup[]): NamedGroup[][] {
  const byFolder = groupBy(paths, ({ name }) => dirname(name))
  return byFolder.length > MAX_FOLDER_ROWS ? [paths] : byFolder.flatMap(set => (set.length > FEW_PATHS ? [set] : set.map(one => [one])))
}

function pathRow(paths: NamedGroup[], cause: Cause): Row {
  const [{ group, name }] = paths as [NamedGroup]
  const times = cause.groups.get(group) ?? 0
  const why =
    !['network', 'program', 'leftover'].includes(group.kind) || group.reason === 'user'
      ? ruleText(group)
      : group.reason !== 'env-file' && group.rule
  const source =
    group.kind === 'network'
      ? `${why ? 'from' : 'named by'} ${group.variable}${group.envFile ? ` in ${group.envFile}` : ''}`
      : `from $${group.variable}`
  const details = [why, group.variable && source, paths.length === 1 && times > 1 && `${times} times`].filter(Boolean).join(', ')
  if (paths.length === 1) return [name, details]
  const folder = upwards(dirname(name)).find(above => paths.slice(1).every(other => isWithin(other.name, above))) ?? '.'
  const examples = paths.slice(0, FEW_PATHS).map(one => shorten(one.name, folder))
  return [join(folder, ''), `${paths.length} files, such as ${examples.join(', ')}${details && `; ${details}`}`]
}

export function culpritRows(culprit: Culprit, cause: Cause, viewpoint: Viewpoint): Row[] {
  const site = (text: string): string => displayPath(withoutColumn(text), cause, viewpoint)
  const { op = 'written', command, through, ancestry = [] } = culprit
  if (op === 'outlived') return culprit.spawnedAt.map((spawn): Row => ['spawned at', site(spawn)])
  if (command === undefined && culprit.at.length === 0)
    return cause.kind === 'write' || cause.kind === 'read' ? [] : [[op, 'while the run was going']]
  // Where several tests share the cause, their own lines are listed below it.
  const isShown = (text: string): boolean => cause.origins.length === 1 || !cause.origins.some(origin => origin.site === text)
  const [at, ...callers] = culprit.at.filter((text, index) => index === 0 || isShown(text)).map(site)
  const known = Object.hasOwn(VERBS, op) ? VERBS[op] : `changed (${op})`
  const verb = cause.kind === 'read' ? 'read' : cause.kind === 'network' && op !== 'connect' ? `${op} sent` : known
  const rows: Row[] = [[`${verb} by`, [shortenCommand(command ?? ''), at && `at ${at}`].filter(Boolean).join('   ')]]
  rows.push(...callers.map((caller): Row => ['called from', caller]))
  if (through) rows.push(['reached through', through.map(site).join(' -> ')])
  // The nearest Node and the processes above it are left out, since the "spawned at" rows name them better.
  const nearestNode = culprit.spawnedAt.length > 0 ? ancestry.findIndex(parent => /^(?:\S*\/)?node\s/.test(parent)) : -1
  rows.push(...ancestry.slice(0, nearestNode < 0 ? 3 : nearestNode).map((parent): Row => ['child of', shortenCommand(parent)]))
  return [...rows, ...culprit.spawnedAt.filter(isShown).map((spawn): Row => ['spawned at', site(spawn)])]
}

export function warningRows({ command, test, spawnedAt }: Warning, { cwd, home }: Viewpoint): Row[] {
  const rows: Array<[string, string | undefined]> = [
    ['command', command && shortenCommand(command)],
    ['test', test],
    ...spawnedAt.map((site): Row => ['spawned at', shorten(withoutColumn(site), cwd, home)]),
  ]
  return rows.filter((row): row is Row => row[1] !== undefined)
}

/** Keeps both ends, since a runner's command line often ends with the test file. */
function shortenCommand(text: string): string {
  return text.length > LONGEST_COMMAND ? `${text.slice(0, LONGEST_COMMAND / 2)}…${text.slice(-LONGEST_COMMAND / 2)}` : text
}

/** Gives one line of the message with which a test fails. */
export function describeViolation(record: LogRecord): string {
  return printable(
    `  ${record.op} ${record.target ?? shorten(record.path ?? '', record.project)} (${ruleText(record)}), by ${shortenCommand(record.command ?? '')}`,
  )
}
