import type * as Os from 'node:os'
import { recordReader } from '../journal/reader.js'
import { resolve } from '../policy/resolve.js'
import { FORMAT_VERSION } from '../protocol/record.js'
import { printable, printableJson, wantsColour } from '../report/escape.js'
import { RecordGroups } from '../report/groups.js'
import { formatGithub, formatJson, formatJunit } from '../report/machine.js'
import { suggestAllow } from '../report/suggest.js'
import { formatText } from '../report/text.js'
import { plural, type Viewpoint } from '../report/wording.js'
import { SetupError } from '../settings/error.js'
import { checkChoice } from '../settings/source.js'
import { builtin, constants, errorCode } from '../system/builtins.js'
import { withOpen } from '../system/disk.js'
import { printError } from '../system/output.js'
import type { LogRecord } from '../types.js'
import { print, UsageError, type Subcommand } from './usage.js'

const FORMATS = { text: formatReport, json: formatJson, junit: formatJunit, github: formatGithub }

export const report: Subcommand = {
  help: `Usage: writefence report [--format FORMAT] LOG…

Merges logs, from CI shards too, and groups their records by cause. For an audit
log it suggests the narrowest "allow" rules. Exits 1 if they hold violations.

  --format FORMAT       text (the default), json, junit or github`,
  options: { format: { type: 'string' } },
  run(values, logs) {
    const format = checkChoice('format', Object.keys(FORMATS) as Array<keyof typeof FORMATS>, values.format ?? 'text', '--format')
    if (logs.length === 0) throw new UsageError('report needs a log, as in: writefence report writefence.ndjson')
    const grouped = new RecordGroups()
    const distinct = new Map(logs.map(log => [resolve(log, true).path, log]))
    const problems = [...distinct.values()].flatMap(log => readLog(log, grouped))
    const view = { cwd: resolve('.', true).path, home: resolve(builtin<typeof Os>('os').homedir(), true).path }
    const output = FORMATS[format](grouped, view, problems)
    if (output !== '') print([output])
    if (format !== 'text') for (const problem of problems) printError(`writefence: ${printable(problem)}\n`)
    return Number(grouped.violations > 0)
  },
}

/** Adds the log's records to `grouped`, and returns notes on the lines that were skipped. Throws if the log can't be used at all. */
function readLog(log: string, grouped: RecordGroups): string[] {
  const reader = recordReader(true)
  const before = grouped.records
  const take = (record: LogRecord): void => {
    if (record.v > FORMAT_VERSION)
      throw new SetupError(
        log,
        `its records have format version ${record.v}, and this writefence reads up to ${FORMAT_VERSION}. Upgrade it.`,
      )
    grouped.add(record)
  }
  try {
    withOpen(log, constants.O_RDONLY, fd => reader.drain(fd, take))
  } catch (error) {
    throw error instanceof SetupError ? error : new SetupError(log, `the log can't be read (${errorCode(error)}). Check its path.`)
  }
  const cutOff = reader.finish(take)
  if (reader.damaged > 0 && grouped.records === before)
    throw new SetupError(log, 'none of its lines is a writefence record. A log is UTF-8, with one JSON record a line.')
  return [
    ...(cutOff ? [`${log}: the last line is cut off, and was skipped`] : []),
    ...(reader.damaged > 0 ? [`${log}: ${plural(reader.damaged, 'damaged line')} skipped`] : []),
  ]
}

function formatReport(grouped: RecordGroups, view: Viewpoint, problems: string[]): string {
  const logged = [...grouped.groups.values()].filter(group => group.violation && group.blocked < group.count)
  const rules = suggestAllow(logged, view.cwd, view.home).map(rule => `    ${printableJson(rule)}`)
  const parts = [formatText(grouped, { ...view, brief: false, colour: wantsColour(1) })]
  if (rules.length > 0)
    parts.push(`If all of these writes are meant, the narrowest rules that permit them are:\n\n  "allow": [\n${rules.join(',\n')}\n  ]\n`)
  if (grouped.ungrouped > 0)
    parts.push(`There were too many paths to keep: only the rule is given for ${plural(grouped.ungrouped, 'record')}.\n`)
  for (const problem of problems) parts.push(`writefence: ${printable(problem)}`)
  const violations = grouped.violations === 0 ? 'No violations' : plural(grouped.violations, 'violation')
  parts.push(`${violations} in ${plural(grouped.records, 'record')}.`)
  return parts.filter(Boolean).join('\n')
}
