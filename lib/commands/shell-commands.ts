// Works out which programs a launch will start, in which folder and with which variables. It follows a shell's line as far as
// that can be done without running it. It takes every branch, and says of each command what its running depends on.
import { shellScript } from '../launch/escapes.js'
import type { Environment } from '../protocol/environment.js'
import { noPrototype, quietly } from '../system/builtins.js'
import { lstat } from '../system/disk.js'
import { absolute, basename, isAbsolute } from '../system/paths.js'
import { expandGlob } from './globs.js'
import { locate } from './locate.js'
import { isPlainSyntax, KEYWORD } from './shell-syntax.js'
import { expandWord, substitutionsIn, tokensOf, UNKNOWN, WILDCARD } from './shell-words.js'
import { wrapperNamed } from './wrappers.js'

/** The earlier commands that have to succeed. Undefined if more than that decides. */
type Needs = ShellCommand[] | undefined

export interface ShellCommand {
  /** The program comes first. The list is empty for a command that only redirects. */
  words: string[]
  env: Environment
  /** The folder is undefined if it can't be known without running the line. */
  cwd: string | undefined
  /** The files that its output is sent to. */
  outputs: string[]
  /** What it takes for the command to run just as it stands here. */
  needs: Needs
}

interface Shell extends Pick<ShellCommand, 'env' | 'cwd' | 'needs'> {
  /** After `set -e` a command that fails ends the line. */
  stopsAtFailure: boolean
  /** Some variables are the shell's own, and another shell would not get them. */
  hasOwnVariables: boolean
}

