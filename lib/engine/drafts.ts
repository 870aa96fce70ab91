// Puts a verdict into the fields of a record.
import type { Attempt, Finding } from '../policy/attempt.js'
import { anchoredHere, linksOnTheWay, resolve } from '../policy/resolve.js'
import { commandText, programText } from '../protocol/command-text.js'
import { mayHoldPath, type Environment } from '../protocol/environment.js'
import { LEVELS, type RecordFields } from '../protocol/record.js'
import type { RunHeader } from '../protocol/run.js'
import { ruleFields } from '../report/reasons.js'
import { fingerprint } from '../system/bytes.js'
import { isFile, isLink, lstat, readlink, readText } from '../system/disk.js'
import { basename, dirname, isWithin, join } from '../system/paths.js'
import { argumentsOf } from '../system/processes.js'
import type { LogRecord } from '../types.js'
import type { Review, Writer } from './review.js'
import { sourceOfUrl } from './url-source.js'

/** Files up to this size are compared by their contents, and larger ones by their times. */
const LARGEST_COMPARED = 1024 * 1024

export const isViolationIn = (run: RunHeader, { kind }: Finding): boolean => kind === 'write' || (kind === 'read' && run.reads === 'block')

export function draftFor({ attempt, action }: Review, run: RunHeader, finding: Finding, writer: Writer): Omit<RecordFields, 'layer'> {
  const violation = isViolationIn(run, finding)
  const event = attempt.use ? 'network' : finding.kind === 'read' ? 'read' : 'write'
  const quiet = finding.kind === 'quiet' || undefined
  const passed = (finding.side === 'from' ? attempt.from : attempt.path) ?? ''
  const common = commonFields(attempt, run, finding, writer, passed)
  const what =
    { connect: 'a connection to', signal: 'a signal to', use: 'a use of' }[attempt.effect as string] ??
    (event === 'read' ? 'a read of' : 'a write to')
  return {
    level: violation ? LEVELS.error : quiet ? LEVELS.info : LEVELS.warn,
    event,
    action,
    violation,
    quiet,
    ...common,
    scopes: scopesOf(attempt, finding),
    through: attempt.use ? undefined : firstLink(run, [passed, writer.script]),
    msg: `${action} ${what} ${common.target ?? finding.path}`,
  }
}

export function draftForNote(attempt: Attempt, run: RunHeader, note: Finding, writer: Writer): Omit<RecordFields, 'layer'> {
  const common = commonFields(attempt, run, note, writer, attempt.path)
  return {
    level: LEVELS.warn,
    event: attempt.use ? 'network' : 'notice',
    violation: false,
    unprotected: true,
    ...common,
    msg: `${attempt.op} ${note.path}: ${common.rule}`,
  }
}

/** A short text that is different once the file is. */
export function stateOfFile(path: string): string {
  const entry = lstat(path)
  if (!entry) return 'missing'
  const small = isFile(entry) && entry.size <= LARGEST_COMPARED ? readText(path) : isLink(entry) ? readlink(path) : undefined
  return [entry.mode, entry.size, small === undefined ? entry.mtimeMs : fingerprint(Buffer.from(small))].join()
}

function commonFields(attempt: Attempt, run: RunHeader, finding: Finding, writer: Writer, passed: string): Partial<RecordFields> {
  const { path, reason } = finding
  const { script: _script, inheritsTest: _inherits, env, ...who } = writer
  return {
    op: attempt.op,
    path,
    ...ruleFields(finding),
    reason,
    project: run.project,
    target: reason === 'older-process' ? commandText(argumentsOf(Number(basename(path)))) : undefined,
    variable: attempt.effect === 'signal' || attempt.use ? undefined : variableBehind([path, passed], env ?? {}, run),
    ...(attempt.use && sourceOfUrl(attempt.use.subject, env ?? {}, run)),
    ...who,
    ...(attempt.use && { command: programText(who.command ?? ''), ancestry: who.ancestry?.map(programText) }),
    requested: who.requested ?? passed,
  }
}

/** The variable whose value is the path, or the nearest folder above it. */
function variableBehind(paths: string[], env: Environment, { project, launch }: RunHeader): string | undefined {
  const values = Object.keys(env).flatMap(name => {
    const value = (env[name] ?? '').replace(/^(?:file:|sqlite:|unix:)(?:\/\/)?/, '').replace(/(?<=.)[\\/]+$/, '')
    const isGeneral = !mayHoldPath(name, value) || [project, ...launch.homes].some(folder => isWithin(folder, value))
    return !isGeneral && paths.some(path => isWithin(path, value) || path.startsWith(`${value}.`)) ? { name, value } : []
  })
  return values.sort((a, b) => b.value.length - a.value.length)[0]?.name
}

function scopesOf({ effect, op, path, from, caller, unnamed }: Attempt, finding: Finding): string[] | undefined {
  if (unnamed) return [join(dirname(finding.path), '')]
  if (op === 'mkdtemp') return [finding.path.slice(0, -'XXXXXX'.length)]
  const isTree = effect === 'removeTree' || effect === 'copyTree' || op === 'git'
  const trees = effect === 'rename' || effect === 'swap' ? [path, from ?? path] : isTree ? [path] : undefined
  return trees?.map(tree => join(resolve(tree, false, caller).path, ''))
}

/** The link that explains how the writer got here. Those above the project, and a package manager's own, explain nothing. */
function firstLink(run: RunHeader, paths: Array<string | undefined>): LogRecord['through'] {
  return paths
    .flatMap(path => (path ? anchoredHere(path) : []))
    .filter(path => !/^\/(?:proc|dev)\//.test(path))
    .flatMap(linksOnTheWay)
    .find(([, target]) => !isWithin(run.project, target) && !/[\\/]node_modules[\\/]/.test(target))
}
