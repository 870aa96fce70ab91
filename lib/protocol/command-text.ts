// A command line as records hold it: cut to length, and with no environment values in it.
import { withoutSecrets } from '../policy/secrets.js'

const MAX_COMMAND = 1000
const ASSIGNMENT = /(?<=^|[\s;&|({"'`])[A-Za-z_][\w.:/@-]*\+?=/g
const SECRET_OPTION = /^(--?[\w:./@-]*(?:token|secret|password|passwd|api-?key|auth)[\w-]*=).*/is
/** It ends before the next URL of a list, and before a shell's `&&` or `|`. */
const URL_IN_TEXT = /\b[a-z][a-z\d+.-]{1,20}:\/\/(?:(?![,;][a-z+]+:\/\/|&&)[^\s'"|])*/gi
const INTERPRETER = /(?:^|[/\\])(?:node|bun|python[\d.]*|(?:ba|da|z)?sh)(?:\.exe)?$/
const CLOSERS: Record<string, string> = { '"': '"', "'": "'", '`': '`', '(': ')', '{': '}' }

export function commandText(args: string[]): string {
  const text = args
    .filter(arg => !arg.includes('/writefence~'))
    .map((arg, index, kept) => redact(arg.slice(0, MAX_COMMAND * 4), /^(?:-[a-z]*c|\/c|-e|-p)$/i.test(kept[index - 1] ?? '')))
    .join(' ')
  return text.length > MAX_COMMAND ? `${text.slice(0, MAX_COMMAND)}…` : text
}

function redact(arg: string, isScript: boolean): string {
  // Outside a script, as for `env` or `make`, the value is the whole rest of the argument.
  const whole = isScript ? undefined : (/^([A-Za-z_][\w.:/@-]*=)/.exec(arg) ?? SECRET_OPTION.exec(arg))?.[1]
  if (whole !== undefined) return `${whole}…`
  let text = ''
  let from = 0
  for (const { index, 0: name } of arg.matchAll(ASSIGNMENT)) {
    if (index < from) continue
    text += `${arg.slice(from, index)}${name}…`
    from = endOfWord(arg, index + name.length)
  }
  return (text + arg.slice(from))
    .replace(URL_IN_TEXT, withoutSecrets)
    .replace(/(?<=:\/\/)[^\s/@]+@/g, '')
    .replace(/\S+/g, word => word.replace(SECRET_OPTION, '$1…'))
}

/** Where a shell's word ends. Quotes, backticks, `$(…)` and `${…}` belong to it, and one that is never closed takes all the rest. */
export function endOfWord(text: string, start: number, ends = /[\s;&|)]/): number {
  const open: string[] = []
  for (let at = start; at < text.length; at++) {
    const character = text.charAt(at)
    const closer = open[open.length - 1]
    if (character === closer) open.pop()
    else if (closer === "'") continue
    else if (character === '\\') at++
    else if (closer === '"' && character !== '`' && text[at - 1] !== '$') continue
    else if (Object.hasOwn(CLOSERS, character)) open.push(CLOSERS[character] ?? '')
    else if (closer === undefined && ends.test(character)) return at
  }
  return text.length
}

/** Only the program, and its script. A client's other arguments may be a statement with its values, a header or a body. */
export function programText(command: string): string {
  const [program = '', ...args] = command.split(' ')
  // An interpreter's options come first, and some of them take a file.
  const isOption = (arg: string, at: number): boolean =>
    arg.startsWith('-') || /^(?:-r|--require|--import|--loader)$/.test(args[at - 1] ?? '')
  const next = args.find((arg, at) => !(INTERPRETER.test(program) && isOption(arg, at))) ?? ''
  const isScript = /^[\w@./\\:-]+$/.test(next) && /\.(?:[cm]?[jt]sx?|py|sh|rb)$|(?:^|[/\\])\.?bin[/\\]/.test(next) && !next.includes('://')
  return isScript ? `${program} ${next}` : program
}