/** After one of these, nothing tells whether the rest of the line runs, or what its words mean. */
const CHANGES_COURSE =
  /^(?:case|for|select|function|exit|return|exec|eval|source|\.|trap|alias|hash|shopt|setopt|ulimit|kill|local|declare|typeset|readonly|let|getopts|builtin|enable|mapfile|readarray|shift|\w+(?:\+=|\[).*)$/s
const ASSIGNMENT = /^([A-Za-z_]\w*)=/
const MAX_DEPTH = 8

export const programOfCommand = ({ words }: Pick<ShellCommand, 'words'>): string => basename(words[0] ?? '').replace(/\.exe$/i, '')

export function commandsOf(file: string, args: string[], env: Environment, cwd: string): ShellCommand[] {
  const found: ShellCommand[] = []
  const shell = { env: noPrototype({ ...env }), needs: [], stopsAtFailure: false, hasOwnVariables: false }
  // A working folder that was removed has no path.
  quietly(() => addCommand([file, ...args.slice(1)], [], { ...shell, cwd: absolute(cwd) }, found, 0))
  return found
}

const both = (first: Needs, second: Needs): Needs => first && second && [...new Set([...first, ...second])]
const copyOf = (shell: Shell, needs: Needs): Shell => ({ ...shell, env: noPrototype({ ...shell.env }), needs: both(shell.needs, needs) })

/** Follows the tokens of one line. */
class Line {
  /** The open parentheses and braces, each with what its commands need and the shell to go back to. */
  private readonly groups: Array<{ needs: Needs; shell: Shell | undefined }> = []
  /** What the current command needs because of the `&&` and `||` before it. */
  private chain: Needs = []
  /** What makes the command after a `||` needless. */
  private beforeOr: Needs
  private lastOperator = ''
  private words: string[] = []
  private outputs: string[] = []
  private mayNotStart = false

  constructor(
    private shell: Shell,
    private readonly found: ShellCommand[],
    private readonly depth: number,
  ) {}

  read(line: string): void {
    const tokens = tokensOf(line)
    if (!isPlainSyntax(line, tokens)) this.shell.needs = undefined
    for (const token of [...tokens, { operator: ';' }])
      if ('word' in token) this.takeWord(token.word, 'redirect' in token ? token.redirect : undefined)
      else this.takeOperator(token.operator)
  }

  private takeWord(given: string, redirect: string | undefined): void {
    const { shell, words } = this
    const { word, lines } = substitutionsIn(given)
    // A substitution inside `${…}` may be a default that is not needed.
    const needs = given.includes('${') ? undefined : this.chain
    for (const inner of this.depth < MAX_DEPTH ? lines : []) new Line(copyOf(shell, needs), this.found, this.depth + 1).read(inner)
    // Such an expansion may end the shell or set a variable, and `f()` defines a function.
    if (/^[\w-]+\(|\$\{\w+:?[?=]|\$\(\(/.test(given)) shell.needs = undefined
    const isValue = words.every(earlier => ASSIGNMENT.test(earlier) || earlier === 'export') && ASSIGNMENT.test(word)
    const env = { ...shell.env, PWD: shell.cwd ?? UNKNOWN }
    // The shells differ in whether an assignment sees those before it.
    for (const earlier of isValue ? words : []) assign(env, earlier.replace(/=.*/s, `=${UNKNOWN}`))
    const expanded = expandWord(word, env, isValue || redirect ? UNKNOWN : WILDCARD)
    if (redirect !== undefined) this.takeRedirect(redirect, expanded)
    else if (words.length === 0 && KEYWORD.test(word)) shell.needs = undefined
    // The shell expands a tilde in an assignment too.
    else if (isValue) words.push(expanded.join(' ').replace(/(?<=[=:])~/g, UNKNOWN))
    else words.push(...expanded.flatMap(one => expandGlob(one, shell.cwd)))
  }

  /** A redirection that fails keeps the command from starting. */
  private takeRedirect(redirect: string, names: string[]): void {
    const [name = ''] = names
    if (redirect.includes('<<') || /^(?:\/dev\/null|nul)$/i.test(name)) return
    if (/>[>|]?$/.test(redirect)) this.outputs.push(names.length === 1 ? name : UNKNOWN)
    else this.mayNotStart ||= redirect.endsWith('&') ? !/^[012-]$/.test(name) : !lstat(absoluteIfKnown(name, this.shell.cwd) ?? '')
  }

  private takeOperator(operator: string): void {
    const isEmpty = this.words.length + this.outputs.length === 0
    // A list goes on after a line break.
    if (isEmpty && operator === '\n' && /^(?:&&|\|\|?)$/.test(this.lastOperator)) return
    // After a word, this defines a function or is no operator at all.
    if (/^[({}]$/.test(operator) && !isEmpty) this.shell.needs = undefined
    const isAfterGroup = /^[)}]$/.test(this.lastOperator)
    const succeeds = both(this.chain, isAfterGroup ? undefined : [])
    const last = isEmpty ? [] : this.endCommand(operator)
    if (operator === '&&') this.chain = both(succeeds, last)
    else if (operator === '||') [this.beforeOr, this.chain] = [both(succeeds, last), undefined]
    else if (operator === '(' || operator === '{') this.openGroup(operator)
    else if (operator === ')' || operator === '}') this.closeGroup()
    else if (operator !== '|') {
      if (this.shell.stopsAtFailure) this.shell.needs = both(this.shell.needs, both(succeeds, last))
      this.chain = this.groups.length === 0 ? [] : this.groups.at(-1)?.needs
    }
    this.lastOperator = operator
  }

  private openGroup(operator: string): void {
    this.groups.push({ needs: this.chain, shell: operator === '(' ? this.shell : undefined })
    if (operator === '(') this.shell = copyOf(this.shell, [])
  }

  private closeGroup(): void {
    const group = this.groups.pop()
    this.shell = group?.shell ?? this.shell
    this.chain = group?.needs
  }

  /** Returns what it takes for the command to succeed. */
  private endCommand(next: string): Needs {
    const { shell, words, outputs, found } = this
    const own = copyOf(shell, this.mayNotStart ? undefined : this.chain)
    ;[this.words, this.outputs, this.mayNotStart] = [[], [], false]
    const cwd = shell.cwd
    if (outputs.length > 0 || !applyBuiltIn(words, shell, next, found)) {
      const command = addCommand(words, outputs, own, found, this.depth)
      if ([words, command?.words ?? []].some(mayChangeShell)) shell.needs = undefined
      return command && [command]
    }
    if (/^(?:true|:|false)$/.test(words[0] ?? '')) return words[0] === 'false' ? undefined : []
    // What follows counts on this change, which does not last in a pipeline or in the background, nor in braces that lie in one.
    const mayNotLast = /^[|&]$/.test(next) || this.lastOperator === '|' || this.groups.some(group => !group.shell)
    const moved = shell.cwd === cwd ? [] : [{ ...own, words: ['cd', shell.cwd ?? UNKNOWN], outputs }]
    const isExitAtFailure = words[0] === 'exit' && this.lastOperator === '||'
    const needs = isExitAtFailure ? this.beforeOr : mayNotLast || CHANGES_COURSE.test(words[0] ?? '') ? undefined : both(own.needs, moved)
    shell.needs = both(shell.needs, needs)
    // An assignment fails if a substitution in it does.
    return ASSIGNMENT.test(words[0] ?? '') && words.some(word => word.includes(UNKNOWN)) ? undefined : []
  }
}

function assign(env: Environment, word: string): void {
  const name = ASSIGNMENT.exec(word)?.[1]
  if (name !== undefined) env[name] = word.slice(name.length + 1)
}

/** For a command that `applyBuiltIn` has not followed, as when it has a redirection or a prefix. */
function mayChangeShell(words: string[]): boolean {
  const [name = '', option] = words
  if (CHANGES_COURSE.test(name) || /^(?:export|set|unset|read|cd|pushd|popd)$/.test(name)) return true
  return (name === 'printf' && option === '-v') || (words.length > 0 && words.every(word => ASSIGNMENT.test(word)))
}

/** Returns whether the command is one that only changes the shell. `next` is the operator that follows it. */
function applyBuiltIn(words: string[], shell: Shell, next: string, earlier: ShellCommand[]): boolean {
  const [name = '', ...rest] = words
  const operands = rest.filter(word => !/^(?:-.|\/d$)/i.test(word))
  if (words.every(word => ASSIGNMENT.test(word)) || name === 'export' || name === 'set') {
    words.forEach(word => assign(shell.env, word))
    shell.hasOwnVariables ||= name !== 'export'
    if (words.some(word => word.startsWith('IFS='))) shell.needs = undefined
    if (name === 'set' && !rest.some(word => ASSIGNMENT.test(word))) applyOptions(rest, shell)
  } else if (name === 'unset')
    for (const variable of operands.some(word => word.includes(UNKNOWN)) ? gitVariables(shell) : operands) shell.env[variable] = undefined
  else if (name === 'read' || name === 'for') {
    for (const variable of name === 'for' ? operands.slice(0, 1) : operands) shell.env[variable] = UNKNOWN
    shell.needs = undefined
  } else if (name === 'cd' || name === 'pushd' || name === 'popd') {
    const target = name === 'popd' ? UNKNOWN : (operands[0] ?? shell.env.HOME ?? UNKNOWN)
    const folder = absoluteIfKnown(target === '-' ? UNKNOWN : target, shell.cwd)
    // After a `cd` that fails, the rest of the line runs where it was.
    const fails = folder !== undefined && earlier.length === 0 && /^[;\n]$/.test(next) && !lstat(folder)
    if (!fails) shell.cwd = folder
    if (name !== 'cd' || rest.length > 1 || shell.env.CDPATH || (fails && shell.stopsAtFailure)) shell.needs = undefined
  } else return /^(?:case|exit|true|false|:)$/.test(name)
  return true
}

/** Of a shell's options only `-e` is followed, and `-x` and `-c` change nothing. */
function applyOptions(options: string[], shell: Shell): void {
  shell.stopsAtFailure ||= options.some(option => option.includes('e'))
  if (!options.every(option => /^-[exc]+$|^\/[dsc]$/i.test(option))) shell.needs = undefined
}

/** When the names after `unset` can't be known, the line is taken to be the usual one: `unset $(git rev-parse --local-env-vars)`. */
const gitVariables = ({ env }: Shell): string[] => Object.keys(env).filter(name => name.startsWith('GIT_'))

/** Makes a path absolute. It gives undefined if the path can't be known without running the line. */
export function absoluteIfKnown(path: string, cwd: string | undefined): string | undefined {
  return path.includes(UNKNOWN) || (cwd === undefined && !isAbsolute(path)) ? undefined : absolute(cwd ?? '/', path)
}

/** Gives the words that follow a command's assignments and wrappers, and applies those to the shell. Undefined if it starts nothing. */
function unwrap(given: string[], shell: Shell): string[] | undefined {
  const words = [...given]
  for (let name = ''; words[0] !== undefined; words.shift()) {
    const [word, wrapper] = [words[0], wrapperNamed(name)]
    if (name === 'command' && /^-[vV]/.test(word)) return undefined
    if (name === 'env' && /^(?:-i?|--ignore-environment)$/.test(word)) shell.env = noPrototype({})
    else if (name === 'env' && /^(?:-u|--unset)$/.test(word)) shell.env[words.splice(1, 1).join()] = undefined
    else if (name === 'env' && /^(?:-C|--chdir)$/.test(word)) shell.cwd = absoluteIfKnown(words.splice(1, 1).join(), shell.cwd)
    else if (ASSIGNMENT.test(word)) assign(shell.env, word)
    else if (wrapper?.withValue?.test(word)) words.splice(1, 1)
    else if (wrapper?.plain?.test(word)) continue
    else if (wrapper && word.startsWith('-')) shell.needs = undefined
    else if (wrapperNamed(basename(word))) {
      name = basename(word)
      if (name === 'xargs') words.push(UNKNOWN)
      if (name === 'xargs' || !(wrapperNamed(name)?.isBuiltIn || locate(word, shell.env, shell.cwd))) shell.needs = undefined
    } else break
  }
  return words
}

/** Returns the command, unless it is a shell with a line of its own, or starts nothing. */
function addCommand(given: string[], outputs: string[], shell: Shell, found: ShellCommand[], depth: number): ShellCommand | undefined {
  const words = unwrap(given, shell)
  if (!words) return undefined
  const script = words[0] === 'eval' ? words.slice(1).join(' ') : shellScript(words[0] ?? '', words)
  const command = { env: shell.env, cwd: shell.cwd, needs: shell.needs, words: script === undefined ? words : ['sh'], outputs }
  if (script === undefined || outputs.length > 0 || depth >= MAX_DEPTH) found.push(command)
  if (script === undefined) return command
  const inner = { ...copyOf(shell, []), stopsAtFailure: false }
  applyOptions(words.slice(1, Math.max(1, words.findIndex(word => /^(?:-[a-z]*c|\/c)$/i.test(word)) + 1)), inner)
  if (outputs.length > 0 || script.includes(UNKNOWN) || (shell.hasOwnVariables && script.includes('$'))) inner.needs = undefined
  if (depth < MAX_DEPTH) new Line(inner, found, depth + 1).read(script)
  return undefined
}
