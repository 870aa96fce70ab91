// Records the programs that run out of the hook's sight. If a protected file changes with no write seen, they are the suspects.
import { Enforcer } from '../engine/enforcer.js'
import { tellRoot } from '../journal/messages.js'
import { commandLine, forbidsHook, isNode, isOnlyNode, UNDER_PERMISSIONS, whyHookIsDropped } from '../launch/escapes.js'
import { commandText } from '../protocol/command-text.js'
import { LEVELS } from '../protocol/record.js'
import { testOf, type SpawnChain } from '../protocol/spawn-chain.js'
import { hrtime, now, pid } from '../system/intrinsics.js'
import { basename } from '../system/paths.js'
import { HOOK_LAYERS } from './hooks.js'
import type { Launch } from './layer.js'

const MAX_PROGRAMS = 1000
/** With these options Node writes files from its native code. */
const WRITES_BY_ITSELF = /^--(?:(?:cpu-|heap-)?prof|heapsnapshot|report-|trace-event|redirect-warnings|localstorage-file|build-snapshot)/

const logged = new Set<string>()

/** Gives a function to call when the program has ended, if it is one of them. `hookless` says that the hook was left out on request. */
export function noteIfUnseen(enforcer: Enforcer, launch: Launch, chain: SpawnChain, hookless = false): (() => void) | undefined {
  const { file, args, env, uid } = launch
  const otherUser = uid !== undefined && uid !== 0 && uid !== process.getuid?.()
  if (enforcer.partlySeen.length === 0 && !otherUser) return undefined
  const forbidden = forbidsHook(file, args, env.NODE_OPTIONS)
  if (args.some(arg => WRITES_BY_ITSELF.test(arg))) enforcer.expectUnseen()
  if (isNode(file) && !forbidden && !otherUser && !hookless) return undefined
  const line = isNode(file) ? 'node ' : commandLine(file, args)
  const escape = forbidden ? UNDER_PERMISSIONS : whyHookIsDropped(line)?.concat(', so a Node that it starts runs without the hook')
  const warning = escape ?? (otherUser ? "runs as another user, so the hook stops its writes but can't record them" : undefined)
  const runs = otherUser && !escape ? enforcer.runs : enforcer.partlySeen
  if (!warning && !hookless && isOnlyNode(line)) return undefined
  enforcer.expectUnseen()

  // The log gets each program once. The root hears of every start and end.
  const program = warning ? line + warning + chain.sites.join() : line.trim().split(/\s/, 1).join()
  const [command, test] = [commandText([basename(file), ...args.slice(1)]), testOf(chain)]
  if (logged.size >= MAX_PROGRAMS) logged.clear()
  if (!logged.has(program) && (hookless || warning !== undefined || !HOOK_LAYERS.some(layer => layer.guards?.(launch)))) {
    logged.add(program)
    const msg = warning ? `this command ${warning}` : "started a program that the hook can't see into"
    enforcer.note(
      { level: warning ? LEVELS.warn : LEVELS.info, event: 'spawn', op: 'spawn', command, spawnedAt: chain.sites, ...test, msg },
      runs,
    )
  }
  const key = `${pid}.${hrtime().join('.')}`
  for (const run of runs) tellRoot(run, { type: 'started', key, time: now(), command, spawnedAt: chain.sites, test: test.test })
  return () => runs.forEach(run => tellRoot(run, { type: 'ended', key, time: now() }))
}
