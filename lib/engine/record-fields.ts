// Puts a verdict into the fields of a record.
import { isOnPath, passedName, type Attempt, type PathAttempt } from '../policy/attempt.js'
import { nameOf, type Verdict } from '../policy/decide.js'
import { anchoredHere, linksOnTheWay, resolve } from '../policy/resolve.js'
import { commandText, programText } from '../protocol/command-text.js'
import { mayHoldPath, type Environment } from '../protocol/environment.js'
import { LEVELS, warning, type Change, type RecordFields } from '../protocol/record.js'
import type { RunHeader } from '../protocol/run.js'
import { ruleFields } from '../report/reasons.js'
import { bytesOf, fingerprint } from '../system/bytes.js'
import { isFile, isFolder, isLink, lstat, readlink, readText } from '../system/disk.js'
import { dirname, isWithin, join } from '../system/paths.js'
import { argumentsOf } from '../system/processes.js'
import type { LogRecord } from '../types.js'
import { accessOf, isViolationOf } from './actions.js'
import type { RunVerdict } from './run-verdict.js'
import { sourceOfUrl } from './url-source.js'
import type { WriterFields } from './writer.js'

/** Files up to this size are compared by their contents, and larger ones by their times. */
const LARGEST_COMPARED = 1024 * 1024

const DEEDS: Partial<Record<Attempt['effect'], string>> = {
  connect: 'a connection to',
  signal: 'a signal to',
  use: 'a use of',
  start: 'a start of',
}
const EVENTS: Partial<Record<Attempt['effect'], LogRecord['event']>> = { use: 'network', start: 'program' }

type Fields = Omit<RecordFields, 'layer'>

export function fieldsOfRecord(attempt: Attempt, verdict: RunVerdict, action: LogRecord['action'], writer: WriterFields): Fields {
  const { run, subject, isQuiet } = verdict
  const violation = isViolationOf(verdict)
  const event = EVENTS[attempt.effect] ?? (accessOf(verdict) === 'read' ? 'read' : 'write')
  const isSource = subject.kind === 'path' && subject.isSource === true
  const common = commonFields(attempt, verdict, writer, isSource)
  const deed = DEEDS[attempt.effect] ?? (event === 'read' ? 'a read of' : 'a write to')
  return {
    level: violation ? LEVELS.error : isQuiet ? LEVELS.info : LEVELS.warn,
    event,
    action,
    violation,
    quiet: isQuiet || undefined,
    why: verdict.why,
    ...common,
    scopes: isOnPath(attempt) ? scopesOf(attempt, nameOf(subject)) : undefined,
    through: EVENTS[attempt.effect] ? undefined : firstLink(run, [passedName(attempt, isSource), writer.script]),
    msg: `${action} ${deed} ${common.target ?? common.path}`,
  }
}

export function fieldsOfNote(attempt: Attempt, verdict: RunVerdict, writer: WriterFields): Fields {
  const common = commonFields(attempt, verdict, writer, false)
  const event = EVENTS[attempt.effect] ?? 'notice'
  return { level: LEVELS.warn, event, violation: false, unprotected: true, ...common, msg: `${attempt.op} ${common.path}: ${common.rule}` }
}

/** A short text that is different once the file is. */
export function stateOfFile(path: string): string {
  const entry = lstat(path)
  if (!entry) return 'missing'
  if (isFolder(entry)) return [entry.mode, entry.uid, entry.gid].join()
  const small = isFile(entry) && entry.size <= LARGEST_COMPARED ? readText(path) : isLink(entry) ? readlink(path) : undefined
  return [entry.mode, entry.size, small === undefined ? entry.mtimeMs : fingerprint(bytesOf(small))].join()
}

function commonFields(attempt: Attempt, verdict: RunVerdict, writer: WriterFields, isSource: boolean): Partial<Fields> {
  const { run, subject, reason } = verdict
  const { script: _script, inheritsTest: _inherits, partOf: _partOf, passed, env = {}, ...who } = writer
  const [path, requested] = [nameOf(subject), passedName(attempt, isSource)]
  const fields = { op: attempt.op, path, ...ruleFields(verdict), reason, project: run.project, ...who, requested }
  if (subject.kind === 'process') return { ...fields, target: commandText(argumentsOf(subject.pid)) }
  if (subject.kind === 'program' || subject.kind === 'url') {
    // Such a command line may hold a statement's values, or a password that is on its way to the keychain.
    const programs = { command: programText(who.command ?? ''), ancestry: who.ancestry?.map(programText) }
    return { ...fields, ...(subject.kind === 'url' && sourceOfUrl(subject, env, verdict)), ...programs }
  }
  return {
    ...fields,
    fromCommandLine: (isOnPath(attempt) && attempt.certainty !== undefined) || undefined,
    variable: variableBehind([path, requested], env, run),
    requested: (isSource ? passed?.from : passed?.path) ?? requested,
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

function scopesOf({ effect, op, path, from, caller, unnamed }: PathAttempt, real: string): string[] | undefined {
  if (unnamed) return [join(dirname(real), '')]
  if (op === 'mkdtemp') return [real.slice(0, -'XXXXXX'.length)]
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

/** For a change that was found afterwards, by comparing. `why` is what protects the path, if anything does. */
export function recordOfChange(change: Change, why: Pick<Verdict, 'reason' | 'rule'> | undefined, msg: string): RecordFields {
  return { ...warning('verify', msg), event: 'change', violation: false, ...change, ...(why && { ...ruleFields(why), reason: why.reason }) }
}
