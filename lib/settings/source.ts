// Checks the settings of one source: a file, the variables or the flags.
import type { Environment } from '../protocol/environment.js'
import { path } from '../system/builtins.js'
import { closestWord, quoted, SetupError } from './error.js'

/** The first value of each is its default. */
export const CHOICES = {
  mode: ['strict', 'audit', 'shadow'],
  home: ['real', 'scratch'],
  network: ['report', 'block', 'wide', 'ignore'],
  programs: ['report', 'block', 'ignore'],
  leftovers: ['keep', 'report', 'clean', 'fail'],
  reads: ['ignore', 'report', 'block'],
  verify: ['fail', 'warn', 'off'],
  kernel: ['auto', 'require', 'off'],
} as const

/** The keys that take rules. */
export const LISTS = ['deny', 'allow', 'quiet', 'disposable'] as const
export type ListKey = (typeof LISTS)[number]

export const KEYS = [...(Object.keys(CHOICES) as Array<keyof Choices>), ...LISTS, 'defaults', 'log', 'redirect', 'undo'] as const
type Key = (typeof KEYS)[number]

const YES: unknown[] = [true, 1, 'true', '1', 'yes', 'on']
const NO: unknown[] = [false, 0, 'false', '0', 'no', 'off']

/** A rule or a path as it was written. `source` is its file, variable or flag, and `anchor` the folder that it is relative to. */
export interface SettingText {
  text: string
  source: string
  anchor: string
}

export type Choices = { -readonly [Name in keyof typeof CHOICES]: (typeof CHOICES)[Name][number] }

export interface SettingsSource extends Partial<Choices & Record<ListKey, SettingText[]>> {
  defaults?: boolean | 'wide'
  undo?: boolean
  /** Null turns off a log that a weaker source asks for. */
  log?: SettingText | null
  redirect?: Map<string, SettingText>
}

export function checkSource(values: unknown, anchor: string, sourceOf: (key?: string) => string): SettingsSource {
  if (!isObject(values))
    throw new SetupError(sourceOf(), `the settings must be an object, not ${quoted(values)}. For example: { "deny": ["state.json"] }`)
  const checked: Record<string, unknown> = {}
  for (const [key, value] of Object.entries(values)) {
    if (key === '$schema' || key === '//' || value === undefined) continue
    if (!(KEYS as readonly string[]).includes(key)) throw unknownKey(key, sourceOf(key))
    checked[key] = checkValue(key as Key, value, text => ({ text, source: sourceOf(key), anchor }), sourceOf(key))
  }
  return checked
}

function checkValue(key: Key, value: unknown, toSettingText: (text: string) => SettingText, source: string): unknown {
  switch (key) {
    case 'deny':
    case 'allow':
    case 'quiet':
    case 'disposable':
      return (Array.isArray(value) ? (value as unknown[]) : [value]).map(rule => {
        if (typeof rule !== 'string' || rule.trim() === '')
          throw new SetupError(
            source,
            `"${key}" takes paths or globs, and ${quoted(rule)} is neither. For example: ["state.json", "data/**"]`,
          )
        return toSettingText(rule)
      })
    case 'defaults':
      return checkSwitch(key, value, source, 'wide')
    case 'undo':
      return checkSwitch(key, value, source)
    case 'log':
      if (value === null || value === false) return null
      if (typeof value !== 'string' || value.trim() === '')
        throw new SetupError(source, `"log" takes a file's path, not ${quoted(value)}. For example: "writefence.ndjson"`)
      return toSettingText(value.trim())
    case 'redirect':
      return checkRedirects(value, toSettingText, source)
    default:
      return checkChoice(key, CHOICES[key], value, source)
  }
}

export function checkChoice<Choice extends string>(key: string, choices: readonly Choice[], value: unknown, source: string): Choice {
  const choice = choices.find(known => typeof value === 'string' && known === value.trim().toLowerCase())
  if (choice !== undefined) return choice
  const guess = typeof value === 'string' ? closestWord(value, choices) : undefined
  const fix = guess && guess.distance <= 3 ? ` Did you mean "${guess.word}"?` : ''
  throw new SetupError(source, `"${key}" can't be ${quoted(value)}. Use one of: ${choices.join(', ')}.${fix}`)
}

