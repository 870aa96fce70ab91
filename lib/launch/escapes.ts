// Recognises the ways of starting a program that leave it without the hook.
import { execPath } from '../system/builtins.js'
import { basename } from '../system/paths.js'

const SHELL = /^(?:(?:ba|da|z|k|a)?sh|cmd(?:\.exe)?)$/i
const VALUE = String.raw`(?:"[^"]*"|'[^']*'|[^\s;&|"'])*`
const COMMAND_START = String.raw`(?:^|[;&|({\n]|\b(?:then|do|else|exec|time|nohup)\s)\s*(?:\w+=${VALUE}\s+)*?`
const ENV = String.raw`(?:\S*/)?env\s+(?:-\S+\s+|\w+=${VALUE}\s+)*?`
const EMPTIES = String.raw`${COMMAND_START}${ENV}(?:-[a-z]*i[a-z]*|-|--ignore-environment)(?:\s|$)`
const UNSETS = String.raw`${COMMAND_START}(?:unset\s+(?:[\w-]+\s+)*|${ENV}(?:-u\s*|--unset[=\s]))NODE_OPTIONS\b`
const OVERWRITES = String.raw`${COMMAND_START}(?:export\s+(?:\w+=${VALUE}\s+)*?|set\s+"?|${ENV})?NODE_OPTIONS=(${VALUE})`
const KEEPS_HOOK = /\$\{?NODE_OPTIONS|%NODE_OPTIONS%|writefence[/~-]/
const PERMISSION = /(?:^|\s)--(?:experimental-)?permission(?:\s|$)/

export const UNDER_PERMISSIONS = "uses Node's permission model, so it runs without the hook"

export const isNode = (file: string): boolean => file === execPath || /^node(?:js)?(?:\.exe)?$/i.test(basename(file))

/** Gives the script of a command like `sh -c SCRIPT`. */
export function shellScript(file: string, args: string[]): string | undefined {
  const flag = SHELL.test(basename(file)) ? args.findIndex(arg => /^(?:-[a-z]*c|\/c)$/i.test(arg)) : -1
  return flag > 0 ? (args[flag + 1] ?? '').replace(/^"(.*)"$/s, file.toLowerCase().includes('cmd') ? '$1' : '$&') : undefined
}

/** Gives the command as one line that a shell could read. */
export function commandLine(file: string, args: string[]): string {
  return (
    shellScript(file, args) ??
    [basename(file), ...args.slice(1)].map(arg => (/[\s;&|({]/.test(arg) ? `'${arg.replaceAll("'", '')}'` : arg)).join(' ')
  )
}

/** Says why a Node that this line starts would run without the hook, if it would. */
export function whyHookIsDropped(line: string): string | undefined {
  if (!/NODE_OPTIONS|env\s/.test(line)) return undefined
  if (new RegExp(EMPTIES).test(line)) return 'empties the environment (env -i)'
  if (new RegExp(UNSETS).test(line)) return 'unsets NODE_OPTIONS'
  const values = [...line.matchAll(new RegExp(OVERWRITES, 'g'))].map(match => match[1] ?? '')
  return values.some(value => !KEEPS_HOOK.test(value)) ? 'overwrites NODE_OPTIONS' : undefined
}

/** Under Node's permission model a child may not read the hook, and would fail to start with it. */
export function forbidsHook(file: string, args: string[], nodeOptions: string | undefined): boolean {
  const line = isNode(file) ? nodeArguments(args).join(' ') : commandLine(file, args)
  const options = `${nodeOptions ?? ''} ${isNode(file) || /\bnode\s/.test(line) ? line : ''}`
  return PERMISSION.test(options) && !(/--allow-fs-read[= ]["']?\*/.test(options) && /--allow-fs-write[= ]["']?\*/.test(options))
}

/** Node's own arguments end at the script's name. A word after a flag may be that flag's value. */
export function nodeArguments([, ...args]: string[]): string[] {
  const takesValue =
    /^(?:-[rCep]|--(?:require|import|loader|conditions|eval|print|title|env-file(?:-if-exists)?|allow-fs-read|allow-fs-write))$/
  const script = args.findIndex((arg, index) => !arg.startsWith('-') && !takesValue.test(args[index - 1] ?? ''))
  return script < 0 ? args : args.slice(0, script)
}
