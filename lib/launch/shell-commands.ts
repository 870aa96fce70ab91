// Works out which programs a launch will start, in which folder and with which variables. It follows a shell's line as far as
// that can be done without running it, and takes every branch.
import type { Environment } from '../protocol/environment.js'
import { noPrototype, quietly } from '../system/builtins.js'
import { lstat } from '../system/disk.js'
import { absolute, basename, isAbsolute } from '../system/paths.js'
import { shellScript } from './escapes.js'
import { expandWord, substitutionsIn, tokensOf, UNKNOWN } from './shell-words.js'

export interface ShellCommand {
  /** The program comes first. The list is empty for a command that only redirects. */
  words: string[]
  env: Environment
  /** The folder is undefined if it can't be known without running the line. */
  cwd: string | undefined
  /** The files that its output is sent to. */
  outputs: string[]
}

type Shell = Pick<ShellCommand, 'env' | 'cwd'>

const KEYWORD = /^(?:if|then|elif|else|fi|while|until|do|done|esac|!)$/
const ASSIGNMENT = /^([A-Za-z_]\w*)=/
/** These start the command that follows their own options. */
const WRAPPER = /^(?:env|command|exec|time|nohup|nice|timeout|xargs|stdbuf|setsid|call)$/
const WRAPPER_ARGUMENT = /^(?:-|\d+(?:\.\d+)?[smhd]?$|\{\0?\}$)/
const MAX_DEPTH = 8

export const programOfCommand = ({ words }: ShellCommand): string => basename(words[0] ?? '').replace(/\.exe$/i, '')

export function commandsOf(file: string, args: string[], env: Environment, cwd: string): ShellCommand[] {
  const found: ShellCommand[] = []
  // A working folder that was removed has no path.
  quietly(() => addCommand([file, ...args.slice(1)], [], { env: noPrototype({ ...env }), cwd: absolute(cwd) }, found, 0))
  return found
}

function addLine(line: string, start: Shell, found: ShellCommand[], depth: number): void {
  const outer: Shell[] = []
  let shell = copyOf(start)
  let [words, outputs]: [string[], string[]] = [[], []]
  for (const token of [...tokensOf(line), { operator: '\n' }]) {
    if ('word' in token) {
      const { word, lines } = substitutionsIn(token.word)
      for (const inner of depth < MAX_DEPTH ? lines : []) addLine(inner, shell, found, depth + 1)
      const isValue = words.every(earlier => ASSIGNMENT.test(earlier) || earlier === 'export') && ASSIGNMENT.test(word)
      const expanded = expandWord(word, { ...shell.env, PWD: shell.cwd ?? UNKNOWN })
      if ('redirect' in token)
        outputs.push(...(/>[>|]?$/.test(token.redirect) ? expanded.filter(path => !/^(?:\/dev\/null|nul)$/i.test(path)) : []))
      else if (words.length > 0 || !KEYWORD.test(word)) words.push(...(isValue ? [expanded.join(' ')] : expanded))
      continue
    }
    if (outputs.length > 0 || !applyBuiltIn(words, shell, token.operator, found)) addCommand(words, outputs, copyOf(shell), found, depth)
    ;[words, outputs] = [[], []]
    if (token.operator === '(') outer.push(copyOf(shell))
    if (token.operator === ')') shell = outer.pop() ?? shell
  }
}

const copyOf = ({ env, cwd }: Shell): Shell => ({ env: noPrototype({ ...env }), cwd })

function assign(env: Environment, word: string): void {
  const name = ASSIGNMENT.exec(word)?.[1]
  if (name !== undefined) env[name] = word.slice(name.length + 1)
}

/** Returns whether the command is one that only changes the shell. `next` is the operator that follows it. */
function applyBuiltIn(words: string[], shell: Shell, next: string, earlier: ShellCommand[]): boolean {
  const [name = '', ...rest] = words
  const operands = rest.filter(word => !/^(?:-.|\/d$)/i.test(word))
  if (words.every(word => ASSIGNMENT.test(word)) || name === 'export' || name === 'set') words.forEach(word => assign(shell.env, word))
  else if (name === 'unset')
    for (const variable of operands.some(word => word.includes(UNKNOWN)) ? gitVariables(shell) : operands) shell.env[variable] = undefined
  else if (name === 'read' || name === 'for')
    for (const variable of name === 'for' ? operands.slice(0, 1) : operands) shell.env[variable] = UNKNOWN
  else if (name === 'cd' || name === 'pushd' || name === 'popd') {
    const target = name === 'popd' ? UNKNOWN : (operands[0] ?? shell.env.HOME ?? UNKNOWN)
    const folder = absoluteIfKnown(target === '-' ? UNKNOWN : target, shell.cwd)
    // After a `cd` that fails, the rest of the line runs where it was.
    const fails = folder !== undefined && earlier.length === 0 && /^[;\n]$/.test(next) && !lstat(folder)
    if (!fails) shell.cwd = folder
  } else return /^(?:case|exit|true|false|:)$/.test(name)
  return true
}

/** When the names after `unset` can't be known, the line is taken to be the usual one: `unset $(git rev-parse --local-env-vars)`. */
const gitVariables = ({ env }: Shell): string[] => Object.keys(env).filter(name => name.startsWith('GIT_'))

/** Makes a path absolute. It gives undefined if the path can't be known without running the line. */
export function absoluteIfKnown(path: string, cwd: string | undefined): string | undefined {
  return path.includes(UNKNOWN) || (cwd === undefined && !isAbsolute(path)) ? undefined : absolute(cwd ?? '/', path)
}

function addCommand(given: string[], outputs: string[], shell: Shell, found: ShellCommand[], depth: number): void {
  const words = [...given]
  for (let wrapper: string | undefined; words[0] !== undefined; words.shift()) {
    const [word] = words
    if (wrapper === 'command' && /^-[vV]/.test(word)) return
    if (wrapper === 'env' && /^(?:-i?|--ignore-environment)$/.test(word)) shell.env = noPrototype({})
    else if (wrapper === 'env' && /^(?:-u|--unset)$/.test(word)) shell.env[words.splice(1, 1).join()] = undefined
    else if (wrapper === 'env' && /^(?:-C|--chdir)$/.test(word)) shell.cwd = absoluteIfKnown(words.splice(1, 1).join(), shell.cwd)
    else if (ASSIGNMENT.test(word)) assign(shell.env, word)
    else if (WRAPPER.test(basename(word))) {
      wrapper = basename(word)
      if (wrapper === 'xargs') words.push(UNKNOWN)
    } else if (wrapper === undefined || !WRAPPER_ARGUMENT.test(word)) break
  }
  const script = words[0] === 'eval' ? words.slice(1).join(' ') : shellScript(words[0] ?? '', words)
  if (script === undefined || outputs.length > 0 || depth >= MAX_DEPTH)
    found.push({ ...shell, words: script === undefined ? words : ['sh'], outputs })
  if (script !== undefined && depth < MAX_DEPTH) addLine(script, shell, found, depth + 1)
}