/** Checks a setting that is on or off, or has the one `other` value. */
function checkSwitch(key: string, value: unknown, source: string, other?: string): boolean | string {
  const word = typeof value === 'string' ? value.trim().toLowerCase() : value
  if (other !== undefined && word === other) return other
  if (YES.includes(word)) return true
  if (NO.includes(word)) return false
  throw new SetupError(source, `"${key}" can't be ${quoted(value)}. Use ${other === undefined ? '' : `"${other}", `}true or false.`)
}

function checkRedirects(value: unknown, toSettingText: (text: string) => SettingText, source: string): Map<string, SettingText> {
  const example = 'For example: { "STATE_FILE": "state.json" }'
  if (!isObject(value)) throw new SetupError(source, `"redirect" maps variables to paths, and can't be ${quoted(value)}. ${example}`)
  return new Map(
    Object.entries(value).map(([name, target]) => {
      if (!/^[^\s=\0]+$/.test(name) || /^(?:NODE_OPTIONS$|WRITEFENCE_)/i.test(name))
        throw new SetupError(source, `"redirect" can't set a variable called ${quoted(name)}. ${example}`)
      if (typeof target !== 'string' || target.trim() === '')
        throw new SetupError(source, `"redirect" needs a path for ${name}, not ${quoted(target)}. ${example}`)
      return [name, toSettingText(target.trim())]
    }),
  )
}

function unknownKey(key: string, source: string): SetupError {
  const fix = key === 'writefence' ? 'In this file the settings stand at the top level.' : `Did you mean "${closestWord(key, KEYS).word}"?`
  return new SetupError(source, `unknown key ${quoted(key)}. ${fix} The keys are: ${KEYS.join(', ')}.`)
}

const variableOf = (key = ''): string => `WRITEFENCE_${key.toUpperCase()}`

/** A variable that is set but empty counts as unset. */
export function variableSource(env: Environment, anchor: string): SettingsSource {
  rejectMisspeltVariables(env)
  const values = KEYS.map(key => {
    const value = env[variableOf(key)]?.trim() || undefined
    const isList = value !== undefined && LISTS.includes(key as ListKey)
    return [key, isList ? splitRules(value, path.delimiter).filter(rule => rule.trim() !== '') : value]
  })
  return checkSource(Object.fromEntries(values), anchor, variableOf)
}

/** Splits a variable's list of rules. A URL's own colons don't split it, nor does that of `program:`. */
export function splitRules(list: string, delimiter: string): string[] {
  if (delimiter !== ':' || !/:\/\/|program:/.test(list)) return list.split(delimiter)
  return (
    list.match(/\s*program:[^:]*|\s*[a-z][a-z\d+.-]*:\/\/(?:[^/@]*@)?(?:\[[\da-f:.]+\]|:(?:\d+|\*)(?=[/,?:]|$)|[^/:])*[^:]*|[^:]+/gi) ?? []
  )
}

function rejectMisspeltVariables(env: Environment): void {
  const known = [...KEYS, 'config', 'run', 'trail', 'handover', 'judge', 'seen']
  for (const name of Object.keys(env)) {
    if (!name.startsWith('WRITEFENCE_') || !env[name]) continue
    const key = name.slice('WRITEFENCE_'.length).toLowerCase()
    if (key === 'redirect')
      throw new SetupError(name, 'there is no such variable. Use "redirect" in the settings file, or --redirect NAME=PATH.')
    const guess = known.includes(key) ? undefined : closestWord(key, [...KEYS, 'config'])
    if (guess && guess.distance <= 1 + Number(key.length > 4))
      throw new SetupError(name, `there is no such variable. Did you mean ${variableOf(guess.word)}?`)
  }
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}
