// Turns the commands of a launch into attempts, before it starts. Every layer that starts programs, or sees them start, comes here.
import { CREATE_FLAGS, type PathAttempt, type ProgramAttempt } from '../policy/attempt.js'
import { windows } from '../system/builtins.js'
import { EarlierCommands } from './certainty.js'
import { pathOf, writesOf } from './file-programs.js'
import { gitReader } from './git/attempts.js'
import { isInstalled, locate, type Places } from './locate.js'
import { changesMachine, isMachineProgram } from './machine-programs.js'
import { programOfCommand, type ShellCommand } from './shell-commands.js'

/** What the reader of command lines has to know about the runs. */
export interface CommandContext extends Places {
  /** The programs that the user's rules block. */
  deniedPrograms: string[]
}

/** Whether starting a program of this name needs a verdict. */
export const isJudgedProgram = (name: string, denied: string[]): boolean =>
  isMachineProgram(name) || denied.includes(windows ? name.toLowerCase() : name)

/** `withPaths` is off where a layer will see the programs' own calls. */
export function attemptsOf(commands: ShellCommand[], context: CommandContext, withPaths: boolean): Array<PathAttempt | ProgramAttempt> {
  const hasProgram = commands.some(command => isJudgedProgram(programOfCommand(command), context.deniedPrograms))
  if (!withPaths && !hasProgram) return []
  const [earlier, readGit] = [new EarlierCommands(), gitReader()]
  const attempts = commands.flatMap((command, index) => {
    const { words, env, cwd } = command
    let isCertain = earlier.reaches(command)
    const marked = (attempt: PathAttempt, willRun: boolean): PathAttempt => ({
      ...attempt,
      certainty: willRun && earlier.leavesAlone(attempt) ? 'certain' : 'possible',
    })
    const outputs = command.outputs.flatMap(name => {
      const path = pathOf(name, cwd)
      const attempt = path === undefined ? [] : marked({ op: 'open', effect: 'open', path, flags: CREATE_FLAGS }, isCertain)
      isCertain &&= earlier.canOpen(path)
      return attempt
    })
    const { writes, hasPlainOptions = false } = writesOf(programOfCommand(command), words.slice(1), cwd) ?? {}
    const file = writes && hasPlainOptions ? locate(words[0] ?? '', env, cwd) : undefined
    const isPredictable = file !== undefined && isInstalled(file, context)
    const onPaths = withPaths
      ? [...outputs, ...(writes ?? []).map(write => marked(write, isCertain && isPredictable)), ...readGit(command)]
      : []
    if (index < commands.length - 1) earlier.add(command, outputs, writes, isPredictable)
    return [...onPaths, ...(attemptToStart(command, context, isCertain) ?? [])]
  })
  return attempts.map(attempt => ({ ...attempt, isFromCommandLine: true }))
}

export function attemptToStart(
  command: Pick<ShellCommand, 'words' | 'env' | 'cwd'>,
  context: CommandContext,
  isCertain: boolean,
): [ProgramAttempt] | undefined {
  const [name, [first = '', ...args]] = [programOfCommand(command), command.words]
  const file = isJudgedProgram(name, context.deniedPrograms) ? locate(first, command.env, command.cwd) : undefined
  if (file === undefined) return undefined
  const changes = isInstalled(file, context) && changesMachine(name, args)
  const subject = {
    kind: 'program',
    name: windows ? name.toLowerCase() : name,
    changesMachine: changes !== false,
    isCertain: isCertain && changes !== 'maybe',
  } as const
  return [{ op: 'spawn', effect: 'start', subject }]
}
