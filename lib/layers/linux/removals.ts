// The kernel layer sees a tree's removal one entry at a time, and by the first protected one it may be too late for the free ones around it.
// This file refuses the whole where it can tell what the whole is, and otherwise the rest of the tree after the first refusal.
import type { Enforcer } from '../../engine/enforcer.js'
import type { Review } from '../../engine/review.js'
import { isOlderThan } from '../../ownership/age.js'
import { resolve } from '../../policy/resolve.js'
import { lstat } from '../../system/disk.js'
import { basename, isAbsolute, isWithin, upwards } from '../../system/paths.js'
import { argumentsOf } from '../../system/processes.js'
import type { KernelAttempt } from './decode.js'
import { openPaths } from './process.js'

const MAX_PROCESSES = 1000

interface Remover {
  /** The trees that a recursive `rm` was told to remove, and has not begun on. */
  operands: string[]
  refusedTrees: string[]
  /** The trees in which an entry was refused. What is left of them stays. */
  interruptedTrees: string[]
}

export class TreeRemovals {
  private readonly removers = new Map<number, Remover>()

  constructor(private readonly enforcer: Enforcer) {}

  /** The review on a removal. `covered` means that it is refused as part of one that has been recorded. */
  review(attempt: KernelAttempt): Review | 'covered' | undefined {
    // Programs that remove trees name each entry relative to its open folder.
    if (!attempt.inOpenFolder && !this.removers.has(attempt.caller)) return this.enforcer.review(attempt)
    const remover = this.removerOf(attempt.caller)
    if (remover.refusedTrees.some(tree => isWithin(attempt.path, tree))) return 'covered'
    const tree = remover.operands.find(operand => isWithin(attempt.path, operand))
    remover.operands = remover.operands.filter(operand => operand !== tree)
    const whole =
      tree === undefined ? undefined : this.enforcer.review({ op: 'rm', effect: 'removeTree', path: tree, caller: attempt.caller })
    if (tree !== undefined && whole?.refusal) {
      remover.refusedTrees.push(tree)
      return whole
    }
    const review = this.enforcer.review(attempt)
    if (!attempt.inOpenFolder) return review
    const isInterrupted = remover.interruptedTrees.some(top => isWithin(attempt.path, top))
    if (review?.refusal?.kind === 'write' && !isInterrupted) remover.interruptedTrees.push(treeBeingRemoved(attempt))
    return !review?.findings.length && isInterrupted && this.isOld(attempt.path) ? 'covered' : review
  }

  private isOld(path: string): boolean {
    const entry = lstat(path)
    return entry !== undefined && this.enforcer.runs.some(run => isOlderThan(entry, run.start))
  }

  private removerOf(thread: number): Remover {
    let remover = this.removers.get(thread)
    if (remover) return remover
    if (this.removers.size >= MAX_PROCESSES) this.removers.clear()
    const [program = '', ...args] = argumentsOf(thread)
    const isRecursive = basename(program) === 'rm' && args.some(arg => /^(?:-[a-z]*r[a-z]*|--recursive)$/i.test(arg))
    const inCwd = (arg: string): string => (isAbsolute(arg) ? arg : `/proc/${thread}/cwd/${arg}`)
    const operands = isRecursive ? args.filter(arg => !arg.startsWith('-')).map(arg => resolve(inCwd(arg), false, thread).path) : []
    this.removers.set(thread, (remover = { operands, refusedTrees: [], interruptedTrees: [] }))
    return remover
  }
}

/** A program that removes a tree holds its folders open, from the top down. `find` keeps only the last few, but it has no other work. */
function treeBeingRemoved({ path, caller }: KernelAttempt): string {
  if (basename(argumentsOf(caller)[0] ?? '') === 'find') return '/'
  const open = openPaths(caller)
  return upwards(path).findLast(folder => open.includes(folder)) ?? path
}
