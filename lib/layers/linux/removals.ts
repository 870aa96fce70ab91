// The kernel layer sees a tree's removal one entry at a time, so free entries may be gone before it meets the first protected one.
// This file refuses the whole removal if the command line names the tree. Otherwise it refuses what follows the first refusal.
import { writesOf } from '../../commands/file-programs.js'
import { refusalAmong } from '../../engine/actions.js'
import type { Answer, Enforcer } from '../../engine/enforcer.js'
import type { Writer } from '../../engine/writer.js'
import { isOlderThan } from '../../ownership/age.js'
import type { PathAttempt } from '../../policy/attempt.js'
import { isProtected } from '../../policy/decide.js'
import { resolve } from '../../policy/resolve.js'
import { lstat } from '../../system/disk.js'
import { basename, isWithin, upwards } from '../../system/paths.js'
import { argumentsOf, openPaths } from '../../system/processes.js'
import { setRecent } from '../../system/recent.js'
import type { KernelAttempt } from './decode.js'

const MAX_PROCESSES = 1000

interface Remover {
  /** The trees on the command line of a recursive `rm` that it has not begun to remove. */
  operands: string[]
  refusedTrees: string[]
  /** The trees in which an entry was refused. What is left of them stays. */
  interruptedTrees: string[]
}

export class TreeRemovals {
  private readonly removers = new Map<number, Remover>()

  constructor(private readonly enforcer: Enforcer) {}

  /** Submits the removal of one entry. `refused with its tree` means that it is part of a removal which has been refused and recorded. */
  submit(attempt: KernelAttempt, writer: Writer): Answer | 'refused with its tree' {
    const { enforcer } = this
    const { path, caller, inOpenFolder } = attempt
    // Programs that remove trees name each entry relative to its open folder.
    if (!inOpenFolder && !this.removers.has(caller)) return enforcer.submit(attempt, writer)
    const remover = this.removers.get(caller) ?? setRecent(this.removers, caller, newRemover(caller), MAX_PROCESSES)
    if (remover.refusedTrees.some(tree => isWithin(path, tree))) return 'refused with its tree'
    const tree = remover.operands.find(operand => isWithin(path, operand))
    remover.operands = remover.operands.filter(operand => operand !== tree)
    const whole: PathAttempt | undefined = tree === undefined ? undefined : { op: 'rm', effect: 'removeTree', path: tree, caller }
    if (whole && refusalAmong(enforcer.preview(whole))) {
      remover.refusedTrees.push(whole.path)
      return enforcer.submit(whole, writer)
    }
    const isInterrupted = inOpenFolder && remover.interruptedTrees.some(top => isWithin(path, top))
    if (isInterrupted && this.isOld(path) && !enforcer.preview(attempt).some(isProtected)) return 'refused with its tree'
    const answer = enforcer.submit(attempt, writer)
    if (inOpenFolder && !isInterrupted && answer.refusal?.isQuiet === false) remover.interruptedTrees.push(treeBeingRemoved(attempt))
    return answer
  }

  private isOld(path: string): boolean {
    const entry = lstat(path)
    return entry !== undefined && this.enforcer.runs.some(run => isOlderThan(entry, run.start))
  }
}

function newRemover(thread: number): Remover {
  const [program = '', ...args] = argumentsOf(thread)
  const writes = writesOf(basename(program), args, `/proc/${thread}/cwd`)?.writes ?? []
  const operands = writes.flatMap(({ effect, path }) => (effect === 'removeTree' ? resolve(path, false, thread).path : []))
  return { operands, refusedTrees: [], interruptedTrees: [] }
}

/** A program that removes a tree holds its folders open, from the top down. `find` holds only the last few, so all it removes counts. */
function treeBeingRemoved({ path, caller }: KernelAttempt): string {
  if (basename(argumentsOf(caller)[0] ?? '') === 'find') return '/'
  const open = openPaths(caller)
  return upwards(path).findLast(folder => open.includes(folder)) ?? path
}
