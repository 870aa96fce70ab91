// `PYTHONPATH=src python app.py` would replace the variable that loads the guard. So the guard is put into that assignment too.
import { shellScript } from '../../launch/escapes.js'
import { windows } from '../../system/builtins.js'
import { basename } from '../../system/paths.js'
import type { Launch } from '../layer.js'

const NAME = 'PYTHONPATH='
/** An assignment before a command, or after `export` or `env`. */
const ASSIGNMENT = /PYTHONPATH=(?<=(?:^|[;&|\n])\s*(?:(?:export|env)\s+)?(?:\w+=\S*\s+)*PYTHONPATH=)(?=([^\s;&|]*))/g
/** Python takes an empty entry for the working folder, so nothing is put before a value that may be empty. */
const MAY_BE_EMPTY = /^(?:["']|\$(?!\{?PWD\b)\{?\w+\}?)*$/
/** After one of these, a text that looks like an assignment may be part of a quotation or a here-document. */
const QUOTING = /["'`\\<#]/

/** Returns the launch's arguments, with the guard added wherever a text is certain to be an assignment. */
export function keepInAssignments({ file, args }: Launch, entries: string[]): string[] {
  if (windows || !args.some(arg => arg.includes(NAME))) return args
  const guard = `${entries.join(':')}:`
  const script = shellScript(file, args)
  if (script !== undefined) return args.map(arg => (arg === script ? inScript(script, `'${guard.replaceAll("'", `'\\''`)}'`) : arg))
  const command = basename(file) === 'env' ? args.findIndex((arg, index) => index > 0 && !/^\w+=/.test(arg)) : 0
  return args.map((arg, index) => (index < command && arg.startsWith(NAME) && arg !== NAME ? NAME + guard + arg.slice(NAME.length) : arg))
}

function inScript(script: string, quotedGuard: string): string {
  return script.replace(ASSIGNMENT, (name, value: string, at: number) =>
    MAY_BE_EMPTY.test(value) || QUOTING.test(script.slice(0, at)) ? name : name + quotedGuard,
  )
}
