import type * as Os from 'node:os'
import { parseArgs, type ParseArgsConfig } from 'node:util'
import { resolve } from '../policy/resolve.js'
import { closestWord, quoted, SetupError } from '../settings/error.js'
import { loadSettings, type Settings } from '../settings/settings.js'
import { checkSource, KEYS } from '../settings/source.js'
import { builtin } from '../system/builtins.js'
import { printOutput } from '../system/output.js'

type Options = NonNullable<ParseArgsConfig['options']>
type Values = Record<string, string | boolean | Array<string | boolean> | undefined>

export interface Subcommand {
  help: string
  options: Options
  /** The subcommand takes a command to run, and its own options end where that begins. */
  takesCommand?: true
  run(values: Values, operands: string[]): number | Promise<number>
}

export class UsageError extends Error {}

const text = { type: 'string' } as const
const texts = { type: 'string', multiple: true } as const

export const RULE_OPTIONS: Options = {
  config: text,
  deny: texts,
  allow: texts,
  'quiet-rule': texts,
  disposable: texts,
  defaults: text,
  'no-defaults': { type: 'boolean' },
  network: text,
  programs: text,
}
export const RUN_OPTIONS: Options = {
  ...RULE_OPTIONS,
  mode: text,
  home: text,
  leftovers: text,
  diff: { type: 'boolean' },
  log: text,
  reads: text,
  verify: text,
  kernel: text,
  redirect: texts,
  'no-undo': { type: 'boolean' },
}

export const RULE_HELP = `  --deny RULE           protect a path, glob, URL or program:NAME (repeatable)
  --allow RULE          permit a path, glob, URL or program:NAME (repeatable)
  --quiet-rule RULE     block writes to a path or glob, but fail nothing (repeatable)
  --disposable RULE     permit a path or glob, except for tracked files (repeatable)
  --defaults HOW        the built-in rules: true, wide or false
  --no-defaults         leave out the built-in rules
  --network HOW         report, block, wide or ignore, for databases and services
  --programs HOW        report, block or ignore, for commands that change the machine
  --config FILE         read this settings file first`

export function parseCommandLine(args: string[], subcommand: Subcommand): { values: Values; operands: string[] } {
  const options: Options = { ...subcommand.options, help: { type: 'boolean', short: 'h' } }
  try {
    const { tokens } = parseArgs({ args, options, strict: false, tokens: true })
    const unknown = tokens.find(token => token.kind !== 'option' || !Object.hasOwn(options, token.name))
    if (unknown?.kind === 'option')
      throw new Error(`unknown option ${unknown.rawName}. Did you mean --${closestWord(unknown.name, Object.keys(options)).word}?`)
    const end = subcommand.takesCommand && unknown ? unknown.index : args.length
    const { values, positionals } = parseArgs({ args: args.slice(0, end), options, allowPositionals: true })
    return { values, operands: [...positionals, ...args.slice(args[end] === '--' ? end + 1 : end)] }
  } catch (error) {
    throw new UsageError((error as Error).message.replaceAll('\n', ' '))
  }
}

const flagOf = (setting = ''): string => (setting === 'quiet' ? 'quiet-rule' : setting)

export function settingsFrom(values: Values): Settings {
  const plain = Object.fromEntries(KEYS.map(setting => [setting, values[flagOf(setting)]]))
  const redirect = values.redirect === undefined ? undefined : Object.fromEntries((values.redirect as string[]).map(splitRedirect))
  const defaults = values['no-defaults'] ? false : values.defaults
  const undo = values['no-undo'] ? false : undefined
  const flags = checkSource({ ...plain, redirect, defaults, undo }, resolve('.', true).path, setting => `--${flagOf(setting)}`)
  return loadSettings({ ...process.env }, { values: flags, config: values.config as string | undefined })
}

function splitRedirect(pair: string): [string, string] {
  const equals = pair.indexOf('=')
  if (equals < 1) throw new SetupError('--redirect', `${quoted(pair)} is not NAME=PATH. For example: --redirect STATE_FILE=state.json`)
  return [pair.slice(0, equals), pair.slice(equals + 1)]
}

/** The summary shows paths from `~`, which a shell leaves as it is in quotes, and Windows' shell always. */
export const fromHome = (operand: string): string => operand.replace(/^~(?=$|[\\/])/, () => builtin<typeof Os>('os').homedir())

export function print(lines: string[]): void {
  printOutput(`${lines.join('\n')}\n`)
}
