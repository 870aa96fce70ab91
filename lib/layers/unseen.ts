// Records the programs whose writes the hook can't see. If a protected file changes with no write seen, they are the suspects.
import { locate } from '../commands/locate.js'
import type { Enforcer } from '../engine/enforcer.js'
import { appendEvent } from '../journal/events.js'
import { commandLine, forbidsHook, isNode, UNDER_PERMISSIONS, whyHookIsDropped } from '../launch/escapes.js'
import { isMachineProgram } from '../commands/machine-programs.js'
import { commandsOf, programOfCommand, type ShellCommand } from '../commands/shell-commands.js'
import { UNKNOWN } from '../commands/shell-words.js'
import { isOnPath, type Attempt, type PathAttempt } from '../policy/attempt.js'
import { commandText } from '../protocol/command-text.js'
import { LEVELS } from '../protocol/record.js'
import { testOf, type SpawnChain } from '../protocol/spawn-chain.js'
import { hrtime, now, pid, quietly, windows } from '../system/builtins.js'
import { readBytes } from '../system/disk.js'
import { basename } from '../system/paths.js'
import { RecentKeys } from '../system/recent.js'
import { HOOK_LAYERS } from './hooks.js'
import type { Launch } from './layer.js'

/** With these options Node writes files from its native code. */
const WRITES_BY_ITSELF = /^--(?:(?:cpu-|heap-)?prof|heapsnapshot|report-|trace-event|redirect-warnings|localstorage-file|build-snapshot)/

const logged = new RecentKeys(1000)

interface KnownSoFar {
  /** The hook was left out on request. */
  withoutHook?: boolean
  /** The launch's commands and their attempts, if they have been worked out. */
  commands?: ShellCommand[] | undefined
  attempts?: Attempt[]
}

/** For such a program, returns a function to call when it ends. */
export function noteIfUnseen(enforcer: Enforcer, launch: Launch, chain: SpawnChain, known: KnownSoFar = {}): (() => void) | undefined {
  const { withoutHook = false, attempts = [] } = known
  const { file, args, env, uid } = launch
  const otherUser = uid !== undefined && uid !== 0 && uid !== process.getuid?.()
  if (enforcer.runsWithoutKernelLayer.length === 0 && !otherUser) return undefined
  const forbidden = forbidsHook(file, args, env.NODE_OPTIONS)
  if (args.some(arg => WRITES_BY_ITSELF.test(arg))) enforcer.expectNativeCode()
  if (isNode(file) && !forbidden && !otherUser && !withoutHook) return undefined
  const line = isNode(file) ? 'node ' : commandLine(file, args)
  const escape = forbidden ? UNDER_PERMISSIONS : whyHookIsDropped(line)?.concat(', so a Node that it starts runs without the hook')
  const warning = escape ?? (otherUser ? "runs as another user, so the hook stops its writes but can't record them" : undefined)
  const runs = otherUser && !escape ? enforcer.runs : enforcer.runsWithoutKernelLayer
  const commands = known.commands ?? commandsOf(file, args, env, launch.cwd)
  if (!warning && !withoutHook && commands.length > 0 && commands.every(isSeen)) return undefined
  enforcer.expectUnseen()
  const outputs = attempts.flatMap(namedOutput).filter(attempt => enforcer.preview(attempt).length === 0)
  const pending = outputs.flatMap(attempt => enforcer.submit(attempt).pending ?? [])

  // The log gets each program once. The root hears of every start and end.
  const program = warning ? line + warning + chain.sites.join() : line.trim().split(/\s/, 1).join()
  const [command, test] = [textOf(launch, commands), testOf(chain)]
  if ((withoutHook || warning !== undefined || !HOOK_LAYERS.some(layer => layer.guards?.(launch))) && logged.add(program)) {
    const [level, msg] = warning
      ? [LEVELS.warn, `this command ${warning}`]
      : [LEVELS.info, "started a program that the hook can't see into"]
    enforcer.recorder.notice(runs, { level, event: 'spawn', op: 'spawn', command, spawnedAt: chain.sites, ...test, msg })
  }
  const key = `${pid}.${hrtime().join('.')}`
  for (const run of runs) appendEvent(run, { type: 'program-started', key, time: now(), command, spawnedAt: chain.sites, test: test.test })
  return () => {
    for (const call of pending) call.end(true)
    for (const run of runs) appendEvent(run, { type: 'program-ended', key, time: now() })
  }
}

/** The arguments of a program such as `security` may hold a password, so only its name and its verb are given. */
function textOf({ file, args }: Launch, commands: ShellCommand[]): string {
  const command = commands.find(one => isMachineProgram(programOfCommand(one)))
  if (!command) return commandText([basename(file), ...args.slice(1)])
  return [programOfCommand(command), /^[a-z][a-z-]*$/.exec(command.words[1] ?? '') ?? [], '…'].flat().join(' ')
}

/** Whether the command is Node, a script that starts Node, or writes nothing. `npm test` starts most runners through a shell. */
function isSeen({ words, env, cwd, outputs }: ShellCommand): boolean {
  const [program = ''] = words
  if (outputs.length > 0 || program.includes(UNKNOWN) || cwd === undefined) return false
  if (isNode(program) || /^(?:echo|printf|sleep|test|\[|pwd|ls|cat|grep)$/.test(program)) return true
  const file = windows ? undefined : locate(program, env, cwd)
  const start = file && quietly(() => readBytes(file.real, 0).toString('latin1', 0, 200))
  return /^#!\s*\S*\/(?:env +)?node\s/.test(start ?? '')
}

/** A name that a command line says it will make, and that is absent now, is then the run's own, as if the hook had seen it made. */
function namedOutput(attempt: Attempt): PathAttempt[] {
  if (!isOnPath(attempt) || !attempt.certainty || !/^(?:open|mkdirs?|create|copy|copyTree)$/.test(attempt.effect)) return []
  return [{ op: 'open', effect: attempt.op === 'mkdir' ? 'mkdirs' : 'open', path: attempt.path, isFromCommandLine: true }]
}
